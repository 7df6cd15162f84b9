"""Finding the rows of erased people in an original, by the keyed hashes of their values.

A row is taken only on clear evidence, since erasing cannot be undone. Anything less is reported.
"""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.crypto.identifiers import IdentifierHasher
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.intake import mentions
from lakedock.names import ERROR, ROW_ID, SOURCE_INPUT, column_keys
from lakedock.notices import Code
from lakedock.readers import NOT_DATA_PREFIX, ReadingSettings, ReadSummary, Table, only_part
from lakedock.registry.erasures import key_of
from lakedock.types import DataType, NumberType
from registry_schema import Erasure

OpenTable = Callable[[ReadingSettings], AbstractContextManager[Table]]
People = Mapping[str, set[uuid.UUID]]  # The ids of erasures, by the hash of their value.
Rows = dict[uuid.UUID, set[int]]

_NO_READER = "Lakedock has no reader for this type of file."
_UNREADABLE = "It cannot be read to its end."
_PARTLY_READ = "Only a part of it can be read."
_NO_COLUMN = "It lacks the column, and no other was found to hold the value."
_MENTIONED = "The value is in its header, or in a row that may be somebody else's."


@dataclass
class Found:
    """What one file holds of each person, by the id of their erasure."""

    rows: Rows = field(default_factory=dict)
    # In titles and on other sheets, which a copy leaves out.
    outside_table: Counter[uuid.UUID] = field(default_factory=Counter)
    problems: dict[uuid.UUID, str] = field(default_factory=dict)
    summary: ReadSummary | None = None  # It is None if the file was not read to its end.
    records: int = 0

    @property
    def counts(self) -> Counter[uuid.UUID]:
        return Counter({id: len(rows) for id, rows in self.rows.items()}) + self.outside_table

    @property
    def row_numbers(self) -> set[int]:
        return set().union(*self.rows.values())


class PersonSearch:
    """`types` are those of the folder's columns, by key."""

    def __init__(self, erasures: Sequence[Erasure], types: Mapping[str, DataType]) -> None:
        self.erasures = erasures
        self._hasher = IdentifierHasher(erasures[0].vendor.code)
        self._types = types

    def in_file(
        self, open_table: OpenTable, reading: ReadingSettings, *, needs: Collection[str] = ()
    ) -> Found:
        """The file cannot load without the columns in `needs`, so it may have renamed those."""
        try:
            with open_table(reading) as table:
                keys = column_keys(column.name for column in table.columns).values()
                wanted = [e for e in self.erasures if key_of(e) in {*keys, *self._types}]
                if not wanted:
                    return Found()
                renamed = [e for e in wanted if key_of(e) in needs and key_of(e) not in keys]
                scan = _Scan(self._hasher, self._types, table, reading, wanted)
                found = scan.read(renamed)
        except FileError as error:
            problem = _NO_READER if isinstance(error, UnsupportedTypeError) else _UNREADABLE
            return Found(problems={erasure.id: problem for erasure in self.erasures})
        elsewhere, fault = self.in_parts(open_table, table.other_parts, reading, wanted)
        found.outside_table += elsewhere
        if fault and not found.counts:
            found.problems |= {erasure.id: _PARTLY_READ for erasure in wanted}
        return found

    def in_parts(
        self,
        open_table: OpenTable,
        numbers: Iterable[int],
        reading: ReadingSettings,
        wanted: Sequence[Erasure],
    ) -> tuple[Counter[uuid.UUID], FileError | None]:
        """The mentions in parts that are not loaded, and a fault that kept one from being read."""
        counts: Counter[uuid.UUID] = Counter()
        fault = None
        for number in numbers:
            settings = only_part(number, ReadingSettings(aliases=reading.aliases))
            try:
                with open_table(settings) as other:
                    scan = _Scan(self._hasher, self._types, other, settings, wanted)
                    counts += scan.read_as_other_sheet()
            except FileError as error:
                fault = fault if error.code == "empty_file" else error
        return counts, fault


