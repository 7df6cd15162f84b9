"""A query's result as a whole: gathered up to a limit, or streamed."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from lakedock.access import audit
from lakedock.sql.queries import Query
from lakedock.sql.trino import Page, Row

# One answer is held in memory, so it has limits. Larger results are for CSV or a Trino client.
MOST_ROWS = 100_000
MOST_BYTES = 32 * 1024 * 1024


class ResultColumn(NamedTuple):
    name: str
    type: str


@dataclass(frozen=True)
class Result:
    columns: list[ResultColumn]
    rows: list[Row]
    truncated: bool


def gather(query: Query, limit: int = MOST_ROWS) -> Result:
    """The first `limit` rows. If there are more, the query is stopped."""
    limit = min(limit, MOST_ROWS)
    columns: list[ResultColumn] = []
    rows: list[Row] = []
    size = 0
    with closing(query):
        for page in query.pages():
            columns = columns or columns_of(page)
            if page.rows and (size > MOST_BYTES or len(rows) + len(page.rows) > limit):
                query.close(audit.OK)
                return Result(
                    columns, (rows + page.rows)[:limit] if size <= MOST_BYTES else rows, True
                )
            rows += page.rows
            size += page.size
    return Result(columns, rows, truncated=False)


def stream(query: Query) -> tuple[list[ResultColumn], Iterator[list[Row]]]:
    """The columns, and the rows in batches. The caller closes `query`.

    It waits for the first rows, so that most failures come before an answer has begun.
    """
    pages = query.pages()
    columns: list[ResultColumn] = []
    for page in pages:
        columns = columns or columns_of(page)
        if page.rows:
            return columns, chain([page.rows], (later.rows for later in pages))
    return columns, iter(())


def columns_of(page: Page) -> list[ResultColumn]:
    return [ResultColumn(column["name"], column["type"]) for column in page.columns]
