"""Erasing what a removed folder, or a removed project's inbox, has in the stores."""

from sqlalchemy import select, update

from lakedock.access.views import BLOCKED
from lakedock.intake import pending
from lakedock.names import STAGING, Layer
from lakedock.registry import db
from lakedock.registry.views import load_graph, lock_graph
from lakedock.removal import records, task_logs
from lakedock.removal.reach import Reach
from lakedock.storage import raw_store
from lakedock.storage.base import erase_directory
from registry_schema import File, Job, JobKind, Status, View
from spark_jobs.lake.erasure import drop_table
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.views import erase_downstream


def drop_tables(attempt: Attempt) -> None:
    table = attempt.job.target
    if attempt.job.folder_id is None:
        return
    for schema in (*Layer, STAGING):
        attempt.fence()
        drop_table(schema, table)
    _erase_build_errors(attempt)
    erase_downstream(attempt)
    with attempt.transaction() as session:
        readers = sorted(load_graph(session).downstream(table))
    for reader in readers:
        _drop_view_tables(attempt, reader)


def erase_originals(attempt: Attempt) -> None:
    """The whole directory goes, so that nothing depends on what the registry knew of."""
    job = attempt.job
    with attempt.transaction() as session:
        reach = Reach.of_job(session, job)
        records.erase(session, reach)  # Again, for whatever was on its way as the removal began.
        earlier = session.scalars(
            select(Job).where(Job.target == job.target, Job.id != job.id)
        ).all()
    path = job.target.replace("__", "/")
    directory = path if job.folder_id else f"{path}/_inbox"
    pending.discard_copies(directory)
    pending.discard_stale()
    erase_directory(raw_store(), directory)
    task_logs.erase(earlier)
    with attempt.transaction() as session:
        records.move_files(
            session, reach.covers(File), Status.DELETED, actor=job.actor, run_id=attempt.run_id
        )
        attempt.finish(session)


def _erase_build_errors(attempt: Attempt) -> None:
    """Trino's errors quote cells, so those of every view that has read the folder must go."""
    table, erased = attempt.job.target, {"error": "The reason has been erased."}
    with attempt.transaction() as session:
        readers = lock_graph(session).downstream(table)
        views = [
            v for v in session.scalars(select(View)) if v.table in readers or table in v.traces
        ]
        for view in views:
            view.error = view.error and erased["error"]
        builds = update(Job).where(Job.target.in_([view.table for view in views]))
        failed = builds.where(Job.kind == JobKind.BUILD_VIEW, Job.result["error"].astext != BLOCKED)
        session.execute(failed.values(result=Job.result.concat(erased)))


def _drop_view_tables(attempt: Attempt, table: str) -> None:
    """They are empty by now, but their columns can be named after the folder's."""
    with db.exclusive(table):
        with attempt.transaction() as session:
            graph = lock_graph(session)
            if table not in graph.downstream(attempt.job.target):
                return  # Its owner has just edited or deleted it.
            view = graph.views[table]
            view.built_at, view.columns = None, []
        for layer in Layer:
            drop_table(layer, table)
