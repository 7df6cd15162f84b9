"""Checks a view's SQL, and runs it into the view's staging table."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from lakedock.access import Actor
from lakedock.errors import InvalidError
from lakedock.names import STAGING, Layer
from lakedock.registry.db import transaction
from lakedock.registry.views import Graph
from lakedock.settings import get_settings
from lakedock.sql import checks, personal, queries
from lakedock.sql.errors import HarmfulQueryError, QueryError
from lakedock.sql.execution import Execution
from lakedock.sql.lexer import keys, quote_name, quote_text, tokenize
from lakedock.sql.parsing import parse_query
from lakedock.sql.rights import Rights
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context, Lane
from lakedock.sql.trino_rules import PIPELINE_CATALOG, builder_user
from lakedock.types.blanks import WHITE_SPACE
from lakedock.views.columns import ViewColumn, check_columns, check_written_names

_COUNTING_SECONDS = 20


class RepeatCount(NamedTuple):
    rows: int
    repeats: int


def context_of(user: str) -> Context:
    lane = Lane.BUILDS if user.startswith(builder_user("")) else Lane.QUERIES
    return Context(user, schema=Layer.GOLD, lane=lane).limited_to(get_settings().query_max_seconds)


def sources_of(statement: Statement) -> list[str]:
    # The sources come from the text, because a plan omits tables that the optimiser drops.
    return sorted({name.table for name in statement.tables})


def read_query(sql: str, rights: Rights) -> Statement:
    """Parse the SQL, run the text check, and refuse statements that cannot be a view."""
    statement = checks.read_text(sql, context_of(""))
    checks.check_text(statement, rights)
    if not statement.is_query or statement.inner or statement.explain:
        raise InvalidError("A view is one query. Begin it with SELECT or WITH.", code="view_query")
    if "?" in keys(tokenize(statement.text)):
        raise InvalidError("A view takes no parameters. Put a value for each ?.", code="view_query")
    if statement.time_travel or any(
        name.is_metadata or "$" in name.table for name in statement.tables
    ):
        raise InvalidError(
            "A view reads datasets and other views as they are now. Remove the time travel, the "
            "$ table or the system table.",
            code="view_query",
        )
    return statement


def protect(statement: Statement, owner: Actor, author: Actor) -> personal.Protected:
    """Check the query's use of masked columns. It compares values by its owner's groups."""
    with transaction() as session:
        return personal.protect(
            session,
            statement,
            context_of(owner.email),
            owner.groups,
            author_groups=author.groups,
            is_stored=True,
        )


def sealed_sql(sql: str, statement: Statement, protected: personal.Protected) -> str:
    """The SQL to keep: as it was written, but for the personal values that it compares."""
    return protected.sealed_text + sql[len(statement.text) :]


def refused_sql(sql: str, statement: Statement) -> str:
    """The SQL to keep for a view that `protect` has come to refuse."""
    with transaction() as session:
        sealed = personal.seal_refused(session, statement)
    return sealed + sql[len(statement.text) :]


def check_no_cycle(graph: Graph, table: str, sources: list[str]) -> None:
    path = [table]
    while ahead := [s for s in sources if s == table or table in graph.upstream(s)]:
        path.append(table if table in ahead else ahead[0])
        if path[-1] == table:
            raise InvalidError(
                f"Views cannot read each other in a cycle: {' -> '.join(path)}. Change one of "
                "them to read the datasets directly.",
                code="view_cycle",
            )
        sources = graph.sources_of(path[-1])


def describe(statement: Statement, rights: Rights, user: str) -> list[ViewColumn]:
    """Apply the plan check and Trino's access rules, and check the result's columns.

    The query itself is not run.
    """
    return check_columns(queries.describe(statement, rights, context_of(user)))


def check_names(statement: Statement) -> None:
    check_written_names(parse_query(statement.text, tokenize(statement.text)).selects)


def _staged_name(position: int) -> str:
    """Staging numbers its columns, so that no name can clash with one of Iceberg's or ours."""
    return f"c{position}"


def count_repeats(statement: Statement, columns: list[ViewColumn], user: str) -> RepeatCount | None:
    """Run the query to count its rows. None if it fails, or takes too long to wait for."""
    rows = ", ".join(map(_cleaned_value, columns))
    sql = (
        "SELECT coalesce(sum(n), 0), count(*) "
        f"FROM (SELECT count(*) AS n FROM (\n{statement.text}\n) GROUP BY {rows})"
    )
    limit = min(_COUNTING_SECONDS, get_settings().query_max_seconds)
    context = replace(context_of(user), properties={"query_max_run_time": f"{limit}s"})
    try:
        pages = Execution.begin(statement, context, user).pages(sql, context)
        [[total, distinct]] = [row for page in pages for row in page.rows]
    except QueryError:
        return None
    return RepeatCount(total, total - distinct)


def stage(
    statement: Statement,
    columns: list[ViewColumn],
    table: str,
    owner: str,
    check_cancelled: Callable[[], None],
) -> None:
    """Run the query into a staging table.

    `check_cancelled` is called about once a second, and cancels the query by raising.
    """
    values = ", ".join(
        f"{_value(column)} AS {_staged_name(position)}" for position, column in enumerate(columns)
    )
    location = f"{get_settings().warehouse_url.rstrip('/')}/{STAGING}/{table}"
    sql = (
        f"CREATE TABLE {PIPELINE_CATALOG}.{STAGING}.{quote_name(table)} "
        f"WITH (location = {quote_text(location)}, format = 'PARQUET') "
        f"AS SELECT {values} FROM (\n{statement.text}\n)"
    )
    context = context_of(builder_user(table))
    try:
        with closing(Execution.begin(statement, context, owner).pages(sql, context)) as pages:
            for _ in pages:
                check_cancelled()
    except QueryError as error:
        if isinstance(error, HarmfulQueryError) or not is_fault_of_the_query(error):
            raise
        # Trino's message is left out, because it may quote a cell and a view's error is stored.
        raise InvalidError(
            f"The query failed: {error.name.replace('_', ' ').lower()} ({error.name}). "
            "Run it on the SQL page to see the details, then edit the view.",
            code="query_failed",
        ) from None


def is_fault_of_the_query(error: QueryError) -> bool:
    """Whether the query itself caused the error. If Trino caused it, a retry may succeed."""
    if error.name in ("CLUSTER_OUT_OF_MEMORY", "QUERY_QUEUE_FULL"):
        return False
    return error.failure.get("errorType") in ("USER_ERROR", "INSUFFICIENT_RESOURCES")


def _value(column: ViewColumn) -> str:
    quoted = quote_name(column.name)
    return f"CAST({quoted} AS {column.cast})" if column.cast else quoted


def _cleaned_value(column: ViewColumn) -> str:
    """The value as silver holds it."""
    if column.stored_type != "varchar":
        return _value(column)
    return f"nullif(trim({_value(column)}, {quote_text(WHITE_SPACE)}), '')"
