"""Finding the rows of erased people in an original, by the keyed hashes of their values."""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.crypto.identifiers import IdentifierHasher
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.names import ERROR, ROW_ID, SOURCE_INPUT, column_keys
from lakedock.readers import ReadingSettings, ReadSummary, Table
from lakedock.registry.erasures import key_of
from registry_schema import Erasure

OpenTable = Callable[[ReadingSettings], AbstractContextManager[Table]]

# Outside its column, a shorter value could well be somebody else's quantity or code.
_SHORTEST_ELSEWHERE = 6
_FIELD_END = re.compile(r"[,;|\t\r\n]")
_SPLITTERS = (re.compile('"'), _FIELD_END, re.compile(r"""[\s,;:|"'<>()]"""))

_NO_READER = "Lakedock has no reader for this type of file."
_UNREADABLE = "It cannot be read to its end."
_SHEET_UNREADABLE = "One of its other sheets cannot be read."
_NO_COLUMN = "It lacks the column, and in any other the number could mean something else."
_IN_HEADER = "The value is in the row that was taken for its header."


@dataclass
class Found:
    """What one file holds of each person, by the id of their erasure."""

    rows: dict[uuid.UUID, set[int]] = field(default_factory=lambda: defaultdict(set))
    on_other_sheets: Counter[uuid.UUID] = field(default_factory=Counter)
    problems: dict[uuid.UUID, str] = field(default_factory=dict)
    summary: ReadSummary | None = None  # It is None if the file was not read to its end.

    @property
    def counts(self) -> Counter[uuid.UUID]:
        return Counter({id: len(rows) for id, rows in self.rows.items()}) + self.on_other_sheets

    @property
    def row_numbers(self) -> set[int]:
        return set().union(*self.rows.values())


class PersonSearch:
    """`known` are the keys of the folder's columns, and `numeric` of those that hold numbers."""

    def __init__(
        self, erasures: Sequence[Erasure], known: Collection[str], numeric: Collection[str]
    ) -> None:
        self.erasures = erasures
        self._hasher = IdentifierHasher(erasures[0].vendor.code)
        self._expected = [erasure for erasure in erasures if key_of(erasure) in known]
        self._numeric = numeric

    def in_file(self, open_table: OpenTable, reading: ReadingSettings, *, loaded: bool) -> Found:
        """A file that is not `loaded` and lacks the column may have it under another header."""
        found = Found()
        try:
            with open_table(reading) as table:
                present = self._with_column_in(table)
                lacking = [] if loaded else [e for e in self._expected if e not in present]
                if not (present or self._expected):
                    return found
                found.rows = self._in_table(table, present, lacking)
                found.summary = table.report()
                found.problems = {each.id: _NO_COLUMN for each in lacking if each.number_hash}
                found.problems |= dict.fromkeys(self._in_header(table, lacking), _IN_HEADER)
                sheets = table.other_sheets
        except FileError as error:
            problem = _NO_READER if isinstance(error, UnsupportedTypeError) else _UNREADABLE
            return Found(problems={erasure.id: problem for erasure in self._expected})
        for sheet in sheets:
            settings = ReadingSettings(sheet=sheet, aliases=reading.aliases)
            self._add_sheet(found, open_table, settings, [*present, *self._expected])
        return found

    def _add_sheet(
        self, found: Found, open_table: OpenTable, sheet: ReadingSettings, wanted: Sequence[Erasure]
    ) -> None:
        try:
            with open_table(sheet) as table:
                rows = self._in_table(table, self._with_column_in(table), wanted)
                found.on_other_sheets.update({id: len(each) for id, each in rows.items()})
                found.on_other_sheets.update(self._in_header(table, wanted))
        except FileError as error:
            if error.code != "empty_file":
                found.problems |= {erasure.id: _SHEET_UNREADABLE for erasure in wanted}

    def _with_column_in(self, table: Table) -> list[Erasure]:
        keys = set(column_keys(column.name for column in table.columns).values())
        return [erasure for erasure in self.erasures if key_of(erasure) in keys]

    def _in_header(self, table: Table, wanted: Sequence[Erasure]) -> set[uuid.UUID]:
        people = _by_hash(each for each in wanted if not each.number_hash)
        hashes = (each for column in table.columns for each in self._of_pieces(column.header))
        return {id for each in hashes for id in people.get(each, ())}

    def _in_table(
        self, table: Table, by_column: Sequence[Erasure], anywhere: Sequence[Erasure]
    ) -> dict[uuid.UUID, set[int]]:
        names = [column.name for column in table.columns]
        columns = {
            name: (key in self._numeric, people)
            for name, key in column_keys(names).items()
            if (people := _by_hash(each for each in by_column if key_of(each) == key))
        }
        in_any_cell = _by_hash(each for each in anywhere if not each.number_hash)
        in_notes = _by_hash(each for each in by_column if not each.number_hash)
        in_records = _by_hash(by_column) | in_any_cell
        rows: dict[uuid.UUID, set[int]] = defaultdict(set)

        def look(
            batch: pa.RecordBatch,
            name: str,
            people: dict[str, set[uuid.UUID]],
            hashes_of: Callable[[str], Iterable[str]],
        ) -> None:
            values = batch[name].unique().drop_null().to_pylist() if people else ()
            for value in values:
                for id in {id for each in hashes_of(value) for id in people.get(each, ())}:
                    rows[id].update(batch[ROW_ID].filter(pc.equal(batch[name], value)).to_pylist())

        for batch in table.batches():
            set_aside = batch.filter(batch[ERROR].is_valid())
            for name, (is_numeric, people) in columns.items():
                look(batch, name, people, self._of_either if is_numeric else self._of_text)
                # A damaged record has no cells, but may still have the value in its place.
                look(set_aside, SOURCE_INPUT, people, self._of_field(names.index(name)))
            look(set_aside, SOURCE_INPUT, in_records, self._of_pieces)
            for name in names:
                look(batch, name, in_any_cell, self._of_pieces)
                look(set_aside, name, in_notes, self._of_pieces)
        return rows

    def _of_text(self, value: str) -> list[str]:
        return [self._hasher.of_text(value)]

    def _of_either(self, value: str) -> list[str]:
        return [self._hasher.of_number(value) or self._hasher.of_text(value)]

    def _of_field(self, position: int) -> Callable[[str], list[str]]:
        def hashes(record: str) -> list[str]:
            fields = _FIELD_END.split(record)[position : position + 1]
            return [self._hasher.of_text(each.strip().strip('"')) for each in fields]

        return hashes

    def _of_pieces(self, text: str) -> Iterator[str]:
        pieces = {piece for splitter in _SPLITTERS for piece in splitter.split(text)}
        pieces |= {piece.rstrip(".") for piece in pieces}
        return (self._hasher.of_text(p) for p in pieces if len(p.strip()) >= _SHORTEST_ELSEWHERE)


def _by_hash(erasures: Iterable[Erasure]) -> dict[str, set[uuid.UUID]]:
    ids: dict[str, set[uuid.UUID]] = defaultdict(set)
    for erasure in erasures:
        for each in filter(None, (erasure.text_hash, erasure.number_hash)):
            ids[each].add(erasure.id)
    return dict(ids)
