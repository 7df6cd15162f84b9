"""What a folder's other files say about one column of the file that is being read."""

from typing import NamedTuple

from lakedock.types.base import STRING, DataType, Spelling


class Precedent(NamedTuple):
    type: DataType | None = None  # The column's inferred type in the folder, if it has one yet.
    fits_double: bool = True  # Whether all its whole numbers could become doubles.
    spellings: frozenset[Spelling] = frozenset()  # For a file that leaves its spelling open.

    @property
    def held(self) -> DataType | None:
        """The type that the column keeps, whatever strays a file has."""
        return None if self.type == STRING else self.type
