"""What a folder's files say about one column of the file that is being read."""

from typing import NamedTuple

from lakedock.types.base import DataType, Spelling


class Precedent(NamedTuple):
    held: DataType | None = None  # The type that the column keeps, whatever strays a file has.
    held_by_own: bool = False  # Only this file's last reading gives it that type.
    is_text: bool = False  # Other files make the folder's column text.
    fits_double: bool = True  # All of its whole numbers could become doubles.
    has_amounts: bool = False  # Some file wrote it with a currency or with other signs.
    spellings: frozenset[Spelling] = frozenset()  # For a file that leaves its spelling open.
    spellings_are_own: bool = False  # They are from this file's last reading.
