"""Choosing the spelling of a column whose type is declared.

One stray value makes an inferred column text, but costs a declared column only that row. So the
spelling that most values have is taken as the file's.
"""

from collections.abc import Iterable

from lakedock.types.base import Setting, Spelling, TypeSettings
from lakedock.types.date import DateSpelling
from lakedock.types.integer import BIGINT
from lakedock.types.number import NumberSpelling
from lakedock.types.profile import ColumnProfile, DeclaredProfile
from lakedock.types.scan import ColumnScan

# A spelling, and the setting that must decide if that spelling is only a guess.
Choice = tuple[Spelling, Setting | None]


def habits_of(columns: Iterable[tuple[ColumnScan, ColumnProfile]]) -> set[str]:
    """The date orders and decimal marks that the file's unambiguous columns show."""
    habits: set[str] = set()
    for scan, inferred in columns:
        if scan.declared:
            # Dotted dates are always day first, so they say nothing of the others.
            leaders = [each for each in _leaders(scan) if getattr(each, "separators", "") != "."]
            found = set(map(_habit, leaders))
            habits |= found if len(found) == 1 else set()
        elif inferred.type != BIGINT:
            habits.add(_habit(inferred.spelling))
    return habits


def profile_declared(
    scan: ColumnScan, inferred: ColumnProfile, settings: TypeSettings, habits: set[str]
) -> DeclaredProfile:
    leaders = _leaders(scan)
    choice: Choice = leaders[0], None
    if len(leaders) < len(scan.declared_fits):
        dates = [each for each in leaders if isinstance(each, DateSpelling)]
        numbers = [each for each in leaders if isinstance(each, NumberSpelling)]
        if dates:
            choice = _choose_order(dates, inferred.spelling, habits)
        else:
            choice = _choose_mark(scan, numbers, inferred.spelling, settings, habits)
    fit = scan.declared_fits[choice[0]]
    return DeclaredProfile(
        spelling=choice[0],
        needs_setting=choice[1],
        all_fit=fit.fitting == scan.count,
        none_fit=not fit.fitting,
        outgrown_at=fit.outgrown_at,
        fits_double=fit.fits_double,
    )


def _leaders(scan: ColumnScan) -> list[Spelling]:
    """The spellings that the most values have, the plainest first."""
    most = max(fit.spelt for fit in scan.declared_fits.values())
    return [spelling for spelling, fit in scan.declared_fits.items() if fit.spelt == most]


def _habit(spelling: Spelling) -> str:
    if isinstance(spelling, DateSpelling) and not spelling.month_names:
        return spelling.order
    return spelling.decimal if isinstance(spelling, NumberSpelling) else ""


def _choose_order(leaders: list[DateSpelling], inferred: Spelling, habits: set[str]) -> Choice:
    first = leaders[0]
    by_order = {_habit(each): each for each in leaders if each.separators == first.separators}
    if _habit(first) != "dmy" or "mdy" not in by_order:
        return first, None
    orders = {_habit(inferred)} if isinstance(inferred, DateSpelling) else habits & {"dmy", "mdy"}
    return (by_order[orders.pop()], None) if len(orders) == 1 else (first, "date_order")


def _choose_mark(
    scan: ColumnScan,
    leaders: list[NumberSpelling],
    inferred: Spelling,
    settings: TypeSettings,
    habits: set[str],
) -> Choice:
    mark = settings.decimal
    if isinstance(inferred, NumberSpelling):
        mark = inferred.decimal
    elif mark is None and habits & {".", ","} == {","}:
        mark = ","
    by_mark = {each.decimal: each for each in reversed(leaders)}
    if mark and mark in by_mark:
        return by_mark[mark], None
    # 1.234 is a plain number unless the file says otherwise, but 1,234 could be either.
    is_ambiguous = len(by_mark) > 1 and scan.has_ambiguous_comma
    return by_mark.get(".", leaders[0]), "decimal" if is_ambiguous else None
