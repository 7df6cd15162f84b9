"""Infer each column's type from every one of its values."""

from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.names import ERROR, ROW_ID
from lakedock.readers.columns import FileColumn
from lakedock.readers.fits import ISO, PLAIN, ColumnFits, DateStyle, Misfits, NumberStyle
from lakedock.readers.profile import ColumnProfile, FileProfile
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.spellings import WHITE_SPACE, null_words

_ASCII_WHITE_SPACE = "".join(filter(str.isascii, WHITE_SPACE))
_STRAY_SHARE = 0.1  # Up to this share of misfits, "nearly all" values fit.
_FEWEST_FOR_ONE_STRAY = 4


class Profiler:
    """Feed it batches of text with `add`, then ask for the `profile`.

    A batch has a string column for each of `columns`, which are pairs of name and header. It may
    have `_ROW_ID` (else rows count from 1) and `_error` (rows that have one get no say).
    """

    def __init__(self, columns: Iterable[tuple[str, str]], settings: ReadingSettings) -> None:
        self._settings = settings
        self._fits = {FileColumn(*pair): ColumnFits(iso_only=settings.iso_only) for pair in columns}
        self._blanks = dict.fromkeys(self._fits, 0)
        self._padded: set[FileColumn] = set()
        self._null_words = pa.array(sorted(null_words(settings.null_values)), pa.string())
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
        if not len(batch):
            return
        rows = batch[ROW_ID]
        for column, fits in self._fits.items():
            values = _trimmed(batch[column.name])
            if column not in self._padded and not values.equals(batch[column.name].fill_null("")):
                self._padded.add(column)
            filled = self._filled(values)
            blanks = len(values) - filled.true_count
            self._blanks[column] += blanks
            if fits.is_text or blanks == len(values):
                continue
            if blanks:
                fits.add(values.filter(filled), rows.filter(filled))
            else:
                fits.add(values, rows)

    def _filled(self, values: pa.Array) -> pa.Array:
        if len(self._null_words) == 1:
            return pc.binary_length(values).cast(pa.bool_())
        return pc.invert(pc.is_in(values, self._null_words))

    def profile(
        self,
        format: str = "text",
        *,
        stored_numbers: Collection[str] = (),
        semicolons: bool = False,
    ) -> FileProfile:
        """What the values so far say.

        In the columns `stored_numbers` the file held numbers and not their spelling, so a point
        is a decimal point. A file with `semicolons` may well come from where it is not.
        """
        judge = _Judge(self._fits.values(), self._settings, semicolons)
        columns = tuple(
            ColumnProfile(
                name=column.name,
                header=column.header,
                blanks=self._blanks[column],
                padded=column in self._padded,
                only_digits=fits.is_digits,
                **judge.decide(column.name, fits, column.name in stored_numbers),
            )
            for column, fits in self._fits.items()
        )
        return FileProfile(
            format=format,
            columns=columns,
            records=self._records,
            set_aside=self._set_aside,
            warnings=tuple(judge.warnings),
        )


def _trimmed(values: pa.Array) -> pa.Array:
    if values.null_count:
        values = values.fill_null("")
    data = values.buffers()[2]
    if data is None or data.to_pybytes().isascii():
        return pc.ascii_trim(values, _ASCII_WHITE_SPACE)  # Several times quicker.
    return pc.utf8_trim(values, WHITE_SPACE)


def _number_styles(fits: ColumnFits) -> list[NumberStyle]:
    return [style for style, fit in fits.numbers.items() if not fit.misfits.count]


def _date_styles(fits: ColumnFits) -> list[DateStyle]:
    return [style for style, misfits in fits.dates.items() if not misfits.count]


def _has_two_readings(fits: ColumnFits) -> bool:
    """Whether one mark could be a decimal mark or set thousands apart, as in 1,234."""
    return len({fits.numbers[style].has_fraction for style in _number_styles(fits)}) > 1


