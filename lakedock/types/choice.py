"""Choosing among the spellings that fit a column equally well. A value never changes on a guess.

The settings decide first, then the file's other columns, then the folder's earlier files.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lakedock.types.base import Spelling
from lakedock.types.currency import WITH_DECIMAL_POINT
from lakedock.types.date import DATE, DateSpelling
from lakedock.types.double import DOUBLE
from lakedock.types.evidence import Trait
from lakedock.types.number import PERCENT, PLAIN, NumberSpelling
from lakedock.types.precedent import Precedent
from lakedock.types.scan import ColumnScan
from lakedock.types.settings import Setting, TypeSettings

# If no more than one value in so many rules a reading out, that value may well be a typo.
_TYPO_ODDS = 50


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
        self._unambiguous = {
            best[0] for best in columns if best and len(set(map(_order_or_mark, best))) == 1
        }
        has_dotted_dates = any(getattr(each, "separators", "") == "." for each in self._unambiguous)
        # Both are usual only where a dot sets thousands apart.
        self._looks_continental = semicolons or has_dotted_dates

    def choose(self, best: Sequence[Spelling], scan: ColumnScan, precedent: Precedent) -> Choice:
        if dates := [each for each in best if isinstance(each, DateSpelling)]:
            return self._choose_order(dates, scan, precedent)
        if numbers := [each for each in best if isinstance(each, NumberSpelling)]:
            by_mark = {str(each.decimal): each for each in reversed(numbers)}
            # Such as 1,234 or 1.234, whose mark could be a decimal mark or set thousands apart.
            is_open = Trait.ONE_GROUP in scan.evidence.traits and len(by_mark) > 1
            if is_open and any(each.groups_by_dot_or_comma for each in by_mark.values()):
                return self._choose_mark(by_mark, scan, precedent)
            preferred = by_mark.get(self._settings.decimal or ".", numbers[0])
            return self._check_mark(preferred, scan, precedent)
        return Choice(best[0])

    def _choose_order(
        self, best: list[DateSpelling], scan: ColumnScan, precedent: Precedent
    ) -> Choice:
        first, of_folder = best[0], _orders(precedent.spellings)
        if not first.needs_order:
            return Choice(first)
        by_order = {str(each.order): each for each in reversed(best) if each.needs_order}
        if order := self._settings.date_order:
            if order in by_order:
                return Choice(by_order[order])
            return Choice(first, "date_order", contradicts=True)
        if len(by_order) == 1:
            fits = scan.declared_fits or scan.inferred[DATE]
            other = fits.get(replace(first, order="mdy" if first.order == "dmy" else "dmy"))
            decisive = fits[first].spelt - (other.spelt if other else 0)
            is_new_order = bool(of_folder) and first.order not in of_folder
            may_be_typos = is_new_order and decisive * _TYPO_ODDS <= scan.count
            return Choice(first, "date_order" if may_be_typos else None)
        of_file = _orders(self._unambiguous)
        if len(orders := of_file or of_folder) == 1:
            return Choice(by_order[orders.pop()], follows_folder=not of_file)
        return Choice(first, "date_order")

    def _check_mark(self, best: NumberSpelling, scan: ColumnScan, precedent: Precedent) -> Choice:
        """One spelling fits best. Take it, unless the settings differ or a typo could be why."""
        setting = self._settings.decimal
        if grouped := _grouped_but_for_typos(best, scan):
            if setting:
                return Choice(best if setting == best.decimal else grouped)
            implied = {"."} if best.unit in WITH_DECIMAL_POINT else _marks(precedent.spellings)
            if precedent.spellings_are_own:
                implied = _marks(precedent.spellings)
            if implied != {best.decimal} and (implied or best != PLAIN):
                return Choice(best, "decimal")
        # Programs write plain numbers wherever they run.
        is_plain = best.decimal == "." and not best.group_marks
        if setting in (None, best.decimal) or is_plain:
            return Choice(best)
        return Choice(best, "decimal", contradicts=True)

    def _choose_mark(
        self, by_mark: dict[str, NumberSpelling], scan: ColumnScan, precedent: Precedent
    ) -> Choice:
        if self._settings.decimal:
            return Choice(by_mark[self._settings.decimal])
        point = by_mark["."]
        is_about_commas = point.groups_by_dot_or_comma
        is_money = point.unit not in ("", PERCENT)
        # Plain numbers show what a bare dot means, but not a comma, or a dot in formatted money.
        ignored = {PLAIN} if is_about_commas or is_money else set()
        of_file = _marks(self._unambiguous) if self._unambiguous_numbers - ignored else set()
        of_folder = _marks(precedent.spellings) if precedent.spellings - ignored else set()
        # Decimals are printed either all to one length or with no final zero, so 850 beside 1.200
        # is neither.
        has_whole = scan.inferred[DOUBLE][point].bare > 0
        looks_grouped = has_whole and Trait.ZERO_IN_THIRD_PLACE in scan.evidence.traits

        if is_about_commas and point.unit in WITH_DECIMAL_POINT:
            of_file = {"."}
        elif not (is_about_commas or of_file) and looks_grouped and self._looks_continental:
            if not precedent.spellings_are_own and "." in of_folder:
                return Choice(point, "decimal")
            of_file = {","}
        if precedent.spellings_are_own and of_file != of_folder and len(of_folder) == 1:
            of_file = set()  # A file that is read again keeps its values.
        if len(of_file) == 1:
            return Choice(by_mark[of_file.pop()])
        if not of_file and len(of_folder) == 1:
            chosen = by_mark[of_folder.pop()]
            return Choice(chosen, follows_folder=chosen != PLAIN or has_whole)
        may_group = is_about_commas or (is_money and point.unit not in WITH_DECIMAL_POINT)
        has_doubt = may_group or of_file or of_folder or has_whole or self._looks_continental
        return Choice(point, "decimal" if has_doubt else None)

    @property
    def _unambiguous_numbers(self) -> set[Spelling]:
        return {each for each in self._unambiguous if isinstance(each, NumberSpelling)}


def _grouped_but_for_typos(best: NumberSpelling, scan: ColumnScan) -> NumberSpelling | None:
    """The reading of this decimal mark as a group mark, if only a rare value rules that out.

    Otherwise one 12,50 among many 1,250 would divide them all by a thousand.
    """
    grouped = replace(best, decimal="," if best.decimal == "." else ".", group_marks=best.decimal)
    fits = scan.inferred[DOUBLE]
    if best.group_marks or grouped not in fits or not fits[grouped].is_open:
        return None
    if best.unit == PERCENT and Trait.ONE_GROUP not in scan.evidence.traits:
        return None  # A whole percentage is a fraction, so it would be counted as ambiguous.
    decisive = fits[best].spelt - fits[grouped].spelt
    ambiguous = fits[best].spelt - fits[best].bare - decisive
    return grouped if ambiguous > 1 and 0 < decisive <= max(ambiguous // _TYPO_ODDS, 1) else None


def _order_or_mark(spelling: Spelling) -> str:
    return str(getattr(spelling, "order", None) or getattr(spelling, "decimal", ""))


def _orders(spellings: Iterable[Spelling]) -> set[str]:
    return {s.order for s in spellings if isinstance(s, DateSpelling) and s.needs_order}


def _marks(spellings: Iterable[Spelling]) -> set[str]:
    return {each.decimal for each in spellings if isinstance(each, NumberSpelling)}
