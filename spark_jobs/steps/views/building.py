"""The one step of a `build_view` job. It is safe to repeat: a run's id is its job's."""

import logging

from sqlalchemy import update
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit
from lakedock.access.views import BLOCKED, ViewAccess, sync_view_access
from lakedock.errors import ForbiddenError, InvalidError, TooLargeError
from lakedock.names import STAGING, Layer
from lakedock.registry.events import emit, fail_view
from lakedock.registry.views import is_view, lock_graph, view_of
from lakedock.sql import personal, trino_rules
from lakedock.sql.errors import MaskedColumnError, QueryError
from lakedock.sql.rights import Rights
from lakedock.views import query, runs
from lakedock.views.state import record_view
from registry_schema import EventType, JobState, Repeats, View
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.layers import drop_staging
from spark_jobs.steps.views.erasing import clear_leftovers
from spark_jobs.steps.views.writing import write_layers

log = logging.getLogger(__name__)


def build(attempt: Attempt) -> None:
    clear_leftovers(attempt.job.target)
    with attempt.transaction() as session:
        access = sync_view_access(session)
        view = view_of(session, attempt.job.target)
        if view is None:
            attempt.finish(session)
            return
        attempt.record(view=str(view.id))
        if obstacle := _obstacle(access, view):
            _fail(session, attempt, view, obstacle)
            return
        rights = Rights.of(session, Actor.of(view.owner))
        folders = runs.record_reading(session, access.graph, view, view.sources)
        dropped = runs.dropped_upstream(access.graph, view.sources)

    try:
        run = _stage(attempt, view, rights, folders)
    except (InvalidError, ForbiddenError, TooLargeError) as error:
        if isinstance(error, QueryError) and not query.is_fault_of_the_query(error):
            raise
        clear_leftovers(view.table)
        with attempt.transaction() as session:
            _fail(session, attempt, view, error.message)
        return
    run["dropped_upstream"] = dropped
    _write(attempt, view, run)


def _obstacle(access: ViewAccess, view: View) -> str | None:
    if access.is_blocked(view):
        return BLOCKED
    if closed := sorted(set(filter(is_view, view.sources)) - access.open_tables()):
        return f"It reads {closed[0]}, which has no good build. Mend that view, and this follows."
    return None


def _stage(attempt: Attempt, view: View, rights: Rights, folders: list[str]) -> runs.ViewRun:
    builder = trino_rules.builder_user(view.table)
    statement = query.read_query(view.sql, rights)
    owner = Actor.of(view.owner)
    try:
        protected = query.protect(statement, owner, owner)
    except MaskedColumnError:
        _keep_sealed(attempt, view, query.refused_sql(view.sql, statement))
        raise
    _keep_sealed(attempt, view, query.sealed_sql(view.sql, statement, protected))
    with protected.hiding_tokens():
        columns = query.describe(protected.statement, rights, builder)
    query.stage(protected.statement, columns, view.table, owner.email, attempt.fence)
    return runs.ViewRun(
        id=str(attempt.job.id),
        version=view.version,
        columns=[column.name for column in columns],
        folders=folders,
        masks=personal.stored_masks(protected.result),
    )


def _keep_sealed(attempt: Attempt, view: View, sealed: str) -> None:
    """The SQL differs only if a column has become personal since the view was saved."""
    if sealed != view.sql:
        with attempt.transaction() as session:
            unedited = update(View).filter_by(id=view.id, version=view.version)
            session.execute(unedited.values(sql=sealed))


def _write(attempt: Attempt, built: View, run: runs.ViewRun) -> None:
    """`built` is the view as the query saw it. It may have been edited or deleted since."""
    with attempt.transaction() as session:
        access = ViewAccess(session, lock_graph(session))
        view = session.get_one(View, built.id)
        # Recorded again, since an upstream view may have been edited and built meanwhile.
        later = runs.record_reading(session, access.graph, view, built.sources)
        run["folders"] = sorted({*run["folders"], *later})
        earlier = runs.record_writing(access, view, run)

    columns = write_layers(attempt.tables, run, earlier, distinct=built.repeats is Repeats.DROP)
    staged, rows = (attempt.tables.last_commit(s, "total-records") for s in (STAGING, Layer.GOLD))
    run["repeats_dropped"] = staged - rows
    drop_staging(attempt)
    with attempt.transaction() as session:
        lock_graph(session)
        view = session.get_one(View, built.id)
        attempt.record(rows=rows, repeats_dropped=staged - rows)
        attempt.finish(session)
        runs.record_built(session, view, [*earlier, run], columns)
        emit(session, EventType.VIEW_BUILT, view, rows=rows)
        record_view(session, built.owner.email, "view:build", built, audit.OK)


def _fail(session: Session, attempt: Attempt, built: View, error: str) -> None:
    log.warning("The build of %s failed. Its page says why.", built.table)
    is_blocked = sync_view_access(session).is_blocked(built)
    view = session.get_one(View, built.id)
    # Keep no error for SQL that has since been edited, or for a view that is only blocked.
    if view.version == built.version and not is_blocked:
        fail_view(session, view, error)
    attempt.record(error=BLOCKED if is_blocked else error)
    attempt.finish(session, JobState.FAILED)
    record_view(
        session,
        built.owner.email,
        "view:build",
        built,
        audit.REFUSED if is_blocked else audit.FAILED,
    )
