"""A query's result as a whole: gathered up to a limit, or streamed."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from lakedock.access import audit
from lakedock.sql import xlsx
from lakedock.sql.errors import RefusedError, TooLongError, TooManyQueriesError
from lakedock.sql.queries import Query
from lakedock.sql.trino import Context, Row, TrinoPage

# A gathered result is held in memory, so it has limits. Larger ones need a file or a Trino client.
MAX_ROWS = 100_000
MAX_BYTES = 32 * 1024 * 1024


class ResultColumn(NamedTuple):
    name: str
    type: str


@dataclass(frozen=True)
class Result:
    columns: list[ResultColumn]
    rows: list[Row]
    truncated: bool


def gather(query: Query, limit: int = MAX_ROWS) -> Result:
    """The first `limit` rows. If there are more, the query is stopped."""
    limit = min(limit, MAX_ROWS)
    columns: list[ResultColumn] = []
    rows: list[Row] = []
    size = 0
    with closing(query):
        for page in query.pages():
            columns = columns or columns_of(page)
            if page.rows and (size > MAX_BYTES or len(rows) + len(page.rows) > limit):
                query.close(audit.OK)
                return Result(
                    columns, (rows + page.rows)[:limit] if size <= MAX_BYTES else rows, True
                )
            rows += page.rows
            size += page.size
    return Result(columns, rows, truncated=False)


def stream(query: Query) -> tuple[list[dict[str, Any]], Iterator[list[Row]]]:
    """Return Trino's columns, and the rows in batches. The caller must close `query`.

    This waits for the first rows, so that most failures happen before the response has begun.
    """
    pages = query.pages()
    columns: list[dict[str, Any]] = []
    for page in pages:
        columns = columns or page.columns
        if page.rows:
            return columns, chain([page.rows], (later.rows for later in pages))
    return columns, iter(())


def count_for_excel(query: Query, context: Context) -> int:
    """Count a user's result with a second query, up to one row more than a sheet holds."""
    statement = query.statement
    if statement is None or statement.inner or not statement.is_query:
        return 0  # It cannot be a subquery, so it meets the limit only as it is written.
    rows = f"SELECT 1 FROM (\n{statement.text}\n) LIMIT {xlsx.MAX_ROWS + 1}"
    try:
        counting = Query.start(query.actor, f"SELECT count(*) FROM ({rows})", context)
    except (RefusedError, TooLongError, TooManyQueriesError):
        return 0  # The query itself was allowed, and must not fail for our sake.
    counted: list[Row] = []
    with closing(counting):
        for page in counting.pages():
            if page.is_queued:
                return 0  # The query itself would lie unread meanwhile, and could lose its slot.
            counted += page.rows
    return int(counted[0][0])


def columns_of(page: TrinoPage) -> list[ResultColumn]:
    return [ResultColumn(column["name"], column["type"]) for column in page.columns]
