"""Rows of cells as a text file or a sheet holds them, before the table is found among them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from lakedock.types.blanks import WHITE_SPACE


class Record(NamedTuple):
    number: int  # The row that a spreadsheet would show.
    cells: Sequence[str]
    text: str | None = None  # The raw text, if the file is a text file.
    quote_error: str | None = None  # If this is set, `cells` is only a rough guess.

    def filled(self) -> list[int]:
        """Return the positions of the cells that are not blank."""
        return [at for at, cell in enumerate(self.cells) if cell and cell.strip(WHITE_SPACE)]

    def label(self) -> str:
        """Return the start of the first cell that is not blank."""
        return next(filter(None, (cell.strip(WHITE_SPACE) for cell in self.cells)), "")[:200]

    def is_blank(self) -> bool:
        return not self.quote_error and not "".join(self.cells).strip(WHITE_SPACE)

    def is_prose(self) -> bool:
        """Whether the cells could be one sentence that was split at its own commas."""
        rest = [self.cells[at] for at in self.filled()[1:]]
        return bool(rest) and all(cell.startswith(" ") for cell in rest)

    def source_input(self) -> str:
        if self.text is not None:
            return self.text
        line = io.StringIO()
        csv.writer(line).writerow(self.cells)
        return line.getvalue().removesuffix("\r\n")


class RecordBlock(NamedTuple):
    """Consecutive well-formed records of one width, already in Arrow."""

    first: int
    columns: Sequence[pa.Array]
    # This parses the same text again, one record at a time.
    records: Callable[[], Iterable["Record | RecordBlock"]]


def one_by_one(items: Iterable[Record | RecordBlock]) -> Iterator[Record]:
    for item in items:
        if isinstance(item, Record):
            yield item
        else:
            yield from one_by_one(item.records())
