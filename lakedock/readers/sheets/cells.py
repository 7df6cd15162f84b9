"""Converts a spreadsheet's typed cells to text, and warns of those that may have lost data."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.sheets.number_formats import NumberFormat

_KEPT_DIGITS = 15
_DAY_MS = 86_400_000
_PHANTOM_LEAP_DAY = 60  # Excel counts 29 February 1900, a day that did not exist.
_HALF_MILLISECOND = timedelta(microseconds=500)
# Writers put the sign of a negative duration before the P, or before each of its parts.
_ISO_DURATION = re.compile(
    r"-?P(?:0+Y)?(?:0+M)?(?:-?([0-9]+)D)?T?(?:-?([0-9]+)H)?(?:-?([0-9]+)M)?(?:-?([0-9.]+)S)?"
)
_CLOCK = re.compile(r"[-T]?()([0-9]+):([0-9]+)(?::([0-9.]+))?Z?")
_LAST_COLUMN = 18_278  # ZZZ
_LONG_CELL = 10_000


@dataclass
class CellConverter:
    """Converts one sheet's cells to text, and collects notices and facts about them."""

    notices: Notices
    from_1904: bool = False
    merged_from: set[int] = field(default_factory=set)  # Rows where a vertical merge starts.
    # Columns with a number that is not whole, or a date that is shown with its time.
    stored: set[int] = field(default_factory=set)

    def number(self, written: str, format: NumberFormat, row: int, column: int) -> str:
        """Return the text of a numeric cell. `written` is its value as XML or Python spells it."""
        value = float(written)
        if not math.isfinite(value):
            return written
        if format.kind not in ("number", "digits"):
            moment = _from_serial(value, format.kind, self.from_1904)
            if isinstance(moment, datetime):
                return self.moment(moment, column, shows_time=format.kind == "datetime")
            if moment:
                return moment
            self.notices.add(
                Code.INVALID_DATE_CELLS,
                "A cell formatted as a date in {rows} holds no calendar day, and was read as its "
                "number.",
                row,
            )
        if not value.is_integer():
            self.stored.add(column)
            return repr(value)
        if abs(value) < 10**_KEPT_DIGITS:
            text = str(int(value))
        elif abs(value) >= 1e30:
            return repr(value)
        else:
            is_plain = written.lstrip("-").isdigit()
            text = written if is_plain else f"{Decimal(repr(value)).to_integral():f}"
            self.notices.add(
                Code.LOST_DIGITS,
                "A number in {rows} has more than the 15 digits that a spreadsheet keeps, so its "
                "last digits may have been lost before the file was saved. Store long ids as text.",
                row,
            )
        return format.masked(text) if format.sections and value >= 0 else text

    def moment(self, moment: datetime, column: int, *, shows_time: bool) -> str:
        """Write a date, with its time if it has one or the cell shows one, even midnight."""
        # Some programs write 08:29:59.9999999 for half past eight.
        rounded = min(moment, datetime.max - _HALF_MILLISECOND) + _HALF_MILLISECOND
        text = rounded.isoformat(timespec="milliseconds").removesuffix(".000")
        if not shows_time:
            return text.removesuffix("T00:00:00")
        self.stored.add(column)
        return text

    def iso(self, written: str, format: NumberFormat, column: int) -> str:
        """Return the text of a cell that is saved as an ISO date, time or duration."""
        if time := iso_time_text(written):
            return time
        try:
            moment = datetime.fromisoformat(written.removesuffix("Z")).replace(tzinfo=None)
        except ValueError:
            return written
        # A time of day or a duration is saved as that long after the calendar's first day.
        start = datetime(1904, 1, 1) if self.from_1904 else datetime(1899, 12, 31)
        if not self.from_1904 and not start <= moment < datetime(1900, 3, 1):
            start -= timedelta(days=1)
        days = (moment - start) / timedelta(days=1)
        is_time = format.kind == "time" and abs(days) < 366
        if is_time or format.kind == "duration" or (0 < days < 1 and not self.from_1904):
            return duration_text(round(days * _DAY_MS))
        return self.moment(moment, column, shows_time=format.kind == "datetime")

    def error(self, text: str, row: int) -> str:
        self.notices.add(
            Code.FORMULAS,
            "A formula in {rows} ends in an error, which was kept as its text. Correct the "
            "formula, or add the error to the reading setting null_values.",
            row,
        )
        return text

    def uncalculated(self, row: int) -> None:
        self.notices.add(
            Code.FORMULAS,
            "A formula in {rows} was saved without its result, and was read as empty. Open the "
            "file in a spreadsheet program and save it again.",
            row,
        )

    def merged(self, first_row: int, last_row: int) -> None:
        if last_row > first_row:
            self.merged_from.add(first_row)

    def warn_of_merges(self, header_row: int) -> None:
        """Warn of vertical merges, where only the first row holds the value that all show."""
        for first_row in sorted(row for row in self.merged_from if row > header_row):
            self.notices.add(
                Code.MERGED_CELLS,
                "Cells are merged down from {rows}. Only the first row of each has the value, and "
                "the rest were read as empty. Unmerge and fill them if every row needs it.",
                first_row,
            )


def put_cell(cells: list[str], column: int, text: str, row: int) -> None:
    """Put a cell in its place in a row, which ends at its last filled cell."""
    if not text:
        return
    if column >= _LAST_COLUMN:
        limits.check_columns(column)
    if column == len(cells):
        cells.append(text)
    else:
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text
    if len(text) > _LONG_CELL and sum(map(len, cells)) > limits.record_bytes():
        raise limits.record_too_long(row)


def iso_time_text(written: str) -> str | None:
    """Write a duration such as PT27H, or a time of day, as a serial number's would be."""
    if not (match := _ISO_DURATION.fullmatch(written) or _CLOCK.fullmatch(written)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
    total = round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000)
    return duration_text(-total if "-" in written else total)


def duration_text(milliseconds: int) -> str:
    seconds, fraction = divmod(abs(milliseconds), 1000)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
    return ("-" if milliseconds < 0 else "") + text.removesuffix(".000")


def _from_serial(days: float, kind: str, from_1904: bool) -> datetime | str | None:
    """A spreadsheet's serial number as a date, or as the text of a time. None if it is neither."""
    if abs(days) > 3_000_000:
        return None
    milliseconds = round(days * _DAY_MS)
    if kind == "duration" or (kind == "time" and days < 366) or (0 < days < 1 and not from_1904):
        return duration_text(milliseconds)
    if from_1904:
        start = datetime(1904, 1, 1)
    elif days == 0 or _PHANTOM_LEAP_DAY <= days < _PHANTOM_LEAP_DAY + 1:
        return None
    else:
        start = datetime(1899, 12, 31 if 0 < days < _PHANTOM_LEAP_DAY else 30)
    try:
        return start + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return None
