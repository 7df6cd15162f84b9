"""Choosing among the spellings that fit a column equally well. A value never changes on a guess.

The settings decide first, then the file's other columns, then the folder's earlier files.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lakedock.types.base import Spelling
from lakedock.types.currency import WITH_DECIMAL_POINT
from lakedock.types.date import DateSpelling
from lakedock.types.double import DOUBLE
from lakedock.types.evidence import Trait
from lakedock.types.number import PLAIN, NumberSpelling
from lakedock.types.precedent import Precedent
from lakedock.types.scan import ColumnScan
from lakedock.types.settings import Setting, TypeSettings


class Choice(NamedTuple):
    spelling: Spelling
    needs: Setting | None = None  # The setting that must decide, if the spelling is only a guess.
    contradicts: bool = False  # That setting is given, and the values do not agree with it.
    follows_folder: bool = False


class Chooser:
    """`columns` has, for each column of the file, the spellings that fit it best."""

    def __init__(
        self, columns: Iterable[Sequence[Spelling]], settings: TypeSettings, semicolons: bool
    ) -> None:
        self._settings = settings
        # The spellings of the columns that can be read in one way only.
        self._sure = {best[0] for best in columns if best and len(set(map(_habit, best))) == 1}
        has_dotted_dates = any(getattr(each, "separators", "") == "." for each in self._sure)
        # Both are usual only where a dot sets thousands apart.
        self._looks_continental = semicolons or has_dotted_dates

    def choose(self, best: Sequence[Spelling], scan: ColumnScan, precedent: Precedent) -> Choice:
        if dates := [each for each in best if isinstance(each, DateSpelling)]:
            return self._choose_order(dates, precedent)
        if numbers := [each for each in best if isinstance(each, NumberSpelling)]:
            return self._choose_mark(numbers, scan, precedent)
        return Choice(best[0])

    def _choose_order(self, best: list[DateSpelling], precedent: Precedent) -> Choice:
        if not best[0].needs_order:
            return Choice(best[0])
        by_order = {str(each.order): each for each in reversed(best) if each.needs_order}
        if order := self._settings.date_order:
            if order in by_order:
                return Choice(by_order[order])
            return Choice(best[0], "date_order", contradicts=True)
        if len(by_order) == 1:
            return Choice(best[0])
        of_file = _orders(self._sure)
        if len(orders := of_file or _orders(precedent.spellings)) == 1:
            return Choice(by_order[orders.pop()], follows_folder=not of_file)
        return Choice(best[0], "date_order")

    def _choose_mark(
        self, best: list[NumberSpelling], scan: ColumnScan, precedent: Precedent
    ) -> Choice:
        first = best[0]
        by_mark = {str(each.decimal): each for each in reversed(best)}
        # Such as 1,234 or 1.234, whose mark could be a decimal mark or set thousands apart.
        is_ambiguous = Trait.ONE_GROUP in scan.evidence.traits and len(by_mark) > 1
        is_ambiguous &= any(each.groups_by_dot_or_comma for each in by_mark.values())
        if mark := self._settings.decimal:
            # Programs write plain numbers wherever they run.
            if first.decimal == "." and not (first.group_marks or is_ambiguous):
                return Choice(first)
            if mark in by_mark:
                return Choice(by_mark[mark])
            return Choice(first, "decimal", contradicts=True)
        if not is_ambiguous:
            return Choice(by_mark.get(".", first))

        has_dots = not by_mark["."].groups_by_dot_or_comma
        of_file = _marks(self._sure, has_dots)
        if len(of_file) == 1:
            return Choice(by_mark[of_file.pop()])
        if not has_dots and first.unit in WITH_DECIMAL_POINT:
            return Choice(by_mark["."])
        # Decimals are printed either all to one length or with no final zero, so 850 beside 1.200
        # is neither.
        has_whole = scan.inferred[DOUBLE][by_mark["."]].bare > 0
        looks_grouped = has_whole and Trait.ZERO_IN_THIRD_PLACE in scan.evidence.traits
        if has_dots and not of_file and looks_grouped and self._looks_continental:
            return Choice(by_mark[","])
        of_folder = _marks(precedent.spellings, has_dots)
        if not of_file and len(of_folder) == 1:
            chosen = by_mark[of_folder.pop()]
            return Choice(chosen, follows_folder=chosen != PLAIN or has_whole)
        if has_dots and not (of_file or of_folder or has_whole or self._looks_continental):
            return Choice(by_mark["."])
        return Choice(first, "decimal")


def _habit(spelling: Spelling) -> str:
    return str(getattr(spelling, "order", None) or getattr(spelling, "decimal", ""))


def _orders(spellings: Iterable[Spelling]) -> set[str]:
    return {s.order for s in spellings if isinstance(s, DateSpelling) and s.needs_order}


def _marks(spellings: Iterable[Spelling], of_dots: bool) -> set[str]:
    """The decimal marks in use. Plain numbers show what a dot means, but not what a comma does."""
    numbers = {each for each in spellings if isinstance(each, NumberSpelling)}
    return {each.decimal for each in numbers} if of_dots or numbers != {PLAIN} else set()
