"""A file's report of rejected rows: a line for each rule that a row broke."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from lakedock.access import Action, Actor, may, reload_actor, require
from lakedock.names import ERRORS, FILE_ID, ROW_ID, SOURCE_INPUT, Layer
from lakedock.registry.db import transaction
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.result_decryption import RejectDecryptor
from lakedock.sql.results import gather
from lakedock.sql.selection import Filter, Operator, Selection
from lakedock.sql.snapshots import find_snapshot
from registry_schema import File, Role

_ROW = ROW_ID.lower()
_BATCH_ROWS = 50_000


class Reject(NamedTuple):
    row: int
    column: str  # Empty when the fault is in the record as a whole.
    value: str  # As it was sent. For a record that could not be split, the record itself.
    reason: str


@dataclass(frozen=True)
class RejectPage:
    items: list[Reject]
    next: int | None  # The `after` of the next page.


def rejects_page(actor: Actor, file: File, *, after: int = 0, limit: int = 50) -> RejectPage:
    """The lines for the first `limit` rejected rows whose number is above `after`."""
    return next(_pages(actor, file, Purpose.REJECTS, after, limit))


def all_rejects(actor: Actor, file: File) -> Iterator[list[Reject]]:
    """Every line in row order, in batches."""
    pages = _pages(actor, file, Purpose.REJECTS_DOWNLOAD, 0, _BATCH_ROWS)
    return (page.items for page in pages)


def _pages(
    actor: Actor, file: File, purpose: Purpose, after: int | None, limit: int
) -> Iterator[RejectPage]:
    with transaction() as session:
        file = session.get_one(File, file.id)
        require(session, actor, Action.READ, file)
        table = file.folder.table
    snapshot = find_snapshot(Layer.QUARANTINE, table)
    if snapshot is None:
        yield RejectPage([], None)
        return
    # Each batch is its own query, since sorting all the rows at once could exhaust Trino's memory.
    while after is not None:
        with transaction() as session:
            actor = reload_actor(session, actor)
            decryptor = RejectDecryptor(session, file.folder) if _is_sender(actor, file) else None
        filters = Filter(FILE_ID, Operator.EQ, str(file.id)), Filter(_ROW, Operator.GT, str(after))
        selection = Selection(table, Layer.QUARANTINE, filters, sort=_ROW)
        sql = f"{selection.sql(snapshot.types, snapshot=snapshot.id)} LIMIT {limit + 1}"
        # Decrypt each value only once, since its plaintext may itself be somebody else's token.
        query = Query.start(actor, sql, purpose=purpose, decrypt=decryptor is None)
        result = gather(query, limit)
        names = [column.name for column in result.columns]
        records = (dict(zip(names, row, strict=True)) for row in result.rows)
        lines = [line for record in records for line in _lines(record, decryptor)]
        if decryptor:
            decryptor.record(actor, file=file.id)
        after = result.rows[-1][names.index(_ROW)] if result.truncated else None
        yield RejectPage(lines, after)


def _is_sender(actor: Actor, file: File) -> bool:
    """Whether the actor sent the file, and so may see its rejected personal values in clear.

    Any vendor user counts, since they can see only their own vendor's files. Everyone else, even an
    admin, must be in the field's security group.
    """
    has_uploaded = actor.email == file.uploaded_by and may(actor, Action.READ_ORIGINAL)
    return has_uploaded or actor.role is Role.VENDOR


def _lines(record: dict[str, Any], decryptor: RejectDecryptor | None) -> Iterator[Reject]:
    for _rule, column, _category, message in record[ERRORS]:
        source = column.lower() if column else SOURCE_INPUT
        value = decryptor.open(source, record.get(source)) if decryptor else record.get(source)
        yield Reject(record[_ROW], column or "", value or "", message)
