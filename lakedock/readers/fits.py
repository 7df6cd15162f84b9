"""Count, batch by batch, how well one column's values fit each spelling of numbers and dates."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.readers import spellings
from lakedock.readers.notes import ROWS_SHOWN, RowList
from lakedock.readers.profile import DateSpelling
from lakedock.readers.spellings import GROUP_SPACES, DecimalMark

_SAFE_DIGITS = 15  # A double keeps any number of this many digits.
_ENOUGH_TO_GIVE_UP = 1000
_LONGEST_BIGINT = len(str(-(2**63)))


class NumberStyle(NamedTuple):
    example: str
    decimal: DecimalMark
    marks: str = ""


class DateStyle(NamedTuple):
    example: str
    spelling: DateSpelling
    separator: str


PLAIN = NumberStyle("1234.5", ".")
# Simplest first: a column takes the first style that fits.
NUMBER_STYLES = (
    PLAIN,
    NumberStyle("1234,5", ","),
    NumberStyle("1 234.5", ".", GROUP_SPACES),
    NumberStyle("1 234,5", ",", GROUP_SPACES),
    NumberStyle("1,234.5", ".", ","),
    NumberStyle("1.234,5", ",", "."),
)
ISO = DateStyle("YYYY-MM-DD", "ymd", "-")
_UNPADDED_ISO = DateStyle("YYYY-M-D", "ymd", "-")
DATE_STYLES = (
    ISO,
    _UNPADDED_ISO,
    DateStyle("YYYY/MM/DD", "ymd", "/"),
    *(DateStyle(f"DD{mark}MM{mark}YYYY", "dmy", mark) for mark in "/.-"),
    *(DateStyle(f"MM{mark}DD{mark}YYYY", "mdy", mark) for mark in "/-"),
    *(DateStyle(f"DD{mark}Mon{mark}YYYY", "d mon y", mark) for mark in " -"),
)
_ANY_DATE = "|".join(dict.fromkeys(spellings.DATE_PATTERNS.values()))


@dataclass
class Misfits(RowList):
    """The rows whose values are not of some type."""

    def add_where(self, wrong: pa.Array | bool, rows: pa.Array) -> None:
        if wrong is False:
            return
        found = rows if wrong is True else rows.filter(wrong)
        self.count += len(found)
        self.first += found[: ROWS_SHOWN - len(self.first)].to_pylist()


@dataclass
class NumberFit:
    bigint: Misfits = field(default_factory=Misfits)
    double: Misfits = field(default_factory=Misfits)
    has_fraction: bool = False  # Some value has a decimal mark or an exponent.

    @property
    def misfits(self) -> Misfits:
        """What keeps the column from being numbers of either type."""
        if self.has_fraction and self.double.count <= self.bigint.count:
            return self.double
        return self.bigint


class _Verdict(NamedTuple):
    """Which of a batch's values misfit: a mask, or one answer for all."""

    not_bigint: pa.Array | bool
    not_double: pa.Array | bool
    has_fraction: bool = False
    all_spelt_so: bool = False


class ColumnFits:
    def __init__(self, *, iso_only: bool) -> None:
        self.values = 0
        self.numbers = {style: NumberFit() for style in ((PLAIN,) if iso_only else NUMBER_STYLES)}
        self.dates = {style: Misfits() for style in ((ISO,) if iso_only else DATE_STYLES)}
        self._digit_counts: set[int] | None = set()  # None once a value is not all digits.
        self._given_up: set[NumberStyle | DateStyle] = set()

    @property
    def is_text(self) -> bool:
        """So far from any type that no further value could matter, even to a warning."""
        return len(self._given_up) == len(self.numbers) + len(self.dates)

    @property
    def is_digits(self) -> bool:
        return self._digit_counts is not None and not self.is_text

    @property
    def is_codes(self) -> bool:
        """Digits of one length, several with a leading zero: postal codes and not near-numbers."""
        same_length = self._digit_counts is not None and len(self._digit_counts) == 1
        return same_length and self.numbers[PLAIN].bigint.count > 1

    def add(self, values: pa.Array, rows: pa.Array) -> None:
        """Take trimmed values, none of them blank, with their row numbers."""
        self.values += len(values)
        if self._digit_counts is not None and _all(pc.ascii_is_decimal(values)):
            self._digit_counts.update(pc.min_max(pc.binary_length(values)).as_py().values())
        else:
            self._digit_counts = None
        all_numbers = self._add_numbers(values, rows)
        self._add_dates(values, rows, none_fit=all_numbers)
        if self.values >= _ENOUGH_TO_GIVE_UP:
            counts: dict[NumberStyle | DateStyle, int] = {
                style: min(fit.bigint.count, fit.double.count)
                for style, fit in self.numbers.items()
            }
            counts.update((style, misfits.count) for style, misfits in self.dates.items())
            self._given_up.update(style for style, n in counts.items() if n * 2 > self.values)

    def _add_numbers(self, values: pa.Array, rows: pa.Array) -> bool:
        """Count the misfits of each style, and say whether all values are plain numbers."""
        data = values.buffers()[2].to_pybytes()
        present = {mark for mark in ".," + GROUP_SPACES if mark.encode() in data}
        verdicts: dict[tuple[str, str], _Verdict] = {}
        all_plain = False
        for style, fit in self.numbers.items():
            # Styles that differ only in marks which these values lack get the same verdict.
            grouped = style.marks if present.intersection(style.marks) else ""
            key = (style.decimal if style.decimal in present else "", grouped)
            if style in self._given_up:
                verdict = _Verdict(True, True)
            elif key in verdicts:
                verdict = verdicts[key]
            else:
                verdict = verdicts[key] = _judge_numbers(values, style)
            fit.bigint.add_where(verdict.not_bigint, rows)
            fit.double.add_where(verdict.not_double, rows)
            fit.has_fraction |= verdict.has_fraction
            all_plain |= style is PLAIN and verdict.all_spelt_so
        return all_plain

    def _add_dates(self, values: pa.Array, rows: pa.Array, *, none_fit: bool) -> None:
        if none_fit or self._given_up.issuperset(self.dates):
            wrong = {}
        elif _all_iso_dates(values):
            wrong = {ISO: False, _UNPADDED_ISO: False}
        else:
            wrong = _judge_dates(values)
        for style, misfits in self.dates.items():
            misfits.add_where(wrong.get(style, True), rows)