class _Scan:
    """One pass over one table."""

    def __init__(
        self,
        hasher: IdentifierHasher,
        types: Mapping[str, DataType],
        table: Table,
        reading: ReadingSettings,
        wanted: Sequence[Erasure],
    ) -> None:
        self._hasher, self._types, self._table, self._wanted = hasher, types, table, wanted
        self._decimal = reading.decimal or ("," if table.extract.semicolons else ".")
        self._names = [column.name for column in table.columns]
        self._name_of = {key: name for name, key in column_keys(self._names).items()}
        self._by_key = {key: _people(wanted, key) for key in set(map(key_of, wanted))}
        # Outside its column, a number could mean anything.
        self._anywhere = _people([each for each in wanted if not each.number_hash])
        self._rows: Rows = defaultdict(set)
        self._mentions: Rows = defaultdict(set)

    def read(self, renamed: Sequence[Erasure]) -> Found:
        in_any_cell = _people([each for each in renamed if not each.number_hash])
        records = 0
        for batch in self._table.batches():
            records += len(batch)
            self._by_column(batch)
            self._in_set_aside_rows(batch.filter(batch[ERROR].is_valid()))
            for name in self._names if in_any_cell else ():
                self._look(self._rows, batch, name, in_any_cell, self._of_cell)
                self._look(self._mentions, batch, name, in_any_cell, self._of_phrases)
        summary = self._table.report()
        found = Found(dict(self._rows), Counter(self._in_titles()), {}, summary, records)
        found.problems |= {each.id: _NO_COLUMN for each in renamed if each.id not in found.rows}
        is_partial = any(notice.code is Code.PARTLY_READ for notice in summary.notices)
        if is_partial and not (self._table.other_parts or found.counts):
            found.problems |= {each.id: _PARTLY_READ for each in self._wanted}
        left = [id for id, rows in self._mentions.items() if rows - found.row_numbers]
        found.problems |= dict.fromkeys([*left, *self._in_header()], _MENTIONED)
        return found

    def read_as_other_sheet(self) -> Counter[uuid.UUID]:
        """No table has this sheet's rows, so any mention is enough to leave the sheet out."""
        for batch in self._table.batches():
            self._by_column(batch)
            for name in (*self._names, SOURCE_INPUT):
                self._look(self._rows, batch, name, self._anywhere, self._of_phrases)
        rows = Counter({id: len(each) for id, each in self._rows.items()})
        return rows + Counter(self._in_titles() | self._in_header())

    def _by_column(self, batch: pa.RecordBatch) -> None:
        for key, people in self._by_key.items():
            name = self._name_of.get(key)
            if name:
                self._look(self._rows, batch, name, people, partial(self._of_value, key))
            # A damaged record has no cells, and a ledger's item has its input only here.
            place = self._names.index(name) if name else None
            self._look(
                self._rows, batch, SOURCE_INPUT, people, partial(self._of_record, key, place)
            )

    def _in_set_aside_rows(self, batch: pa.RecordBatch) -> None:
        for name in (SOURCE_INPUT, ERROR):
            self._look(self._rows, batch, name, self._anywhere, self._of_whole_values)
            self._look(self._mentions, batch, name, self._anywhere, self._of_phrases)
        notes = batch.filter(pc.starts_with(batch[ERROR], NOT_DATA_PREFIX))
        for name in (*self._names, SOURCE_INPUT) if len(notes) else ():
            self._look(self._rows, notes, name, self._anywhere, self._of_phrases)

    def _in_titles(self) -> set[uuid.UUID]:
        outline = self._table.extract.outline
        return self._in_texts(c for each in (outline.above if outline else ()) for c in each.cells)

    def _in_header(self) -> set[uuid.UUID]:
        return self._in_texts(self._table.extract.headers)

    def _in_texts(self, texts: Iterable[str]) -> set[uuid.UUID]:
        hashes = (each for text in texts for each in self._of_phrases(text))
        return {id for each in hashes for id in self._anywhere.get(each, ())}

    def _look(
        self,
        rows: Rows,
        batch: pa.RecordBatch,
        name: str,
        people: People,
        hashes_of: Callable[[str], Iterable[str]],
    ) -> None:
        for value in batch[name].unique().drop_null().to_pylist() if people else ():
            for id in {id for each in hashes_of(value) for id in people.get(each, ())}:
                rows[id].update(batch[ROW_ID].filter(pc.equal(batch[name], value)).to_pylist())

    def _of_value(self, key: str, value: str) -> list[str]:
        # In a column that has no type yet, a leading zero would make it text.
        known = self._types.get(key)
        is_number = isinstance(known, NumberType) if known else not value.strip().startswith("0")
        number = self._hasher.of_number(value, self._decimal) if is_number else None
        return [number or self._hasher.of_text(value)]

    def _of_record(self, key: str, place: int | None, record: str) -> list[str]:
        values = mentions.values_of_column(record, key, place)
        return [each for value in values for each in self._of_value(key, value)]

    def _of_cell(self, cell: str) -> list[str]:
        is_long = len(cell.strip()) >= mentions.SHORTEST_ELSEWHERE
        return [self._hasher.of_text(cell)] if is_long else []

    def _of_whole_values(self, text: str) -> Iterable[str]:
        return map(self._hasher.of_text, mentions.whole_values(text))

    def _of_phrases(self, text: str) -> Iterable[str]:
        return map(self._hasher.of_text, set(mentions.phrases(text)))


def _people(erasures: Iterable[Erasure], key: str | None = None) -> People:
    ids: dict[str, set[uuid.UUID]] = defaultdict(set)
    for erasure in erasures:
        if key in (None, key_of(erasure)):
            for each in filter(None, (erasure.text_hash, erasure.number_hash)):
                ids[each].add(erasure.id)
    return dict(ids)
