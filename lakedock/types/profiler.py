"""Profiling a file's columns, inferred and declared alike, from every one of their values."""

from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.names import ERROR, ROW_ID, column_keys
from lakedock.notices import Notice, merge_alike
from lakedock.types.base import STRING, DataType
from lakedock.types.blanks import is_filled, null_words, trimmed, without_formulas
from lakedock.types.choice import Chooser
from lakedock.types.inference import Decision, ScannedColumn
from lakedock.types.lookup import type_named
from lakedock.types.precedent import Precedent
from lakedock.types.profile import ColumnProfile, FileProfile
from lakedock.types.scan import ColumnScan
from lakedock.types.settings import TypeSettings

_EMAIL = r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}"


class _Column:
    """Cleans a column's values, counts what it took away, and scans the rest."""

    def __init__(
        self, name: str, settings: TypeSettings, declared: DataType | None, precedent: Precedent
    ) -> None:
        self.by_contract = declared is not None
        self.declared = declared or type_named(settings.type_of(name) or "")
        # A declared column's inferred type is that of this file alone.
        self.precedent = (
            precedent._replace(held=None, is_text=False) if self.declared else precedent
        )
        checked = None if self.declared == STRING else self.declared
        self.scan = ColumnScan(settings, checked, self.precedent.held)
        self.null_words = null_words(settings.null_values_of(name))
        self.blanks = 0
        self.padded = self.has_formulas = self.has_emails = False
        self._unwraps = not settings.iso_only

    def add(self, sent: pa.Array, rows: pa.Array) -> None:
        sent = sent.fill_null("") if sent.null_count else sent
        values = trimmed(sent)
        if self._unwraps and (unwrapped := without_formulas(values)) is not values:
            self.has_formulas |= not unwrapped.equals(values)
            values = unwrapped
        self.padded = self.padded or not values.equals(sent)
        self.has_emails = self.has_emails or _has_emails(values)
        filled = is_filled(values, self.null_words)
        self.blanks += filled.false_count
        if filled.true_count and not self.scan.is_decided:
            if filled.false_count:
                values, rows = values.filter(filled), rows.filter(filled)
            self.scan.add(values, rows)

    def decide(self, scanned: ScannedColumn, chooser: Chooser) -> Decision:
        inferred = scanned.infer(chooser)
        if not self.declared:
            return inferred
        decision = Decision()
        if self.scan.declared and self.scan.count:
            decision = scanned.declare(chooser, self.scan.declared, by_contract=self.by_contract)
        decision.fields = inferred.fields | {"looks_like": None, "needs_setting": None}
        return decision


def _has_emails(values: pa.Array) -> bool:
    data = values.buffers()[2]
    if data is None or b"@" not in data.to_pybytes():
        return False
    return bool(pc.match_substring_regex(values, _EMAIL).true_count)


class Profiler:
    """Feed it batches of text with `add`, then ask for the `profile`.

    A batch has a string column for each of `columns`, which are pairs of name and header. It may
    have `_ROW_ID` (else rows count from 1) and `_error` (rows that have one are left out).
    `declared` has, by name, the types that a contract gives.
    """

    def __init__(
        self,
        columns: Iterable[tuple[str, str]],
        settings: TypeSettings,
        declared: Mapping[str, DataType] = MappingProxyType({}),
        precedents: Mapping[str, Precedent] = MappingProxyType({}),
    ) -> None:
        self._headers = dict(columns)
        self._settings = settings
        self._columns = {
            name: _Column(name, settings, declared.get(name), precedents.get(name, Precedent()))
            for name in self._headers
        }
        self._records = 0
        self._set_aside = 0

    def add(self, batch: pa.RecordBatch) -> None:
        names = set(batch.schema.names)
        if ROW_ID not in names:
            numbers = range(self._records + 1, self._records + 1 + len(batch))
            batch = batch.append_column(ROW_ID, pa.array(numbers, pa.int64()))
        self._records += len(batch)
        if ERROR in names and (errors := len(batch) - batch[ERROR].null_count):
            self._set_aside += errors
            batch = batch.filter(batch[ERROR].is_null())
        rows = batch[ROW_ID]
        for name, column in self._columns.items():
            column.add(batch[name], rows)

    def profile(
        self, *, stored_values: Collection[str] = (), semicolons: bool = False
    ) -> FileProfile:
        """What the values so far say.

        In the columns `stored_values` the file held numbers or dates and not their spelling, so a
        point is a decimal point. A file with `semicolons` may well come from where it is not.
        """
        scanned = {
            name: ScannedColumn(name, c.scan, c.precedent, name in stored_values, c.has_formulas)
            for name, c in self._columns.items()
        }
        spelt = [each for each in scanned.values() if not each.is_stored]
        best = (c.best_declared() if c.scan.declared else c.best_inferred() for c in spelt)
        chooser = Chooser(best, self._settings, semicolons)
        decisions = {name: c.decide(scanned[name], chooser) for name, c in self._columns.items()}
        keys = column_keys(self._headers)
        # A question about a setting comes first, since its answer may mend the other failures.
        failures = [each.failure for each in decisions.values() if each.failure]
        failures.sort(key=lambda failure: bool(failure.rows))
        notices: list[Notice] = [n for each in decisions.values() for n in each.notices]
        return FileProfile(
            columns=tuple(self._column_profile(name, each) for name, each in decisions.items()),
            declared={keys[name]: d.declared for name, d in decisions.items() if d.declared},
            records=self._records,
            set_aside=self._set_aside,
            notices=tuple(merge_alike(notices)),
            type_failures=tuple(failures),
        )

    def _column_profile(self, name: str, decision: Decision) -> ColumnProfile:
        column = self._columns[name]
        return ColumnProfile(
            name=name,
            header=self._headers[name],
            null_values=tuple(sorted(column.null_words - {""})),
            blanks=column.blanks,
            padded=column.padded,
            has_formulas=column.has_formulas,
            has_emails=column.has_emails,
            only_digits=column.scan.evidence.digit_lengths is not None and not column.scan.is_text,
            **decision.fields,
        )
