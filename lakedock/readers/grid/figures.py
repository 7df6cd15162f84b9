"""The numbers in a table's rows, read only to add them up. They never decide a type or a value."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import matches
from lakedock.types.blanks import WHITE_SPACE
from lakedock.types.number import SPACES

# Each column costs a pass over the file, and a few are enough to prove a total.
_MOST_COLUMNS = 8
_ROWS_LEARNT_FROM = 200
_FIGURES_SHARE = 0.6
_LONGEST = 40
_SYMBOLS = "$€£¥₹₩%"
_UNIT = rf"\s*+(?:[{_SYMBOLS}]|R\$|kr\.?|zł|Kč|Ft|EUR|USD|GBP|CHF)?\s*+"
_MEASURE = r" [^\W\d]{1,4}\.?|[円元원]|[km]?g|h"
_AMOUNT = re.compile(
    rf"'?(?P<before>[-+(]?){_UNIT}(?P<inside>[-(]?)\s*+"
    rf"(?P<whole>[0-9]{{1,3}}(?:[.,'\u2019{SPACES}][0-9]{{2,3}})*?|[0-9]*)"
    rf"(?:(?P<mark>[.,])(?P<fraction>[0-9]+))?(?:{_UNIT}|{_MEASURE})(?P<after>[-)]?)"
)
_TO_ASCII = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {0x2212: "-", 0x2013: "-"}
_PLAIN = r"-?[0-9]{1,30}(?:\.[0-9]+)?"


class Amount(NamedTuple):
    value: float
    decimals: int
    mark: str  # The decimal mark that its text shows beyond doubt, if any.


class ColumnSum(NamedTuple):
    sum: float
    values: int
    least: float
    largest: float  # Without its sign.
    lacking: pa.Array | None  # Which rows have no number, if any.


def read_amount(cell: str, decimal: str = "") -> Amount | None:
    """Read a number with any sign, currency and grouping. `decimal` settles one such as 1.200."""
    text = cell.strip(WHITE_SPACE)
    if not text.isascii():
        text = text[: _LONGEST + 1].translate(_TO_ASCII)
    found = _AMOUNT.fullmatch(text) if len(text) <= _LONGEST else None
    if not found or not (found["whole"] or found["fraction"]):
        return None
    whole, mark, fraction = found["whole"], found["mark"] or "", found["fraction"] or ""
    if mark and mark in whole:
        if len(fraction) != 3:  # It is a date or a code.
            return None
        whole, mark, fraction = whole + fraction, "," if mark == "." else ".", ""
    elif len(fraction) == 3 and whole.isdigit() and len(whole) <= 3 and whole[0] != "0":
        if mark != decimal:
            whole, fraction = whole + fraction, ""
        mark = ""
    value = float(f"{''.join(filter(str.isdigit, whole))}.{fraction}0")
    is_negative = (found["before"] + found["inside"] + found["after"]).strip("+")
    return Amount(-value if is_negative else value, len(fraction), mark)


class FigureColumn(NamedTuple):
    at: int
    decimal: str  # Empty if no value shows which mark it is.
    decimals: int

    def read(self, cells: Sequence[str]) -> float | None:
        cell = cells[self.at] if self.at < len(cells) else ""
        digits = cell.replace(self.decimal, "", 1)
        if digits.isdecimal() and len(digits) <= _LONGEST:
            return float(cell.replace(",", "."))
        amount = read_amount(cell, self.decimal) if cell else None
        return amount.value if amount else None

    def add_up(self, cells: pa.Array) -> ColumnSum:
        """Sum a block's cells, with the same result as `read` gives for each."""
        data = cells.buffers()[2]
        text = data.to_pybytes() if data else b""
        if self.decimal == "," and b"." in text:
            cells = pc.replace_substring(cells, ".", "")
        if self.decimal and b"," in text:
            cells = pc.replace_substring(cells, ",", "." if self.decimal == "," else "")
        is_plain = self.decimal or b"." not in text
        try:
            if is_plain and pc.min(lengths := pc.binary_length(cells)).as_py():
                return _sum_of(cells.cast(pa.float64()))
            if is_plain:
                return _sum_of(pc.if_else(lengths.cast(pa.bool_()), cells, None).cast(pa.float64()))
        except (pa.ArrowInvalid, OverflowError):
            pass
        cells = pc.utf8_trim(cells, _SYMBOLS + WHITE_SPACE)
        plain = matches(cells, _PLAIN if is_plain else "-?[0-9]{1,30}")
        others = pc.if_else(plain, None, cells).dictionary_encode()
        amounts = (read_amount(c, self.decimal and ".") for c in others.dictionary.to_pylist())
        read = pa.array([each and each.value for each in amounts], pa.float64())
        values = pc.if_else(plain, cells, None).cast(pa.float64())
        return _sum_of(pc.coalesce(values, read.take(others.indices)))


def _sum_of(values: pa.Array) -> ColumnSum:
    total = pc.sum(values, min_count=0).as_py()
    if not math.isfinite(total):  # Arrow reads words such as NaN as numbers.
        raise OverflowError
    least, most = (each or 0.0 for each in pc.min_max(values).as_py().values())
    lacking = values.is_null() if values.null_count else None
    return ColumnSum(total, len(values) - values.null_count, least, max(-least, most), lacking)


def figure_columns(rows: Sequence[Sequence[str]], width: int) -> list[FigureColumn]:
    """Return the columns to add up. Those with decimals are preferred, and then the last ones."""
    rows = rows[:_ROWS_LEARNT_FROM]
    found = []
    for at in range(width):
        cells = [row[at] for row in rows if at < len(row) and any(map(str.isdigit, row[at][:9]))]
        words = sum(at < len(row) and row[at][:4].isalpha() and len(row[at]) > 3 for row in rows)
        amounts = [amount for cell in cells if (amount := read_amount(cell))]
        if len(amounts) > len(cells) * _FIGURES_SHARE and len(amounts) >= words:
            marks = Counter(amount.mark for amount in amounts if amount.mark)
            decimal = max(marks, key=marks.__getitem__, default="")
            found.append(FigureColumn(at, decimal, max(each.decimals for each in amounts)))
    return sorted(sorted(found, key=lambda each: (each.decimals > 0, each.at))[-_MOST_COLUMNS:])
