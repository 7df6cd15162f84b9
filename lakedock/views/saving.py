"""Creating, editing and deleting views. Each function has transactions of its own."""

from sqlalchemy.orm import Session

from lakedock.access import Action, Actor, audit, readable_tables, require
from lakedock.access.views import ViewAccess, sync_view_access
from lakedock.errors import ConflictError, ForbiddenError, InvalidError
from lakedock.names import FolderPath, check_code, view_table
from lakedock.registry.db import transaction
from lakedock.registry.views import Graph, is_view, lock_graph, request_build
from lakedock.sql import running
from lakedock.sql.errors import QueryError
from lakedock.sql.rights import Rights
from lakedock.views import query
from lakedock.views.state import BLOCKED, ViewBlockedError, view_for
from registry_schema import View

SAVE_AUDIT_ACTION = "view:save"  # The action under which a view's refused SQL is audited.


def create_view(actor: Actor, name: str, sql: str, *, auto_refresh: bool = True) -> View:
    with transaction() as session:
        require(session, actor, Action.SAVE_VIEW)
        _check_name_unused(lock_graph(session), check_code(name, "view"))
    sql, sources = _checked(actor, actor, name, sql)
    with transaction() as session:
        graph = lock_graph(session)
        _check_name_unused(graph, name)
        _recheck_sources(graph, view_table(name), sources)
        view = View(
            name=name, owner_id=actor.id, sql=sql, sources=sources, auto_refresh=auto_refresh
        )
        session.add(view)
        request_build(session, view.table, actor=actor.email, reason="Created")
        record_view(session, actor.email, "view:create", view)
        sync_view_access(session)
    return view


def update_view(
    actor: Actor, name: str, *, sql: str | None = None, auto_refresh: bool | None = None
) -> View:
    """Change what is given. New SQL is checked with the owner's rights, whoever sends it."""
    with transaction() as session:
        before = view_for(session, actor, name)
    edited = None
    if sql is not None and sql != before.sql:
        edited = _checked(actor, Actor.of(before.owner), name, sql)
    with transaction() as session:
        graph = lock_graph(session)
        view = view_for(session, actor, name)
        if view.id != before.id:
            raise ConflictError("The view was deleted and made anew meanwhile. Edit that one.")
        if edited:
            _recheck_sources(graph, view.table, edited[1])
            view.sql, view.sources = edited
            view.version, view.error = view.version + 1, None
            request_build(session, view.table, actor=actor.email, reason="Edited")
        if auto_refresh and not view.auto_refresh:
            request_build(session, view.table, actor=actor.email, reason="Refreshing switched on")
        if auto_refresh is not None:
            view.auto_refresh = auto_refresh
        record_view(session, actor.email, "view:update", view)
        sync_view_access(session)
    return view


def rebuild_view(actor: Actor, name: str) -> View:
    with transaction() as session:
        access = ViewAccess(session, lock_graph(session))
        view = view_for(session, actor, name)
        if access.is_blocked(view):
            raise ViewBlockedError(BLOCKED)
        request_build(session, view.table, actor=actor.email, reason="Requested")
    return view


def delete_view(actor: Actor, name: str) -> None:
    """Mark the view as deleted.

    A job drops its tables later, since a build may still be writing.
    """
    with transaction() as session:
        graph = lock_graph(session)
        view = view_for(session, actor, name)
        if readers := [graph.views[table] for table in graph.readers_of(view.table)]:
            names = {
                reader.name if actor.is_admin or reader.owner_id == actor.id else "an admin's view"
                for reader in readers
            }
            raise ConflictError(
                f"The view {name} is read by {', '.join(sorted(names))}. Edit or delete what "
                "reads it first.",
                code="view_in_use",
            )
        view.deleted = True
        request_build(session, view.table, actor=actor.email, reason="Name used before")
        record_view(session, actor.email, "view:delete", view)


def _checked(actor: Actor, owner: Actor, name: str, sql: str) -> tuple[str, list[str]]:
    """Check the SQL with the owner's rights. Return the SQL to keep and the tables it reads."""
    table = view_table(name)
    with transaction() as session:
        readable = readable_tables(session, owner)
        graph = ViewAccess.of(session, owner).graph
    try:
        # The view's own name is let through here, so that reading it is reported as a cycle.
        statement = query.read_query(sql, Rights(readable | {table, *graph.views}, owner.is_admin))
        sources = query.sources_of(statement)
        query.check_no_cycle(graph, table, sources)
        _check_not_blocked(owner, sources)
        protected = query.protect(statement, owner, actor)
        # Trino cannot describe a query on a view that is not built yet. In that case only the
        # column names are checked now, and the build checks the rest.
        if all(source in readable for source in sources if is_view(source)):
            with protected.hiding_tokens():
                query.describe(protected.statement, Rights(readable, owner.is_admin), owner.email)
        else:
            query.check_names(statement)
    except ForbiddenError as error:
        running.record_refusal(actor, SAVE_AUDIT_ACTION, sql, error)
        raise
    except QueryError as error:
        if error.name == "TABLE_NOT_FOUND" and any(map(FolderPath.from_table, sources)):
            hint = "A folder has tables once its first file is processed."
            raise QueryError(f"{error.message}. {hint}", error.name, error.failure) from None
        raise
    return query.sealed_sql(sql, statement, protected), sources


def _check_not_blocked(owner: Actor, sources: list[str]) -> None:
    with transaction() as session:
        access = ViewAccess.of(session, owner)
    for view in filter(None, map(access.graph.views.get, sources)):
        if access.is_blocked(view):
            raise ForbiddenError(
                f"The view {view.name} is blocked, so nothing can read it. {BLOCKED}",
                code="sql_refused",
            )


def _check_name_unused(graph: Graph, name: str) -> None:
    if view_table(name) in graph.views:
        raise ConflictError(f"The name {name} is taken. Choose another.", code="code_taken")


def _recheck_sources(graph: Graph, table: str, sources: list[str]) -> None:
    """Check the sources again, since other views may have changed while Trino checked this one."""
    query.check_no_cycle(graph, table, sources)
    if gone := [source for source in sources if is_view(source) and source not in graph.views]:
        raise InvalidError(f"{gone[0]} has just been deleted. Read something else.")


def record_view(
    session: Session, actor: str, action: str, view: View, outcome: str = audit.OK
) -> None:
    detail = {"view": view.name, "sql": running.audited_sql(view.sql), "tables": view.sources}
    audit.record(session, actor, action, outcome, **detail)
