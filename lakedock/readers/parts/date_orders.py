"""A file has one order of day and month for each column, which must be right for every part."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import Code, Notice
from lakedock.types.base import Spelling
from lakedock.types.date import DateSpelling
from lakedock.types.parts import Part
from lakedock.types.precedent import Precedent
from lakedock.types.profile import FileProfile

_MONTH, _DAY = "(0?[1-9]|1[0-2])", "(1[3-9]|2[0-9]|3[01])"
_YEAR = r"([0-9]{4}|[0-9]{2})([^0-9]|$)"
_DATE = rf"^[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{_YEAR}"
_PROOFS = {"dmy": f"^{_DAY}[-/]{_MONTH}[-/]{_YEAR}", "mdy": f"^{_MONTH}[-/]{_DAY}[-/]{_YEAR}"}
_IN_WORDS = {"dmy": "day first", "mdy": "month first"}
_SAMPLE = 100


def add_orders(orders: dict[str, tuple[str, ...]], key: str, values: pa.Array) -> None:
    """Add what a batch of one column's values proves."""
    filled = values.filter(pc.not_equal(values, ""))
    if key in orders or pc.match_substring_regex(filled[:_SAMPLE], _DATE).true_count:
        dates = filled.unique()
        orders[key] = tuple(
            order
            for order, proof in _PROOFS.items()
            if order in orders.get(key, ()) or pc.match_substring_regex(dates, proof).true_count
        )


def order_failures(
    file: FileProfile, precedents: Mapping[str, Precedent], *, is_set: bool
) -> Iterator[Notice]:
    """`precedents` are by a column's name. `is_set` says that the settings give the order."""
    loaded = [part for part in file.parts if not part.left_out]
    for key, column in file.by_key.items():
        if not (order := _order_of((file.declared.get(key) or column).spelling)):
            continue
        dated = [part for part in loaded if key in part.date_orders]
        of_folder = {_order_of(each) for each in precedents[column.name].spellings} - {None}
        if contrary := [p for p in dated if p.date_orders[key] not in ((), (order,), (*_PROOFS,))]:
            text = (
                f"Column {column.name} is read {_IN_WORDS[order]}, but {contrary[0].name} has its "
                "dates the other way round. Correct them, or upload that part on its own."
            )
            yield Notice(Code.DATE_ORDER, text, column.name)
        elif not (is_set or of_folder == {order}) and (unproved := _unproved(dated, loaded)):
            text = (
                f"Column {column.name} has dates in {unproved.name} that can be read in two ways. "
                f"Other members are written {_IN_WORDS[order]}. If all are, say so in the reading "
                "setting date_order. Otherwise upload each kind on its own."
            )
            yield Notice(Code.DATE_ORDER, text, column.name)


def _unproved(dated: Sequence[Part], loaded: Sequence[Part]) -> Part | None:
    """One workbook's sheets have one author, but a zip's members may come from anywhere."""
    proved = {part.member for part in loaded if any(part.date_orders.values())}
    return next((part for part in dated if proved and part.member not in proved), None)


def _order_of(spelling: Spelling) -> str | None:
    return spelling.order if isinstance(spelling, DateSpelling) and spelling.needs_order else None
