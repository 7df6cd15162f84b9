"""The one pass over a column's values, which counts how they fit each type in each spelling."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import ROWS_SHOWN, RowList
from lakedock.types import date, number
from lakedock.types.base import DataType, Spelling, TypeSettings, matches
from lakedock.types.date import DATE
from lakedock.types.distinct import DistinctValues
from lakedock.types.double import DOUBLE
from lakedock.types.integer import BIGINT, IntegerType

# Once a column has this many values, inference drops the readings that most of them misfit.
_ENOUGH_TO_GIVE_UP = 1000


@dataclass
class DeclaredFit:
    """How a column meets its declared type if it is read in one spelling."""

    spelt: int = 0
    fitting: int = 0
    outgrown_at: int | None = None
    fits_double: bool = True


class ColumnScan:
    def __init__(self, settings: TypeSettings, declared: DataType | None = None) -> None:
        self.count = 0
        self.declared = declared
        self.numbers: Sequence[number.NumberSpelling] = (
            (number.PLAIN,) if settings.iso_only else number.SPELLINGS
        )
        self.dates = (date.PADDED_ISO,) if settings.iso_only else date.INFERRED_SPELLINGS
        # For each reading that inference can choose, the rows that rule it out.
        self.misfits: dict[tuple[DataType, Spelling], RowList] = {
            **{(type, each): RowList() for each in self.numbers for type in (BIGINT, DOUBLE)},
            **{(DATE, each): RowList() for each in self.dates},
        }
        self.has_fraction: set[Spelling] = set()  # Those in which a number has one, or an exponent.
        self.has_ambiguous_comma = False
        spellings = declared.spellings_under(settings) if declared else ()
        self.declared_fits = {s: DeclaredFit() for s in spellings if s.agrees_with(settings)}
        self.digit_lengths: set[int] | None = set()  # None once a value is not all digits.
        self._open = set(self.misfits)

    @property
    def is_text(self) -> bool:
        """Whether no further value could matter to inference, not even for a notice."""
        return not self._open

    def add(self, values: pa.Array, rows: pa.Array) -> None:
        """Take trimmed values, none of them blank, with their row numbers."""
        self.count += len(values)
        batch = DistinctValues(values, rows, self.declared)
        if self.digit_lengths is not None:
            self.digit_lengths = batch.digit_lengths and self.digit_lengths | batch.digit_lengths
        for reading, misfits in self.misfits.items():
            found = self._misfits(batch, *reading) if reading in self._open else rows
            misfits.count += len(found)
            if len(misfits.first) < ROWS_SHOWN and len(found):
                misfits.first += tuple(found[: ROWS_SHOWN - len(misfits.first)].to_pylist())
            if self.count >= _ENOUGH_TO_GIVE_UP and misfits.count * 2 > self.count:
                self._open.discard(reading)
        if self.declared:
            self._add_declared(batch, self.declared)

    def _misfits(self, batch: DistinctValues, type: DataType, spelling: Spelling) -> pa.Array:
        match = batch.match(type, spelling)
        if not match.spelt.true_count:
            return batch.rows
        if type != DATE and match.bare.true_count < match.spelt.true_count:
            self.has_fraction.add(spelling)
        # Inference drops nothing that was written: 5.0 is no bigint, and midnight is no date.
        fits = match.fits if type == DOUBLE else pc.and_(match.fits, match.bare)
        return batch.rows_where(pc.invert(fits))

    def _add_declared(self, batch: DistinctValues, declared: DataType) -> None:
        if isinstance(declared, number.NumberType) and b"," in batch.data:
            ambiguous = matches(batch.values, number.AMBIGUOUS_COMMA)
            self.has_ambiguous_comma |= ambiguous.true_count > 0
        for spelling, fit in self.declared_fits.items():
            match = batch.match(declared.overflow, spelling)
            if not match.spelt.true_count:
                continue
            fit.spelt += len(batch.rows_where(match.spelt))
            fit.fitting += len(batch.rows_where(match.fits))
            if declared.overflow != declared and not fit.outgrown_at:
                too_large = pc.and_not(match.fits, batch.match(declared, spelling).fits)
                outgrown = batch.rows_where(too_large)
                fit.outgrown_at = outgrown[0].as_py() if len(outgrown) else None
            if fit.fits_double and (declared == DOUBLE or isinstance(declared, IntegerType)):
                numbers = match.spelt if declared == DOUBLE else match.fits
                inexact = pc.and_not(numbers, batch.match(DOUBLE, spelling).fits)
                fit.fits_double = not inexact.true_count
