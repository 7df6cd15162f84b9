"""A file's report of rejected rows: a line for each rule that a row broke."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any, NamedTuple

from lakedock.access import Action, Actor, may, reload_actor, require
from lakedock.names import ERROR, ERRORS, FILE_ID, ROW_ID, SOURCE_INPUT, Layer, column_keys
from lakedock.readers import NOT_DATA_PREFIX
from lakedock.readers.columns import name_columns
from lakedock.registry.db import transaction
from lakedock.sql import xlsx
from lakedock.sql.lexer import quote_name, quote_text
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.result_decryption import RejectDecryptor
from lakedock.sql.results import gather
from lakedock.sql.selection import Filter, Operator, Selection
from lakedock.sql.snapshots import find_snapshot
from lakedock.types import FileProfile
from registry_schema import File, Role

_ROW = ROW_ID.lower()
_BATCH_ROWS = 50_000
_IS_FAULTY = f"NOT starts_with(coalesce({quote_name(ERROR)}, ''), {quote_text(NOT_DATA_PREFIX)})"
_SEPARATORS = ",;\t|"


class Reject(NamedTuple):
    row: int
    column: str  # Empty when the fault is in the record as a whole.
    value: str  # As it was sent. For a record that could not be split, the record itself.
    reason: str


@dataclass(frozen=True)
class RejectPage:
    items: list[Reject]
    next: int | None  # The `after` of the next page.


class _Page(NamedTuple):
    records: list[dict[str, Any]]
    decryptor: RejectDecryptor | None
    next: int | None


def rejects_page(actor: Actor, file: File, *, after: int = 0, limit: int = 50) -> RejectPage:
    """The lines for the first `limit` faulty rows whose number is above `after`."""
    records, decryptor, next_after = next(_pages(actor, file, Purpose.REJECTS, after, limit))
    return RejectPage(_opened_lines(actor, file, records, decryptor), next_after)


def all_rejects(actor: Actor, file: File) -> Iterator[list[Reject]]:
    """Every line in row order, in batches. Rows that are not data are among them."""
    pages = _pages(actor, file, Purpose.REJECTS_DOWNLOAD, 0, _BATCH_ROWS, with_not_data=True)
    return (_opened_lines(actor, file, page.records, page.decryptor) for page in pages)


def write_whole_rows(out: IO[bytes], actor: Actor, file: File) -> None:
    """Write the faulty rows as a workbook that the folder would take, once they are corrected."""
    xlsx.check_row_count(file.rows_faulty)
    columns = FileProfile.model_validate(file.profile or {"columns": ()}).columns
    # The workbook will not have this file's aliases, so a header must give its column's name.
    named = name_columns([column.header for column in columns])
    header = [c.header if c.name == n.name else c.name for c, n in zip(columns, named, strict=True)]
    batches = _whole_rows(actor, file, [column.name for column in columns])
    xlsx.write_workbook(out, header, chain.from_iterable(batches))


def _whole_rows(actor: Actor, file: File, names: Sequence[str]) -> Iterator[list[list[str | None]]]:
    """The faulty rows as they were sent, in batches, with a cell for each of the file's columns."""
    keys = column_keys(names)
    for records, decryptor, _ in _pages(actor, file, Purpose.REJECTS_DOWNLOAD, 0, _BATCH_ROWS):
        # The table spells a column as the folder's first file did.
        stored = column_keys(name for name in next(iter(records), ()) if not name.startswith("_"))
        by_key = {key: name for name, key in stored.items()}
        sources = [by_key.get(keys[name], "") for name in names]
        rows = [_cells(record, sources, decryptor) for record in records]
        if decryptor:
            decryptor.record(actor, file=file.id)
        yield rows


def _pages(
    actor: Actor,
    file: File,
    purpose: Purpose,
    after: int | None,
    limit: int,
    *,
    with_not_data: bool = False,
) -> Iterator[_Page]:
    with transaction() as session:
        file = session.get_one(File, file.id)
        require(session, actor, Action.READ, file)
        table = file.folder.table
    snapshot = find_snapshot(Layer.QUARANTINE, table)
    if snapshot is None:
        yield _Page([], None, None)
        return
    # Each batch is its own query, since sorting all the rows at once could exhaust Trino's memory.
    while after is not None:
        with transaction() as session:
            actor = reload_actor(session, actor)
            decryptor = RejectDecryptor(session, file.folder) if is_sender(actor, file) else None
        filters = Filter(FILE_ID, Operator.EQ, str(file.id)), Filter(_ROW, Operator.GT, str(after))
        sql = Selection(table, Layer.QUARANTINE, filters).sql(snapshot.types, snapshot=snapshot.id)
        sql += "" if with_not_data else f" AND {_IS_FAULTY}"
        sql += f"\nORDER BY {quote_name(_ROW)} LIMIT {limit + 1}"
        # Decrypt each value only once, since its plaintext may itself be somebody else's token.
        query = Query.start(actor, sql, purpose=purpose, decrypt=decryptor is None)
        result = gather(query, limit)
        names = [column.name for column in result.columns]
        records = [dict(zip(names, row, strict=True)) for row in result.rows]
        after = records[-1][_ROW] if result.truncated else None
        yield _Page(records, decryptor, after)


def is_sender(actor: Actor, file: File) -> bool:
    """Whether the actor sent the file, and so may see its rejected personal values in clear.

    Any vendor user counts, since they can see only their own vendor's files. Everyone else, even an
    admin or a sender's scoped token, must be in the field's security group.
    """
    has_sent = actor.email == file.uploaded_by or actor.role is Role.VENDOR
    return has_sent and may(actor, Action.READ_ORIGINAL)


def _opened_lines(
    actor: Actor, file: File, records: list[dict[str, Any]], decryptor: RejectDecryptor | None
) -> list[Reject]:
    lines = [
        Reject(record[_ROW], column or "", _value(record, column or None, decryptor) or "", message)
        for record in records
        for _rule, column, _category, message in record[ERRORS]
    ]
    if decryptor:
        decryptor.record(actor, file=file.id)
    return lines


def _value(
    record: dict[str, Any], column: str | None, decryptor: RejectDecryptor | None
) -> str | None:
    source = SOURCE_INPUT if column is None else column.lower()
    return decryptor.open(source, record.get(source)) if decryptor else record.get(source)


def _cells(
    record: dict[str, Any], columns: Sequence[str], decryptor: RejectDecryptor | None
) -> list[str | None]:
    cells = [_value(record, column, decryptor) or None for column in columns]
    if any(cells) or not (text := _value(record, None, decryptor)):
        return cells
    # A damaged record is stored as one text. Its likeliest cells are a start for correcting it.
    mark = min(_SEPARATORS, key=lambda mark: abs(text.count(mark) + 1 - len(columns)))
    split: list[str | None] = []
    with suppress(csv.Error):
        split += next(csv.reader([text], delimiter=mark, strict=True))
    return split or [*text.split(mark)]
