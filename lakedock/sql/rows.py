"""Reading a folder's or a view's rows without writing SQL. Vendors may do this too."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from lakedock.access import Actor
from lakedock.errors import InvalidError
from lakedock.names import CATALOG
from lakedock.registry.db import transaction
from lakedock.registry.views import epoch_of
from lakedock.sql.errors import QueryError
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.results import MAX_ROWS, ResultColumn, gather
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.selection import Selection
from lakedock.sql.snapshots import ExpiredError, Snapshot, find_snapshot
from lakedock.sql.trino import Row


@dataclass(frozen=True)
class RowPage:
    columns: list[ResultColumn]
    rows: list[Row]
    next: str | None
    offset: int  # How many rows came before this page.
    # The SQL that an analyst can go on to edit. It is None while there is no table.
    sql: str | None


def read_page(
    actor: Actor, selection: Selection, *, limit: int = 100, cursor: str | None = None
) -> RowPage:
    """Read one page. The pages that follow it come from the same snapshot of the table."""
    snapshot, offset, epoch = _resolve_cursor(actor, selection, cursor)
    if snapshot is None:
        return RowPage([], [], None, 0, None)
    limit = min(limit, MAX_ROWS)
    sql = selection.sql(snapshot.types, snapshot=snapshot.id, total_order=True)
    with _reporting_expiry(selection, snapshot):
        query = Query.start(actor, f"{sql} OFFSET {offset} LIMIT {limit + 1}", purpose=Purpose.ROWS)
        result = gather(query, limit)
    next_cursor = seal(_purpose(actor, selection), [snapshot.id, offset + len(result.rows), epoch])
    return RowPage(
        result.columns,
        result.rows,
        next_cursor if result.truncated else None,
        offset,
        selection.sql(snapshot.types),
    )


def count_rows(actor: Actor, selection: Selection, *, cursor: str | None = None) -> int:
    snapshot, _, _ = _resolve_cursor(actor, selection, cursor)
    if snapshot is None:
        return 0
    sql = replace(selection, sort=None).sql(snapshot.types, select="count(*)", snapshot=snapshot.id)
    with _reporting_expiry(selection, snapshot):
        return int(gather(Query.start(actor, sql, purpose=Purpose.ROWS)).rows[0][0])


def start_download(
    actor: Actor, selection: Selection, *, limit: int | None = None, cursor: str | None = None
) -> Query | None:
    """A query for every row, or for `limit` from `cursor` on. None while there is no table."""
    snapshot, offset, _ = _resolve_cursor(actor, selection, cursor)
    if snapshot is None:
        return None
    # Sorting a whole table needs memory for all of it, so only a partial download is sorted.
    is_part = limit is not None or cursor is not None
    sql = selection.sql(snapshot.types, snapshot=snapshot.id, total_order=is_part)
    if is_part:
        sql += f" OFFSET {offset}" + ("" if limit is None else f" LIMIT {limit}")
    with _reporting_expiry(selection, snapshot):
        return Query.start(actor, sql, purpose=Purpose.ROWS_DOWNLOAD)


def _resolve_cursor(
    actor: Actor, selection: Selection, cursor: str | None
) -> tuple[Snapshot | None, int, int]:
    # Check access first, since later errors can name the table's columns.
    with transaction() as session:
        Rights.of(session, actor).require(TableName(CATALOG, selection.layer, selection.table))
        epoch = epoch_of(session, selection.table)
    position = unseal(_purpose(actor, selection), cursor) if cursor else (None, 0, epoch)
    if position is None:
        raise InvalidError(
            "This cursor was not given to you for this layer, these filters and this order. "
            "Start again from the first page.",
            code="invalid_cursor",
        )
    snapshot_id, offset, cursor_epoch = position
    if cursor_epoch != epoch:
        raise ExpiredError
    return find_snapshot(selection.layer, selection.table, snapshot_id), offset, epoch


def _purpose(actor: Actor, selection: Selection) -> str:
    return f"rows {actor.id} {selection!r}"


@contextmanager
def _reporting_expiry(selection: Selection, snapshot: Snapshot) -> Iterator[None]:
    try:
        yield
    except QueryError:
        # This raises ExpiredError if the query failed because its snapshot has expired.
        find_snapshot(selection.layer, selection.table, snapshot.id)
        raise
