"""Where a table stands among a file's rows, and what the file says of its own size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lakedock.readers.grid.records import Record
from lakedock.types.profile import Agreement


class Control(NamedTuple):
    """A count or a sum that a row states, beside what was read."""

    row: int
    column: int | None  # The position of the column that is summed, or None for a count of rows.
    stated: str
    read: str
    agreement: Agreement
    binds: bool = False  # It is a trailer's count, so a file that differs is incomplete.


@dataclass
class Outline:
    above: Sequence[Record] = ()  # The first titles and export details.
    header: Sequence[Record] = ()
    has_header: bool = True
    controls: Sequence[Control] = ()  # These are known once all rows have been read.
