"""What a column's values show besides which types they fit: signs, units and marks of codes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import Spelling, matches
from lakedock.types.currency import could_be_a_word, currency_of
from lakedock.types.distinct import DistinctValues
from lakedock.types.number import PERCENT, SPACES, NumberSpelling
from lakedock.types.rewrites import FROM_FULL_WIDTH, rewrite_array

_MINUS = "-\u2212\u2013\u2014"
_MARKS = f"{_MINUS}+()'\u2019.,{SPACES}"
_UNIT = rf"[^{_MARKS}0-9]{{1,3}}\.?"
# Anything that could be a number with signs and a unit around it.
_FIGURE = f"[{_MARKS}]*(?P<before>{_UNIT})?[{_MARKS}0-9]+(?P<after>{_UNIT})?[-)]?"
_MOST_UNITS = 2  # Enough to tell one currency from several.
_RUINED_ID = r"[1-9](?:[.,][0-9]{1,5})?E\+(?:1[1-9]|2[0-9])"
_OUTLINE_NUMBER = r"[0-9]{1,4}(?:\.[1-9][0-9]{0,2})?"
_MOST_OUTLINE_NUMBERS = 20_000


class Trait(Enum):
    """Something that at least one value has. Each is a pattern, and bytes that any match needs."""

    LEADING_ZERO = r"^0[0-9]+$", b"0"
    AMOUNT = r"[0-9][.,][0-9]{2}|[0-9][' \xa0\x{2019}\x{202f}][0-9]{3}", b".,' \xa0\xe2"
    ONE_GROUP = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$", b".,"
    ZERO_IN_THIRD_PLACE = r"\.[0-9]{2}0", b"."
    BRACKETS = r"\(.*[0-9].*\)", b"("
    MINUS = r"^[-\x{2212}][0-9]", b"-\xe2"
    OTHER_NEGATIVE = r"[0-9][^0-9]*-[^0-9]*$|\x{2212}|^'[-+(]", b"-'\xe2"
    PLUS = r"^[^0-9]*\+.*[0-9]", b"+"
    PLUS_AMOUNT = r"^[^0-9]*\+.*[.,][0-9]{1,3}[^0-9]*$", b"+"
    LONE_DASH = r"^[-\x{2013}\x{2014}]+$", b"-\xe2"


class Evidence:
    def __init__(self, wanted: Iterable[Trait]) -> None:
        self.wanted = set(wanted)  # Looking for a trait costs a pass, so drop those that are moot.
        self.traits: set[Trait] = set()
        self.units: dict[str, None] = {}  # In the order in which they were first seen.
        self.full_width = False
        self.figures = 0  # Values that could be a number with signs and a unit around it.
        self.digit_lengths: set[int] | None = set()  # None once a value is not all digits.
        self.ruined_ids = False  # Some value is a long id that a spreadsheet rounded.
        self.only_ids = True  # Every number is such a value, or a whole number.
        self.only_signed = True  # Every number is zero or has a sign.
        self.only_labels = (
            True  # Every number is a year, or like the footnote (1) or the prefix 12-.
        )
        self.outline_numbers: set[str] | None = set()  # None once a value is not like 4.10.

    def add(self, batch: DistinctValues) -> None:
        if self.digit_lengths is not None:
            self.digit_lengths = batch.digit_lengths and self.digit_lengths | batch.digit_lengths
        values, data = batch.values, batch.data
        if not data.isascii() and pc.match_substring_regex(values, "[\uff10-\uff19]").true_count:
            self.full_width, values = True, rewrite_array(values, FROM_FULL_WIDTH)
            data = values.buffers()[2].to_pybytes()
        if not data.translate(None, b"0123456789.,"):
            self.figures += len(batch.rows)
        else:
            is_figure = matches(values, f"{_FIGURE}|[-+.,0-9]+[Ee][-+0-9]+")
            self.figures += len(batch.rows_where(is_figure))
            values = values.filter(is_figure)
            if not len(values):
                return
            self._add_units(values)
        for trait in self.wanted - self.traits:
            pattern, needed = trait.value
            is_possible = any(byte in data for byte in needed)
            if is_possible and pc.match_substring_regex(values, pattern).true_count:
                self.traits.add(trait)
        self.ruined_ids |= b"E+" in data and matches(values, _RUINED_ID).true_count > 0
        self.only_ids = self.only_ids and _all(values, f"{_RUINED_ID}|[^.,E]*")
        self.only_signed = self.only_signed and _all(values, f"[{_MINUS}+].*|0")
        self.only_labels = self.only_labels and _all(
            values, r"\([0-9]+\)|[0-9]+-|(?:19|20)[0-9]{2}"
        )
        if self.outline_numbers is not None and not batch.digit_lengths:
            is_few = len(self.outline_numbers) + len(values) < _MOST_OUTLINE_NUMBERS
            if is_few and _all(values, _OUTLINE_NUMBER):
                self.outline_numbers.update(values.to_pylist())
            else:
                self.outline_numbers = None

    def _add_units(self, figures: pa.Array) -> None:
        for texts in pc.extract_regex(figures, f"^{_FIGURE}$").drop_null().flatten():
            for text in texts.unique().to_pylist():
                if unit := text if text == PERCENT else currency_of(text):
                    self.units[unit] = None

    def variants(self, spelling: Spelling) -> Iterator[Spelling]:
        """The spellings that add to this one something that the values have shown."""
        if self.full_width:
            yield replace(spelling, full_width=True)
        if not isinstance(spelling, NumberSpelling):
            return
        changes: list[dict[str, Any]] = []
        if self.traits & {Trait.BRACKETS, Trait.OTHER_NEGATIVE}:
            changes.append({})
        if Trait.PLUS in self.traits:
            changes.append({"plus": True})
        if Trait.LONE_DASH in self.traits:
            changes.append({"dash": True})
        if not spelling.unit:
            changes += [{"unit": unit} for unit in list(self.units)[:_MOST_UNITS]]
        yield from (replace(spelling, signs=True, **change) for change in changes)

    def supports(self, spelling: NumberSpelling, is_numbers: bool, has_amounts: bool) -> bool:
        """Whether the column looks enough like amounts for this spelling to be no guess.

        The folder or its contract may say that the column `is_numbers`, and that it `has_amounts`.
        """
        if has_amounts:
            return True
        if spelling.unit:
            return is_numbers or Trait.AMOUNT in self.traits or not could_be_a_word(spelling.unit)
        has_both_signs = self.only_signed and Trait.MINUS in self.traits
        return not (
            (spelling.plus and not (Trait.PLUS_AMOUNT in self.traits or has_both_signs))
            or (spelling.dash and Trait.BRACKETS not in self.traits)
            or (spelling.signs and self.only_labels and not is_numbers)
        )

    def has_outline_numbers(self, is_named_as_codes: bool) -> bool:
        """Whether 4.10 is the tenth item of section 4, and not a longer way to write 4.1."""
        items = {tuple(text.split(".")) for text in self.outline_numbers or () if "." in text}
        tens = [(section, item) for section, item in items if item.endswith("0")]
        if is_named_as_codes:
            return bool(tens)
        # In a list that counts past nine, the tenth item stands beside items of one digit.
        has_one_digit = any(len(item) == 1 for _, item in items)
        return has_one_digit and any(
            item == "10" and not items.isdisjoint((section, other) for other in ("1", "9", "11"))
            for section, item in tens
        )


def _all(values: pa.Array, pattern: str) -> bool:
    return not matches(values, pattern).false_count
