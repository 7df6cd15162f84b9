"""Checks a view's SQL before it is saved, with its owner's rights."""

from dataclasses import dataclass

from lakedock.access import Actor, audit, readable_tables
from lakedock.access.views import BLOCKED, ViewAccess
from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from lakedock.registry.views import is_view
from lakedock.sql import running
from lakedock.sql.errors import QueryError, RefusedError
from lakedock.sql.rights import Rights
from lakedock.sql.statements import Statement
from lakedock.views import query
from lakedock.views.columns import ViewColumn


@dataclass(frozen=True)
class CheckedQuery:
    sql: str  # As it is kept.
    sources: list[str]
    owner: Actor
    statement: Statement  # As Trino is given it.
    columns: list[ViewColumn] | None  # They are not known while a view that it reads has no build.

    def count_repeats(self, actor: Actor) -> query.RepeatCount | None:
        if self.columns is None:
            return None
        count = query.count_repeats(self.statement, self.columns, self.owner.email)
        detail = {"sql": running.audited_sql(self.sql), "tables": self.sources}
        with transaction() as session:
            outcome = audit.OK if count else audit.FAILED
            audit.record(session, actor.email, "view:count_repeats", outcome, **detail)
        return count


def check_query(actor: Actor, owner: Actor, table: str, sql: str) -> CheckedQuery:
    with transaction() as session:
        readable = readable_tables(session, owner)
        access = ViewAccess.of(session, owner)
    # The view's own name is let through here, so that reading it is reported as a cycle.
    seen = {table, *(view.table for view in access.seen_by(owner))}
    statement = query.read_query(sql, Rights(readable | seen, owner.is_admin))
    sources = query.sources_of(statement)
    query.check_no_cycle(access.graph, table, sources)
    for view in filter(None, map(access.graph.views.get, sources)):
        if access.is_blocked(view):
            raise RefusedError(
                f"The view {view.name} is blocked, so nothing can read it. {BLOCKED}"
            )
    protected = query.protect(statement, owner, actor)
    columns = None
    # Trino cannot describe a query on a view that is not built yet. In that case only the column
    # names are checked now, and the build checks the rest.
    if all(source in readable for source in sources if is_view(source)):
        rights = Rights(readable, owner.is_admin)
        try:
            with protected.hiding_tokens():
                columns = query.describe(protected.statement, rights, owner.email)
        except QueryError as error:
            raise _with_hint(error, sources) from None
    else:
        query.check_names(statement)
    kept = query.sealed_sql(sql, statement, protected)
    return CheckedQuery(kept, sources, owner, protected.statement, columns)


def _with_hint(error: QueryError, sources: list[str]) -> QueryError:
    if error.name != "TABLE_NOT_FOUND" or not any(map(FolderPath.from_table, sources)):
        return error
    hint = "A folder has tables once its first file is processed."
    return QueryError(f"{error.message}. {hint}", error.name, error.failure)
