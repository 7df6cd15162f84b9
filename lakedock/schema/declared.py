"""Measures one column of a file against its declared type, in every spelling it might have.

The reader's profile cannot say this: one stray value makes a column text there, while under a
contract it costs only its row. So the spelling that most values have is taken as the file's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.contracts import DataType
from lakedock.readers import ReadingSettings
from lakedock.readers.fits import DATE_STYLES, ISO, NUMBER_STYLES, PLAIN, are_small_counts, inexact
from lakedock.readers.spellings import DATE_PATTERNS, is_exact_double, read_date, whole
from lakedock.schema import patterns
from lakedock.schema.facts import Spelling

_INT = range(-(2**31), 2**31)
_BIGINT = range(-(2**63), 2**63)
_ALWAYS_AN_INT = 9  # Characters.
_LONGEST_BIGINT = 20
_OPEN_NUMBER = whole("-?[1-9][0-9]{0,2},[0-9]{3}")  # Its comma can be either kind of mark.


@dataclass
class Candidate:
    """What a column comes to if it is read in one spelling."""

    spelling: Spelling
    example: str
    votes: int = 0  # Values that have this spelling's shape.
    any_fits: bool = False
    outgrown_at: int | None = None
    fits_double: bool = True


class DeclaredColumn:
    def __init__(self, declared: DataType, settings: ReadingSettings) -> None:
        self.type = declared
        self.filled = 0
        self.has_open_number = False
        self.candidates = list(_candidates(declared, settings))

    def add(self, values: pa.Array, rows: pa.Array) -> None:
        """Take trimmed values, none of them blank, with their row numbers."""
        if not len(values):
            return
        self.filled += len(values)
        if self.type.name in patterns.NUMBERS and self._add_counts(values):
            return
        distinct, counts = values.value_counts().flatten()
        if self.type.name in patterns.NUMBERS and _matches(distinct, _OPEN_NUMBER).true_count:
            self.has_open_number = True
        for candidate in self.candidates:
            has_shape = _matches(distinct, patterns.shape(self.type, candidate.spelling))
            if not has_shape.true_count:
                continue
            candidate.votes += pc.sum(counts.filter(has_shape)).as_py()
            shaped = distinct.filter(has_shape)
            if self.type.name not in patterns.NUMBERS:
                candidate.any_fits = candidate.any_fits or self._any_real(shaped, candidate)
            elif outgrown := self._add_numbers(shaped, candidate):
                candidate.outgrown_at = rows[pc.index(values, outgrown).as_py()].as_py()

    def leaders(self) -> list[Candidate]:
        """The spellings that the most values have, the plainest first."""
        most = max(candidate.votes for candidate in self.candidates)
        return [candidate for candidate in self.candidates if candidate.votes == most]

    def _add_counts(self, values: pa.Array) -> bool:
        """Short runs of digits are the same in every spelling, and need no pattern."""
        if self.type.name == "decimal" or not are_small_counts(values, _ALWAYS_AN_INT):
            return False
        for candidate in self.candidates:
            candidate.votes += len(values)
            candidate.any_fits = True
        return True

    def _any_real(self, shaped: pa.Array, candidate: Candidate) -> bool:
        if self.type.name == "boolean":
            return True
        spelling = candidate.spelling.date
        days = (re.match(DATE_PATTERNS[spelling], text) for text in _each(shaped))
        return any(day and read_date(day[0], spelling) for day in days)

    def _add_numbers(self, shaped: pa.Array, candidate: Candidate) -> str | None:
        """Return the value that is the file's first to outgrow an int, if it is among these."""
        plain = _plain(shaped, candidate.spelling)
        if digits := patterns.digits(self.type):
            has_digits = _matches(plain, digits)
            plain, shaped = plain.filter(has_digits), shaped.filter(has_digits)
        candidate.any_fits = candidate.any_fits or any(map(self._holds, _each(plain)))
        if self.type.name == "decimal":
            return None

        if candidate.fits_double and len(plain):
            candidate.fits_double = not inexact(plain).true_count
        if self.type.name != "int" or candidate.outgrown_at:
            return None
        is_long = pc.greater(pc.binary_length(plain), _ALWAYS_AN_INT)
        pairs = zip(_each(shaped.filter(is_long)), _each(plain.filter(is_long)), strict=True)
        return next(
            (sent for sent, text in pairs if _within(text, _BIGINT) and not _within(text, _INT)),
            None,
        )

    def _holds(self, number: str) -> bool:
        if self.type.name == "double":
            return is_exact_double(number)
        return self.type.name == "decimal" or _within(number, _BIGINT)


def _candidates(declared: DataType, settings: ReadingSettings) -> Iterator[Candidate]:
    if declared.name in patterns.NUMBERS:
        for number in (PLAIN,) if settings.iso_only else NUMBER_STYLES:
            if number is PLAIN or settings.decimal in (None, number.decimal):
                spelling = Spelling(decimal=number.decimal, marks=number.marks)
                yield Candidate(spelling, number.example)
    elif declared.name in patterns.DATES:
        for day in (ISO,) if settings.iso_only else DATE_STYLES:
            has_order = day.spelling in ("dmy", "mdy") and day.separator != "."
            if not has_order or settings.date_order in (None, day.spelling):
                yield Candidate(Spelling(date=day.spelling, marks=day.separator), day.example)
    else:
        yield Candidate(Spelling(), "true")


def _matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, pattern)


def _each(values: pa.Array) -> Iterator[str]:
    """Lazily, since most searches end at the first value."""
    return (value.as_py() for value in values)


def _plain(numbers: pa.Array, spelling: Spelling) -> pa.Array:
    for mark in spelling.marks:
        numbers = pc.replace_substring(numbers, mark, "")
    return numbers if spelling.decimal == "." else pc.replace_substring(numbers, ",", ".")


def _within(number: str, bounds: range) -> bool:
    digits = number.partition(".")[0]
    return len(digits) <= _LONGEST_BIGINT and int(digits) in bounds
