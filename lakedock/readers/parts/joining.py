"""Reads several parts, one after another, as one table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.errors import FileError
from lakedock.names import column_keys
from lakedock.notices import Code, listed
from lakedock.readers import limits
from lakedock.readers.columns import FileColumn
from lakedock.readers.grid.outline import Outline
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.parts.choice import Opener, OpenPart, Shape, in_part
from lakedock.readers.rows import Block, Extract, Row
from lakedock.types.parts import PART_ROWS, part_name


def joined(entries: Sequence[Entry], shapes: Mapping[Entry, Shape], open: Opener) -> OpenPart:
    """The table has every column of any part. Each row's number starts with its part's."""
    columns: dict[str, FileColumn] = {}
    for entry in entries:
        own = shapes[entry].columns
        keys = column_keys(column.name for column in own)
        for column in own:
            columns.setdefault(keys[column.name], column)
    limits.check_columns(len(columns))
    has_header = shapes[entries[0]].has_header
    headers = [column.header if has_header else "" for column in columns.values()]
    extract = Extract(headers, (), outline=Outline(has_header=has_header))
    extract.semicolons = all(shapes[entry].semicolons for entry in entries)
    extract.errors_are_damage = any(entry.format != "ledger" for entry in entries)
    extract.rows = _rows(extract, [*columns], entries, open)
    return OpenPart(extract, [*columns.values()], has_header)


def _rows(
    whole: Extract, keys: Sequence[str], entries: Sequence[Entry], open: Opener
) -> Iterator[Row | Block]:
    told: dict[tuple[Code, str], list[str]] = defaultdict(list)
    stored: list[set[int]] = []
    for entry in entries:
        offset = entry.number * PART_ROWS
        try:
            with open(entry) as part:
                places = [*map(part.keys.get, keys)]
                yield from _moved(part.extract, places, offset)
        except FileError as error:
            raise in_part(entry, error) from None
        _add_outline(whole, part.extract, places, offset)
        stored.append({at for at, own in enumerate(places) if own in part.extract.stored_values})
        for notice in part.extract.notices:
            told[notice.code, notice.text].append(part_name(entry.member, entry.sheet))
    # Text in one part may be spelt in another way than the numbers that a workbook stores.
    is_one_format = len({entry.format for entry in entries}) == 1
    whole.stored_values = set.union(*stored) if is_one_format else set.intersection(*stored)
    for (code, text), names in told.items():
        whole.notices.add(code, text if len(names) == len(entries) else f"{listed(names)}: {text}")


def _moved(part: Extract, places: Sequence[int | None], offset: int) -> Iterator[Row | Block]:
    is_in_order = places == [*range(len(part.headers))]
    for item in part.rows:
        if isinstance(item, Block):
            limits.check_part_rows(item.numbers[-1].as_py() if len(item.numbers) else 0)
            blank = pa.repeat("", len(item.numbers))
            columns = [blank if at is None else item.columns[at] for at in places]
            yield Block(pc.add(item.numbers, offset), columns)
            continue
        limits.check_part_rows(item.number)
        cells = item.cells
        if cells is not None and not is_in_order:
            cells = ["" if at is None else cells[at] for at in places]
        yield Row(item.number + offset, cells, item.error, item.source_input)


def _add_outline(whole: Extract, part: Extract, places: list[int | None], offset: int) -> None:
    if whole.outline and part.outline:
        whole.outline.above = [*whole.outline.above, *part.outline.above]
        whole.outline.controls = [
            *whole.outline.controls,
            *(
                each._replace(
                    row=each.row + offset,
                    column=None if each.column is None else places.index(each.column),
                )
                for each in part.outline.controls
            ),
        ]
