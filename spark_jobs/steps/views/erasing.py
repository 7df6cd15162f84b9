"""Removing a view's rows for good: when a source's are erased, and when the view is deleted."""

import logging

from sqlalchemy import delete, select, update

from lakedock.names import STAGING, VIEW_PREFIX, Layer
from lakedock.registry import db
from lakedock.sql import trino, trino_rules
from lakedock.views import runs
from registry_schema import Job, JobKind, JobState, View
from spark_jobs.lake.erasure import drop_table, erase_history
from spark_jobs.lake.session import join_session
from spark_jobs.lake.tables import Tables
from spark_jobs.steps.attempt import Attempt

log = logging.getLogger(__name__)


def erase_downstream(attempt: Attempt) -> None:
    """Empty and erase every view that may hold the folder's rows, then queue their builds.

    The folder's job does this itself. It cannot wait for the views' own jobs, because they wait
    for the folder.
    """
    with attempt.transaction() as session:
        runs.mark_for_erasure(session, attempt.job.target)
    while True:
        with attempt.transaction() as session:
            table = runs.next_to_erase(session)
        if table is None:
            return
        _erase(attempt, table)


def clear_leftovers(table: str) -> None:
    """Remove what a dead build or a deleted view left under this name. Call it with its lock."""
    # The query of a killed task goes on in Trino, and would write its result later.
    trino.cancel_all(trino_rules.builder_user(table))
    drop_table(STAGING, table)
    with db.transaction() as session:
        deleted = select(View.id).filter_by(name=table.removeprefix(VIEW_PREFIX), deleted=True)
        ids = session.scalars(deleted).all()
    if ids:
        for layer in Layer:
            drop_table(layer, table)
        with db.transaction() as session:
            session.execute(delete(View).where(View.id.in_(ids)))


def _erase(attempt: Attempt, table: str) -> None:
    log.info("Erasing %s, job=%s", table, attempt.job.id)
    _stop_build(table)
    with db.exclusive(table):
        tables = Tables(join_session(table), table, attempt.fence)
        clear_leftovers(table)
        for layer in Layer:
            tables.empty(layer)
        erase_history(table, attempt.fence)
        with attempt.transaction() as session:
            runs.record_erased(session, table)


def _stop_build(table: str) -> None:
    """A build in flight stops at its next check. The dispatcher then queues it again."""
    building = update(Job).filter_by(kind=JobKind.BUILD_VIEW, target=table, state=JobState.RUNNING)
    with db.transaction() as session:
        session.execute(building.values(attempt=Job.attempt + 1, failures=0))
