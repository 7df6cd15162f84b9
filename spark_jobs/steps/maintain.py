"""Keeping tables quick to read and free of what nothing needs. No row changes."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from lakedock.intake import pending
from lakedock.names import Layer
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.storage.catalog import find_table
from registry_schema import Job, JobKind, JobState
from spark_jobs.lake.erasure import expire
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.retention import delete_expired

MANY_MANIFESTS = 10
MANY_DATA_FILES = 5  # Iceberg's compaction leaves fewer alone.


def queue_maintenance() -> int:
    """Queue a job for each folder or view that may still have something to tidy."""
    pending.discard_stale()
    delete_expired()
    is_maintenance = Job.kind == JobKind.MAINTAIN
    last_change = func.max(Job.finished_at).filter(~is_maintenance)
    last_tidied = func.max(Job.started_at).filter(is_maintenance, Job.state == JobState.DONE)
    waiting = func.count().filter(is_maintenance, Job.state.in_(jobs.OPEN))
    # The first pass after a change compacts, which leaves snapshots for a later one to expire.
    settled_after = last_change + 2 * _retention() + timedelta(hours=1)
    due = (
        select(Job.target)
        .group_by(Job.target)
        .having(waiting == 0, ~func.bool_or(Job.kind == JobKind.REMOVE), last_change.is_not(None))
        .having(last_tidied.is_(None) | (last_tidied < settled_after))
    )
    with transaction() as session:
        targets = session.scalars(due).all()
        for target in targets:
            jobs.enqueue(session, JobKind.MAINTAIN, target, actor=jobs.SYSTEM)
    return len(targets)


def maintain(attempt: Attempt) -> None:
    tables = attempt.tables
    layers.drop_staging(attempt)
    if tables.last_commit(Layer.GOLD, "total-data-files") >= MANY_DATA_FILES:
        tables.call("rewrite_data_files", Layer.GOLD)
    for layer in Layer:
        if _manifests(layer, tables.name) >= MANY_MANIFESTS:
            tables.call("rewrite_manifests", layer)
        expire(layer, tables.name, attempt.fence, replaced_before=datetime.now(UTC) - _retention())
    with attempt.transaction() as session:
        attempt.finish(session)


def _retention() -> timedelta:
    return timedelta(hours=get_settings().keep_snapshots_hours)


def _manifests(layer: Layer, name: str) -> int:
    table = find_table(layer, name)
    snapshot = table.current_snapshot() if table else None
    return len(snapshot.manifests(table.io)) if table and snapshot else 0