def _matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, spellings.whole(pattern))


def _all(mask: pa.Array) -> bool:
    return bool(mask.true_count == len(mask))


def are_small_counts(values: pa.Array, digits: int = _SAFE_DIGITS) -> bool:
    """The commonest kind of number, known without the cost of a pattern."""
    if not _all(pc.ascii_is_decimal(values)):
        return False
    zeros = values.filter(pc.starts_with(values, "0"))
    return _longest(values) <= digits and _longest(zeros) <= 1


def _longest(values: pa.Array) -> int:
    return pc.max(pc.binary_length(values)).as_py() or 0


def _judge_numbers(values: pa.Array, style: NumberStyle) -> _Verdict:
    if are_small_counts(values):
        return _Verdict(False, False, all_spelt_so=True)
    spelt_so = _matches(values, spellings.number_pattern(style.decimal, style.marks))
    if spelt_so.true_count == 0:
        return _Verdict(True, True)
    numbers = values if _all(spelt_so) else pc.if_else(spelt_so, values, "0")
    for mark in style.marks:
        numbers = pc.replace_substring(numbers, mark, "")
    if style.decimal == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(numbers, "-"))
    too_big = _too_big(pc.if_else(is_whole, numbers, "0"))
    misspelt = pc.invert(spelt_so)
    return _Verdict(
        not_bigint=pc.or_(pc.or_(misspelt, too_big), pc.invert(is_whole)),
        not_double=pc.or_(misspelt, inexact(numbers)),
        has_fraction=not _all(is_whole),
        all_spelt_so=_all(spelt_so),
    )


def _too_big(integers: pa.Array) -> pa.Array:
    if _longest(integers) < _LONGEST_BIGINT - 1:
        return pa.repeat(False, len(integers))
    length = pc.binary_length(integers)
    # Among numbers of one sign and length, the order of the text is the order of the sizes.
    negative = pc.starts_with(integers, "-")
    edge = pc.if_else(negative, str(-(2**63)), str(2**63 - 1))
    longest = pc.binary_length(edge)
    past_edge = pc.and_(pc.equal(length, longest), pc.greater(integers, edge))
    return pc.or_(pc.greater(length, longest), past_edge)


def inexact(numbers: pa.Array) -> pa.Array:
    """Which plainly spelt numbers would change on becoming doubles."""
    lower = pc.ascii_lower(numbers)
    if _longest(numbers) <= _SAFE_DIGITS and b"e" not in lower.buffers()[2].to_pybytes():
        return pa.repeat(False, len(numbers))
    has_exponent = pc.match_substring(lower, "e")
    doubtful = numbers.filter(
        pc.or_(pc.greater(pc.binary_length(numbers), _SAFE_DIGITS), has_exponent)
    )
    # Most long numbers were printed from doubles, and come back letter for letter.
    reprinted = doubtful.cast(pa.float64()).cast(pa.string())
    doubtful = doubtful.filter(pc.not_equal(doubtful, reprinted)).unique()
    wrong = [text for text in doubtful.to_pylist() if not spellings.is_exact_double(text)]
    if not wrong:
        return pa.repeat(False, len(numbers))
    return pc.is_in(numbers, pa.array(wrong, numbers.type))


def _all_iso_dates(values: pa.Array) -> bool:
    if not re.fullmatch(spellings.ISO_DATE, values[0].as_py()):
        return False
    try:
        values.cast(pa.date32())
    except pa.ArrowInvalid:
        return False
    return not pc.min(values).as_py().startswith("0000")


def _judge_dates(values: pa.Array) -> dict[DateStyle, pa.Array | bool]:
    distinct = values.unique()
    fitting: dict[DateStyle, list[str]] = {}
    for text in distinct.filter(_matches(distinct, _ANY_DATE)).to_pylist():
        for style in date_styles(text):
            fitting.setdefault(style, []).append(text)
    return {
        style: len(texts) < len(distinct)
        and pc.invert(pc.is_in(values, pa.array(texts, values.type)))
        for style, texts in fitting.items()
    }


@lru_cache(maxsize=50_000)
def date_styles(text: str) -> tuple[DateStyle, ...]:
    """Every style in which `text` is a real calendar day."""
    return tuple(
        style
        for style in DATE_STYLES
        if text.count(style.separator) == 2
        and (style is not ISO or len(text) == len(ISO.example))
        and spellings.read_date(text, style.spelling)
    )
