"""The one pass over a column's values, which counts how they fit each type in each spelling."""

from copy import copy, deepcopy
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import ROWS_SHOWN, RowList
from lakedock.types.base import DataType, Spelling
from lakedock.types.date import COMPACT, DATE, DateType
from lakedock.types.distinct import DistinctValues
from lakedock.types.double import DOUBLE
from lakedock.types.evidence import Evidence, Trait
from lakedock.types.integer import BIGINT, IntegerType
from lakedock.types.lookalikes import Lookalikes
from lakedock.types.number import PERCENT, NumberSpelling
from lakedock.types.settings import TypeSettings

# Once a column has this many values, inference drops the readings that most of them misfit.
_ENOUGH_TO_GIVE_UP = 1000


@dataclass
class Fit:
    """How a column's values meet one type if they are read in one spelling."""

    misfits: RowList = field(default_factory=RowList)
    spelt: int = 0  # The values that look like values of the type.
    bare: int = 0  # Those of them that have no fraction, exponent or time of day.
    is_open: bool = True  # False once it is no longer counted.
    # The rest is known only for a declared type.
    outgrown_at: int | None = None
    fits_double: bool = True


class ColumnScan:
    """`held` is the type that the folder has for the column, unless one is `declared`."""

    def __init__(
        self, settings: TypeSettings, declared: DataType | None, held: DataType | None
    ) -> None:
        self.rows = RowList()  # All that have a value.
        self.declared = declared
        self._held = held
        self._varies = not settings.iso_only
        days = [each for each in DATE.spellings(settings) if each != COMPACT or held == DATE]
        # For each type that inference can give, how the values fit each spelling.
        self.inferred: dict[DataType, dict[Spelling, Fit]] = {
            BIGINT: {each: Fit() for each in BIGINT.spellings(settings)},
            DOUBLE: {each: Fit() for each in DOUBLE.spellings(settings)},
            DATE: {each: Fit() for each in days},
        }
        self.declared_fits = {s: Fit() for s in declared.spellings(settings)} if declared else {}
        self.evidence = Evidence(t for t in Trait if t is not Trait.LEADING_ZERO or held)
        self.lookalikes = Lookalikes(settings)

    @property
    def count(self) -> int:
        return self.rows.count

    @property
    def is_text(self) -> bool:
        """Whether no further value could give it an inferred type, or a notice of strays."""
        return not any(fit.is_open for fits in self.inferred.values() for fit in fits.values())

    @property
    def is_decided(self) -> bool:
        return self.is_text and not (self.declared or self.lookalikes.is_open)

    def add(self, values: pa.Array, rows: pa.Array) -> None:
        """Take trimmed values, none of them blank, with their row numbers."""
        is_dates = isinstance(self.declared or self._held, DateType)
        days = is_dates or self.lookalikes.may_be_compact_dates
        batch = DistinctValues(values, rows, self.declared, days, self._needs_only_shapes())
        self.lookalikes.add(batch)
        if not self.is_text or self.declared:
            self.evidence.add(batch)
            # Each variant costs a pass, which a few amounts among free text do not repay.
            is_figures = self.evidence.figures * 2 > self.count + len(rows)
            if self._varies and (is_figures or self.declared or self._held):
                for fits in (*self.inferred.values(), self.declared_fits):
                    self._add_variants(fits)
        _add_rows(self.rows, rows)
        for type, fits in self.inferred.items():
            for spelling, fit in fits.items():
                if fit.is_open:
                    _add_batch(fit, batch, type, spelling)
                else:
                    _add_rows(fit.misfits, rows)
        if self.declared:
            self._add_declared(batch, self.declared)
        if self.count >= _ENOUGH_TO_GIVE_UP:
            self._give_up_hopeless()

    def _needs_only_shapes(self) -> bool:
        """Whether the column can no longer be dates, years or item numbers, which digits decide."""
        may_be_dates = any(fit.is_open for fit in self.inferred[DATE].values())
        may_be_codes = self.evidence.only_labels or self.evidence.outline_numbers is not None
        is_open = may_be_dates or may_be_codes or self.lookalikes.is_open
        return self.declared in (None, DOUBLE) and not is_open

    def _add_variants(self, fits: dict[Spelling, Fit]) -> None:
        """Start to count each spelling that the latest batch gives a reason for.

        Earlier values lacked what it adds, so they fit it as they fit the simpler spelling.
        """
        waiting = list(fits)
        for spelling in waiting:
            for variant in self.evidence.variants(spelling):
                if variant not in fits:
                    needs_sign = _is_percent(variant) and not _is_percent(spelling)
                    fits[variant] = Fit(copy(self.rows)) if needs_sign else deepcopy(fits[spelling])
                    waiting.append(variant)

    def _add_declared(self, batch: DistinctValues, declared: DataType) -> None:
        for spelling, fit in self.declared_fits.items():
            _add_batch(fit, batch, declared.overflow, spelling)
            match = batch.match(declared.overflow, spelling)
            if not match.spelt.true_count:
                continue
            if declared.overflow != declared and not fit.outgrown_at:
                too_large = pc.and_not(match.fits, batch.match(declared, spelling).fits)
                outgrown = batch.rows_where(too_large)
                fit.outgrown_at = outgrown[0].as_py() if len(outgrown) else None
            if fit.fits_double and (declared == DOUBLE or isinstance(declared, IntegerType)):
                numbers = match.spelt if declared == DOUBLE else match.fits
                inexact = pc.and_not(numbers, batch.match(DOUBLE, spelling).fits)
                fit.fits_double = not inexact.true_count

    def _give_up_hopeless(self) -> None:
        for type, fits in self.inferred.items():
            allowed = self.count // 2
            if type == self._held or (type == DOUBLE and self._held == BIGINT):
                # The column keeps its type, so its best spelling must be counted to the end.
                allowed = max(allowed, min(fit.misfits.count for fit in fits.values()))
            for fit in fits.values():
                fit.is_open &= fit.misfits.count <= allowed
        marks = {
            each.decimal
            for each, fit in self.inferred[DOUBLE].items()
            if fit.is_open and isinstance(each, NumberSpelling)
        }
        if len(marks) < 2:  # These only help to choose between two decimal marks.
            self.evidence.wanted -= {Trait.ONE_GROUP, Trait.ZERO_IN_THIRD_PLACE}


def _add_batch(fit: Fit, batch: DistinctValues, type: DataType, spelling: Spelling) -> None:
    spelt, bare, misfits = batch.count(type, spelling)
    fit.spelt, fit.bare = fit.spelt + spelt, fit.bare + bare
    _add_rows(fit.misfits, misfits)


def _add_rows(listed: RowList, rows: pa.Array) -> None:
    listed.count += len(rows)
    if len(listed.first) < ROWS_SHOWN and len(rows):
        listed.first += tuple(rows[: ROWS_SHOWN - len(listed.first)].to_pylist())


def _is_percent(spelling: Spelling) -> bool:
    return isinstance(spelling, NumberSpelling) and spelling.unit == PERCENT
