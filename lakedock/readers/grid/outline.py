"""Where a table stands among a file's rows, and what the file says of its own size."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakedock.readers.grid.records import Record


@dataclass
class Outline:
    above: Sequence[Record] = ()  # The first titles and export details.
    header: Sequence[Record] = ()  # This is empty if the file has no header.
