"""Checks a block of rows in Arrow for anything that must be judged record by record."""

from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow.compute as pc

from lakedock.readers.grid.figures import ColumnSum
from lakedock.readers.grid.layout import LABEL_COLUMNS, Layout
from lakedock.readers.grid.notes import PAGE_NUMBER
from lakedock.readers.grid.record_tags import HEADER_TAG, TRAILER_TAG
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.total_words import ANY_TOTAL_WORD
from lakedock.readers.rows import Block

_BETWEEN = "\x1f"
_CELL, _BLANKS = r"[^\x1f]*", r"[\x1f\s]*"
_MARKED = rf"(?:[:*†‡#=(\[]|--|__|~~|─|[^\x1f ] [^\x1f ]+ [^\x1f ]){_CELL}"
_LABELLED = rf"(?i){ANY_TOTAL_WORD}|^(?:{TRAILER_TAG}|{HEADER_TAG}|[bf]?[ht])\x1f"


def odd_rows(
    block: Block, layout: Layout, sums: Sequence[ColumnSum], *, any_blank: bool
) -> Block | None:
    """Return the rows with no figures, or with `any_blank` all that lack a usual value, if any."""
    lacking = {column.at: each.lacking for column, each in zip(layout.figures, sums, strict=True)}
    if not any_blank and not lacking.keys().isdisjoint(layout.usual):
        if any(mask is None for mask in lacking.values()):
            return None
        return block.where(reduce(pc.and_, lacking.values()))
    masks = [lacking[at] for at in layout.usual if lacking.get(at) is not None]
    for at in {*layout.usual} - lacking.keys():
        if not pc.min(lengths := pc.binary_length(block.columns[at])).as_py():
            masks.append(pc.equal(lengths, 0))
    return block.where(reduce(pc.or_, masks)) if masks else None


def screen(odd: Block, layout: Layout) -> tuple[bool, Iterator[Record]]:
    """Say if an odd row is labelled like a total or a trailer, and give those that may be notes."""
    text = pc.binary_join_element_wise(*odd.columns[:LABEL_COLUMNS], _BETWEEN)
    lone = _CELL if layout.has_sections else _CELL + _MARKED
    notes = [f"^{_BLANKS}{lone}{_BLANKS}$", r"^[^\x1f]*:\x1f", r"^[-=_*~\x1f\s]+$", PAGE_NUMBER]
    if layout.first_column in layout.typed or layout.first_column not in layout.usual:
        notes.append(rf"^{_BLANKS}\pL{_CELL}{_BLANKS}$")
    found = pc.match_substring_regex(text, "|".join([_LABELLED, *notes]))
    if not found.true_count:
        return False, iter(())
    is_labelled = pc.match_substring_regex(text.filter(found), _LABELLED).true_count > 0
    return is_labelled, records_of(odd.where(found))


def records_of(block: Block) -> Iterator[Record]:
    cells = zip(*(column.to_pylist() for column in block.columns), strict=True)
    yield from map(Record, block.numbers.to_pylist(), cells)
