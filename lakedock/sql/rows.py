"""Reading a folder's or a view's rows without writing SQL. Vendors may do this too."""

import zlib
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.errors import ConflictError, InvalidError
from lakedock.names import FolderPath, Layer
from lakedock.readers.reading_settings import ReadingSettings, merged
from lakedock.registry.db import transaction
from lakedock.registry.folders import find_folder
from lakedock.registry.views import epoch_of, is_view
from lakedock.sql import personal
from lakedock.sql.as_of import PastRows, past_rows
from lakedock.sql.errors import QueryError
from lakedock.sql.filters import MASKED
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.results import MAX_ROWS, ResultColumn, gather
from lakedock.sql.rights import Rights
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.selection import Selection
from lakedock.sql.snapshots import ExpiredError, Snapshot, find_snapshot
from lakedock.sql.trino import Row
from lakedock.types import TypeSettings

_MASKED_TYPES = {"int": "bigint", "timestamp": "timestamp(6) with time zone"}


@dataclass(frozen=True)
class RowPage:
    columns: list[ResultColumn]
    rows: list[Row]
    next: str | None
    offset: int  # How many rows came before this page.
    # The SQL that an analyst can go on to edit. It is None while there is no table.
    sql: str | None
    types: Mapping[str, str] = field(default_factory=dict)  # As filters see them.
    masked: Set[str] = frozenset()  # These can only be tested for equality and blanks.
    caveats: tuple[str, ...] = ()  # Where rows as of a day may not be what held then.


class CursorError(InvalidError):
    code = "invalid_cursor"

    def __init__(self) -> None:
        super().__init__(
            "This cursor was not given to you for this layer, these filters and this order. "
            "Start again from the first page."
        )


@dataclass(frozen=True)
class _Position:
    """A place in one snapshot of a table, with what is needed to write SQL for it."""

    snapshot: Snapshot
    offset: int
    epoch: int
    settings: TypeSettings
    masked: Set[str]
    past: PastRows | None

    def sql(self, selection: Selection, *, select: str = "*", total_order: bool = False) -> str:
        types, pinned = self.snapshot.types, self.snapshot.id
        return selection.sql(
            types,
            self.settings,
            select=select,
            snapshot=pinned,
            total_order=total_order,
            past=self.past,
        )


def read_page(
    actor: Actor,
    selection: Selection,
    *,
    limit: int = 100,
    cursor: str | None = None,
    skip: int = 0,
) -> RowPage:
    """Read one page. The pages that follow it come from the same snapshot of the table."""
    if (at := _locate(actor, selection, cursor)) is None:
        return RowPage([], [], None, 0, None)
    limit, offset = min(limit, MAX_ROWS), at.offset + skip
    sql = f"{at.sql(selection, total_order=True)} OFFSET {offset} LIMIT {limit + 1}"
    with _reporting_expiry(selection, at):
        result = gather(Query.start(actor, sql, purpose=Purpose.ROWS), limit)
    after = [at.snapshot.id, offset + len(result.rows), at.epoch]
    return RowPage(
        result.columns,
        result.rows,
        seal(_purpose(actor, selection), after) if result.truncated else None,
        offset,
        selection.sql(at.snapshot.types, at.settings, past=at.past),
        at.snapshot.types,
        at.masked,
        at.past.caveats if at.past else (),
    )


def count_rows(
    actor: Actor, selection: Selection, *, cursor: str | None = None, from_cursor: bool = False
) -> int:
    """Count in the cursor's snapshot: all the rows, or those `from_cursor` on."""
    if (at := _locate(actor, selection, cursor)) is None:
        return 0
    sql = at.sql(replace(selection, sort=None, order=()), select="count(*)")
    with _reporting_expiry(selection, at):
        [[count]] = gather(Query.start(actor, sql, purpose=Purpose.ROWS)).rows
    return int(count) - (at.offset if from_cursor else 0)


def start_download(
    actor: Actor, selection: Selection, *, limit: int | None = None, cursor: str | None = None
) -> Query | None:
    """A query for every row, or for `limit` from `cursor` on. None while there is no table."""
    if (at := _locate(actor, selection, cursor)) is None:
        return None
    if at.past and not at.past.is_whole:  # A file could not say so, as a page does.
        raise ConflictError(f"{at.past.caveats[-1]} Choose another day, or use strategy: scd2.")
    # Sorting a whole table needs memory for all of it, so it is done only where an order is asked
    # for. Ties then fall as they do on a page.
    is_part = limit is not None or cursor is not None
    sql = at.sql(selection, total_order=is_part or bool(selection.sort_keys(at.snapshot.types)))
    if is_part:
        sql += f" OFFSET {at.offset}" + ("" if limit is None else f" LIMIT {limit}")
    with _reporting_expiry(selection, at):
        return Query.start(actor, sql, purpose=Purpose.ROWS_DOWNLOAD)


def _locate(actor: Actor, selection: Selection, cursor: str | None) -> _Position | None:
    # Check access first, since later errors can name the table's columns.
    with transaction() as session:
        Rights.of(session, actor).require(selection.name)
        epoch = epoch_of(session, selection.table)
        settings = _settings_of(session, selection.table)
        past = _past_of(session, selection)
    if past:  # Its pages also depend on which files count.
        epoch = zlib.crc32(past.query.encode())
    position = unseal(_purpose(actor, selection), cursor) if cursor else (None, 0, epoch)
    if position is None:
        raise CursorError
    snapshot_id, offset, cursor_epoch = position
    if cursor_epoch != epoch:
        raise ExpiredError
    layer = past.layer if past else selection.layer
    if (snapshot := find_snapshot(layer, selection.table, snapshot_id)) is None:
        return None
    if past and past.columns is not None:
        types = {name: kind for name, kind in snapshot.types.items() if name in past.columns}
        snapshot = replace(snapshot, types=types)
    with transaction() as session:
        masked = personal.masked_columns(session, selection.name)
        # The check of masked columns lets our ORDER BY pass, for the sake of the tie-break.
        for key in selection.sort_keys(snapshot.types):
            if key.column in masked:
                personal.require_sortable(session, selection.name, key.column)
        behind_masks = personal.masked_types(session, selection.name)
    typed = {
        column: MASKED + _MASKED_TYPES.get(type_, type_.partition("(")[0])
        for column, type_ in behind_masks.items()
        if column in snapshot.types
    }
    snapshot = replace(snapshot, types=snapshot.types | typed)
    return _Position(snapshot, offset, epoch, settings, masked, past)


def _past_of(session: Session, selection: Selection) -> PastRows | None:
    if selection.as_of is None:
        return None
    path = None if is_view(selection.table) else FolderPath.from_table(selection.table)
    if path is None or selection.layer is not Layer.GOLD:
        raise InvalidError("Only a folder's gold can be shown as of a day.")
    return past_rows(session, find_folder(session, path), selection.as_of)


def _settings_of(session: Session, table: str) -> TypeSettings:
    """Those by which the folder's next file would be read. A view has the defaults."""
    if is_view(table) or (path := FolderPath.from_table(table)) is None:
        return TypeSettings()
    folder = find_folder(session, path)
    return ReadingSettings.model_validate(merged(folder.reading, folder.new_file_reading))


def _purpose(actor: Actor, selection: Selection) -> str:
    return f"rows {actor.id} {selection!r}"


@contextmanager
def _reporting_expiry(selection: Selection, at: _Position) -> Iterator[None]:
    try:
        yield
    except QueryError:
        # This raises ExpiredError if the query failed because its snapshot has expired.
        find_snapshot(
            at.past.layer if at.past else selection.layer, selection.table, at.snapshot.id
        )
        raise