class _Judge:
    """Chooses each column's reading, in the light of the file's other columns."""

    def __init__(
        self, columns: Collection[ColumnFits], settings: ReadingSettings, semicolons: bool
    ) -> None:
        self.warnings: list[str] = []
        self._settings = settings
        self._semicolons = semicolons
        filled = [fits for fits in columns if fits.values]
        # The styles of the columns that can be read in one way only.
        self._sure_dates = {found[0] for found in map(_date_styles, filled) if len(found) == 1}
        self._sure_numbers = {
            found[0]
            for found in map(_number_styles, filled)
            if len({style.decimal for style in found}) == 1
        }

    def decide(self, name: str, fits: ColumnFits, stored_numbers: bool) -> dict[str, Any]:
        """The fields of the column's profile that its values decide."""
        if not fits.values:
            return {}
        if dates := _date_styles(fits):
            return self._as_dates(name, fits, dates)
        numbers = [
            style for style in _number_styles(fits) if not (stored_numbers and "." in style.marks)
        ]
        if numbers:
            return self._as_numbers(name, fits, numbers, stored_numbers)
        self._warn_of_strays(name, fits)
        return _as_text(fits, only_plain=stored_numbers)

    def _as_dates(self, name: str, fits: ColumnFits, styles: list[DateStyle]) -> dict[str, Any]:
        style = styles[0]
        if style.spelling in ("dmy", "mdy") and style.separator != ".":
            if order := self._settings.date_order:
                styles = [each for each in styles if each.spelling == order]
            elif len(styles) > 1:
                styles = [each for each in styles if each in self._sure_dates] or styles
            if not styles:
                self.warnings.append(
                    f"Column {name} stays text: its dates are written {style.example}, but the "
                    f"reading setting date_order is {order}."
                )
                return _as_text(fits, only_plain=True)
            if len(styles) > 1:
                self.warnings.append(
                    f"Column {name} stays text: its dates could be day first or month first. "
                    "Set the reading setting date_order to dmy or mdy."
                )
                return _as_text(fits, only_plain=True) | {"unsettled": "date_order"}
            style = styles[0]
        if style is not ISO:
            self.warnings.append(f"Column {name} was read as dates written {style.example}.")
        plain = fits.numbers[PLAIN]
        misfit = _first_rows(bigint=[plain.bigint], double=[plain.double])
        return {"type": "date", "date_spelling": style.spelling, "first_misfit": misfit}

    def _as_numbers(
        self, name: str, fits: ColumnFits, styles: list[NumberStyle], stored_numbers: bool
    ) -> dict[str, Any]:
        style = styles[0]
        two_readings = _has_two_readings(fits)
        if style is not PLAIN or (two_readings and not stored_numbers):
            decimal = self._settings.decimal or (self._file_decimal() if two_readings else None)
            if decimal:
                styles = [each for each in styles if each.decimal == decimal]
                if not styles:
                    self.warnings.append(
                        f"Column {name} stays text: its numbers are written like {style.example}, "
                        f"but the reading setting decimal is '{decimal}'."
                    )
                    return _as_text(fits, only_plain=True)
                style = styles[0]
            elif two_readings and style is not PLAIN:
                self.warnings.append(
                    f"Column {name} stays text: the mark in its numbers could be a decimal mark "
                    "or set thousands apart. Set the reading setting decimal to '.' or ','."
                )
                return _as_text(fits, only_plain=True) | {"unsettled": "decimal"}
            elif two_readings and self._points_are_in_doubt():
                self.warnings.append(
                    f"Column {name} was read with the point as its decimal mark. If the points set "
                    "thousands apart, set the reading setting decimal to ','."
                )
        if style is not PLAIN:
            self.warnings.append(f"Column {name} was read as numbers written like {style.example}.")
        fit = fits.numbers[style]
        return {
            "type": "double" if fit.has_fraction else "bigint",
            "fits_double": not fit.double.count,
            "decimal": style.decimal,
            "grouped": bool(style.marks),
            "first_misfit": _first_rows(
                bigint=[fit.bigint], double=[fit.double], date=fits.dates.values()
            ),
        }

    def _file_decimal(self) -> str | None:
        # Programs write plain numbers everywhere, so those alone do not show the writer's habit.
        marks = {style.decimal for style in self._sure_numbers}
        return marks.pop() if len(marks) == 1 and self._sure_numbers != {PLAIN} else None

    def _points_are_in_doubt(self) -> bool:
        marks = {style.decimal for style in self._sure_numbers}
        return "," in marks or (self._semicolons and not marks)

    def _warn_of_strays(self, name: str, fits: ColumnFits) -> None:
        candidates = [("numbers", fit.misfits) for fit in fits.numbers.values()]
        candidates += [("dates", misfits) for misfits in fits.dates.values()]
        kind, strays = min(candidates, key=lambda candidate: candidate[1].count)
        allowed = max(fits.values * _STRAY_SHARE, fits.values >= _FEWEST_FOR_ONE_STRAY)
        if not (fits.is_text or fits.is_codes) and 0 < strays.count <= allowed:
            self.warnings.append(
                f"Column {name} stays text: nearly all its values are {kind}, but not in {strays}. "
                "If a word there stands for no value, add it to the reading setting null_values."
            )


def _as_text(fits: ColumnFits, *, only_plain: bool = False) -> dict[str, Any]:
    numbers = [fits.numbers[PLAIN]] if only_plain else list(fits.numbers.values())
    misfit = _first_rows(
        bigint=[fit.bigint for fit in numbers],
        double=[fit.double if fit.double.count else fit.bigint for fit in numbers],
        date=[fits.dates[ISO]] if only_plain else fits.dates.values(),
    )
    return {"type": "string", "first_misfit": misfit}


def _first_rows(**types: Iterable[Misfits]) -> dict[str, int]:
    """For each type, the row at which the last of its spellings stopped fitting."""
    rows = {name: [each.first[0] for each in found if each.count] for name, found in types.items()}
    return {name: max(found) for name, found in rows.items() if found}
