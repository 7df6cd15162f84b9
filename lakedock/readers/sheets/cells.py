"""Converts a spreadsheet's typed cells to text, and warns of those that may have lost data."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from lakedock.notices import Code, Notices

_KEPT_DIGITS = 15
_DAY_MS = 86_400_000
_PHANTOM_LEAP_DAY = 60  # Excel counts 29 February 1900, a day that did not exist.
# Built-in formats have an id but no code. Those from 27 on are East Asian and Thai.
_DATE_FORMATS = {*range(14, 18), *range(27, 32), 36, *range(50, 59), *range(71, 75), 81}
_DATETIME_FORMATS = {22, 77}
_TIME_FORMATS = {*range(18, 22), *range(32, 36), 45, 47, 75, 76, 78, 80}
_DURATION_FORMATS = {46, 79}
_LITERAL = r'"[^"]*"|\\.'
_DECORATION = re.compile(r"[_*].|\[(?!h+\]|m+\]|s+\])[^\]]*\]", re.IGNORECASE)
_DIGIT_MASK = re.compile(rf"(?:{_LITERAL}|[-() /])*0(?:(?:{_LITERAL}|[-() /])*0)+")
_LONGEST_FORMAT = 255
_HALF_MILLISECOND = timedelta(microseconds=500)
_ISO_DURATION = re.compile(r"(-?)P(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9.]+)S)?")
_CLOCK = re.compile(r"()()([0-9]+):([0-9]+):([0-9.]+)Z?")


class NumberFormat(NamedTuple):
    """What a number format says about a value's meaning. Styling, as in 1,234.50, is ignored."""

    kind: Literal["number", "date", "datetime", "time", "duration", "digits"] = "number"
    # A `digits` format has literal text, and None for each digit.
    mask: tuple[str | None, ...] = ()


GENERAL = NumberFormat()


def number_format(format_id: int, code: str | None) -> NumberFormat:
    if not code:
        if format_id in _DATE_FORMATS:
            return NumberFormat("date")
        if format_id in _DATETIME_FORMATS:
            return NumberFormat("datetime")
        if format_id in _DURATION_FORMATS:
            return NumberFormat("duration")
        return NumberFormat("time") if format_id in _TIME_FORMATS else GENERAL
    tokens = re.findall(rf"{_LITERAL}|[_*].|\[[^\]]*\]|.", code[:_LONGEST_FORMAT])
    # Later sections are for negative numbers, zero and text.
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    tokens = [token for token in tokens if not _DECORATION.fullmatch(token)]
    letters = "".join(token for token in tokens if token[0] not in '"\\').lower()
    letters = re.sub(r"general|standard|am/pm|a/p", "", letters)
    if "[" in letters:
        return NumberFormat("duration")
    if re.search("[dy]", letters) or ("m" in letters and not re.search("[hs0#]", letters)):
        return NumberFormat("datetime" if "h" in letters else "date")
    if re.search("h|m.*s|ss", letters):
        return NumberFormat("time")
    if _DIGIT_MASK.fullmatch("".join(tokens).strip()):
        mask = (None if token == "0" else token.removeprefix("\\").strip('"') for token in tokens)
        return NumberFormat("digits", tuple(mask))
    return GENERAL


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
        return _masked(text, format.mask) if format.mask and value >= 0 else text

    def moment(self, moment: datetime, column: int, *, shows_time: bool) -> str:
        """Write a date, with its time if it has one or the cell shows one, even midnight."""
        # Some programs write 08:29:59.9999999 for half past eight.
        rounded = min(moment, datetime.max - _HALF_MILLISECOND) + _HALF_MILLISECOND
        text = rounded.isoformat(timespec="milliseconds").removesuffix(".000")
        if not shows_time:
            return text.removesuffix("T00:00:00")
        self.stored.add(column)
        return text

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


def iso_time_text(written: str) -> str | None:
    """Write a duration such as PT27H, or a time of day, as a serial number's would be."""
    if not (match := _ISO_DURATION.fullmatch(written) or _CLOCK.fullmatch(written)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    total = round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000)
    return duration_text(-total if match[1] else total)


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


def _masked(digits: str, mask: tuple[str | None, ...]) -> str:
    places = mask.count(None)
    digits = digits.zfill(places)
    # Any surplus digits go in the mask's first place.
    split = len(digits) - places + 1
    parts = iter([digits[:split], *digits[split:]])
    return "".join(next(parts) if part is None else part for part in mask).strip()
