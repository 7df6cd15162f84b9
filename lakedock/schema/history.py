"""What the files that a folder already holds say about how to read another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from lakedock.contracts import Contract
from lakedock.names import column_keys
from lakedock.readers import FileColumn, KnownColumns
from lakedock.schema.files import FolderFile
from lakedock.schema.widening import inferred_type
from lakedock.types import (
    DOUBLE,
    STRING,
    DateSpelling,
    FileProfile,
    NumberSpelling,
    Precedent,
    Spelling,
)


@dataclass(frozen=True)
class History:
    """The profiles of a folder's loaded files, as seen from the file that is being read."""

    earlier: Sequence[FileProfile] = ()
    own: Sequence[FileProfile] = ()  # Its own last profile, if it is being read again.
    later: Sequence[FileProfile] = ()
    one_table: bool = False  # See `KnownColumns`.

    @classmethod
    def of(cls, files: Sequence[FolderFile], seq: int, one_table: bool = False) -> Self:
        return cls(
            [file.profile for file in files if file.seq < seq],
            [file.profile for file in files if file.seq == seq],
            [file.profile for file in files if file.seq > seq],
            one_table,
        )

    def precedents(self, names: Iterable[str]) -> dict[str, Precedent]:
        keys = column_keys(names)
        # A file that is read again keeps its spelling, whichever files have come or gone.
        own = {key: _decisive_spellings(self.own, key) for key in keys.values()}
        spellings = {key: own[key] or _decisive_spellings(self.earlier, key) for key in own}
        of_dates = {s for each in spellings.values() for s in each if isinstance(s, DateSpelling)}
        return {
            name: self._types(key)._replace(
                spellings=frozenset(spellings[key] or of_dates), spellings_are_own=bool(own[key])
            )
            for name, key in keys.items()
        }

    def _types(self, key: str) -> Precedent:
        others = [file for file in (*self.earlier, *self.later) if key in file.by_key]
        own = inferred_type(key, self.own)
        # Later files did not bind a loaded file when it came, and a rebuild has yet to read them.
        held = inferred_type(key, self.earlier if own else others)
        is_own_only = held in (None, STRING)
        if own:
            held = own if is_own_only else inferred_type(key, [*others, *self.own])
            # A code in a later file makes the column text, but removing that file narrows it.
            held = own if held == STRING else held
        spellings = [spelling_in(file, key) for file in (*others, *self.own) if key in file.by_key]
        return Precedent(
            held=None if held == STRING else held,
            held_by_own=is_own_only,
            is_text=inferred_type(key, others) == STRING,
            fits_double=all(file.by_key[key].fits_double for file in others),
            has_amounts=any(getattr(each, "signs", False) for each in spellings),
        )

    def known_columns(self, contract: Contract | None) -> KnownColumns:
        parts = (part for own in self.own for part in own.parts)
        loaded = frozenset(part.number for part in parts if not part.left_out)
        return self._by_position(contract)._replace(loaded_parts=loaded, one_table=self.one_table)

    def _by_position(self, contract: Contract | None) -> KnownColumns:
        """The columns for a file with no header: the folder's first file's, or its contract's."""
        if first := next(iter([*self.earlier, *self.own, *self.later]), None):
            if not any(column.header for column in first.columns):
                return KnownColumns()
            # The header that a first file had must not decide where it is found the next time.
            is_first_again = not self.earlier and any(own.has_header for own in self.own)
            columns = [FileColumn(column.name, column.header) for column in first.columns]
            return KnownColumns(columns, are_settled=not is_first_again)
        fields = (
            [field.name for field in contract.fields if not field.generated] if contract else []
        )
        is_numbered = any(name.removeprefix("column_").isdigit() for name in fields)
        return KnownColumns([] if is_numbered else [FileColumn(name, name) for name in fields])


def spelling_in(file: FileProfile, key: str) -> Spelling:
    return (file.declared.get(key) or file.by_key[key]).spelling


def _decisive_spellings(files: Sequence[FileProfile], key: str) -> set[Spelling]:
    """The spellings of this column that show a date order or a decimal mark."""
    found: set[Spelling] = set()
    for file in files:
        match spelling_in(file, key) if key in file.by_key else None:
            case DateSpelling(needs_order=True) as dates:
                found.add(dates)
            # Other formats store numbers, and so say nothing of how their sender writes them.
            case NumberSpelling() as numbers if file.format == "delimited":
                has_mark = numbers.groups_by_dot_or_comma or numbers.decimal == ","
                if has_mark or file.by_key[key].type == DOUBLE:
                    found.add(numbers)
    return found
