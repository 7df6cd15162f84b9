"""Profiling a file's columns, inferred and declared alike, from every one of their values."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from lakedock.names import ERROR, ROW_ID, column_keys
from lakedock.types.base import STRING, DataType, TypeSettings
from lakedock.types.blanks import is_filled, null_words, trimmed
from lakedock.types.declared import habits_of, profile_declared
from lakedock.types.inference import Inference, spelling_notice
from lakedock.types.profile import ColumnProfile, FileProfile
from lakedock.types.scan import ColumnScan


class Profiler:
    """Feed it batches of text with `add`, then ask for the `profile`.

    A batch has a string column for each of `columns`, which are pairs of name and header. It may
    have `_ROW_ID` (else rows count from 1) and `_error` (rows that have one are left out).
    `declared` has, by name, the columns whose type is not to be inferred.
    """

    def __init__(
        self,
        columns: Iterable[tuple[str, str]],
        settings: TypeSettings,
        declared: Mapping[str, DataType] | None = None,
    ) -> None:
        self._headers = dict(columns)
        self._settings = settings
        self._declared = declared or {}
        checked = {name: type for name, type in self._declared.items() if type != STRING}
        self._scans = {name: ColumnScan(settings, checked.get(name)) for name in self._headers}
        self._null_words = null_words(settings.null_values)
        self._blanks: Counter[str] = Counter()
        self._padded: set[str] = set()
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
        for name, scan in self._scans.items():
            sent = batch[name].fill_null("") if batch[name].null_count else batch[name]
            values = trimmed(sent)
            if name not in self._padded and not values.equals(sent):
                self._padded.add(name)
            filled = is_filled(values, self._null_words)
            self._blanks[name] += filled.false_count
            if not filled.true_count or (scan.is_text and not scan.declared):
                continue
            if filled.false_count:
                scan.add(values.filter(filled), rows.filter(filled))
            else:
                scan.add(values, rows)

    def profile(
        self, *, stored_numbers: Collection[str] = (), semicolons: bool = False
    ) -> FileProfile:
        """What the values so far say.

        In the columns `stored_numbers` the file held numbers and not their spelling, so a point
        is a decimal point. A file with `semicolons` may well come from where it is not.
        """
        inference = Inference(self._scans.values(), self._settings, semicolons)
        columns = [
            ColumnProfile(
                name=name,
                header=self._headers[name],
                blanks=self._blanks[name],
                padded=name in self._padded,
                only_digits=scan.digit_lengths is not None and not scan.is_text,
                **inference.infer(name, scan, name in stored_numbers),
            )
            for name, scan in self._scans.items()
        ]
        notices = [each for each in inference.notices if each.column not in self._declared]
        pairs = list(zip(self._scans.values(), columns, strict=True))
        habits, keys, declared = habits_of(pairs), column_keys(self._headers), {}
        for scan, column in pairs:
            if scan.declared and scan.count:
                found = profile_declared(scan, column, self._settings, habits)
                declared[keys[column.name]] = found
                if found.spelling != next(iter(scan.declared_fits)) and not found.needs_setting:
                    notices.append(spelling_notice(column.name, found.spelling))
        return FileProfile(
            columns=tuple(columns),
            declared=declared,
            records=self._records,
            set_aside=self._set_aside,
            notices=tuple(notices),
        )
