"""Looks up a view, and reports its status, lineage and builds."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.access.policy import not_found
from lakedock.access.views import ViewAccess, visible_views
from lakedock.errors import ConflictError, UnavailableError
from lakedock.names import is_code
from lakedock.registry import jobs
from registry_schema import Job, JobKind, JobState, View

BLOCKED = (
    "The view's owner may no longer read one of its sources. Ask an admin for the grant, and the "
    "view builds again by itself; or edit its SQL."
)


class ViewStatus(StrEnum):
    QUEUED = "queued"
    BUILDING = "building"
    READY = "ready"
    FAILED = "failed"
    BLOCKED = "blocked"


class ViewBlockedError(UnavailableError):
    code = "view_blocked"


@dataclass(frozen=True)
class Build:
    id: uuid.UUID  # The `_run_id` of its rows.
    status: ViewStatus
    reason: str
    actor: str
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    rows: int | None
    error: str | None
    kept: bool  # Whether bronze still holds it.


def view_for(session: Session, actor: Actor, name: str) -> View:
    """Find a view that `actor` can see. Anyone who can see a view may also change it."""
    view = session.scalar(visible_views(actor).where(View.name == name)) if is_code(name) else None
    if view is None:
        raise not_found("view")
    return view


def require_open(session: Session, view: View) -> None:
    """Raise unless the view's tables may be read."""
    access = ViewAccess.of(session, Actor.of(view.owner))
    if view.table not in access.graph.views or access.is_blocked(view):
        raise ViewBlockedError(BLOCKED)
    if access.is_withheld(view):
        raise ViewBlockedError(
            "The view's tables hold rows that its owner may no longer read. They open again "
            "when a build has replaced them."
        )
    if view.built_at is None:
        raise ConflictError(
            "The view has no tables yet. Wait until its status is ready.", code="view_not_built"
        )


def statuses_of(session: Session, actor: Actor, views: Sequence[View]) -> list[ViewStatus]:
    """The status of each view, all of which `actor` must be able to see. Also reloads the views."""
    tables = [view.table for view in views]
    open_builds = select(Job.target, Job.state).where(
        Job.kind == JobKind.BUILD_VIEW, Job.state.in_(jobs.OPEN), Job.target.in_(tables)
    )
    states = {(target, state) for target, state in session.execute(open_builds)}
    # Reload the views after reading the jobs. Otherwise a build that ends in between would show as
    # ready with its old result.
    again = select(View).where(View.id.in_([view.id for view in views]))
    session.execute(again.execution_options(populate_existing=True)).all()
    access = ViewAccess.of(session, actor)

    def status(view: View) -> ViewStatus:
        if access.is_blocked(view):
            return ViewStatus.BLOCKED
        if (view.table, JobState.RUNNING) in states:
            return ViewStatus.BUILDING
        if (view.table, JobState.QUEUED) in states:
            return ViewStatus.QUEUED
        return ViewStatus.FAILED if view.error else ViewStatus.READY

    return [status(view) for view in views]


def lineage_of(session: Session, actor: Actor, table: str) -> list[tuple[str, str]]:
    """The (source, reader) pairs of all tables upstream and downstream of `table`."""
    graph = ViewAccess.of(session, actor).graph
    shown = {table, *graph.upstream(table), *graph.downstream(table)}
    readers = graph.build_order(sorted(shown))
    return [(source, r) for r in readers for source in graph.sources_of(r) if source in shown]


def builds_of(session: Session, view: View, limit: int = 50) -> list[Build]:
    """The view's latest builds, newest first."""
    # A deleted view may have had the same name, so finished jobs are matched by the view's id.
    is_its_own = Job.finished_at.is_(None) | Job.result.contains({"view": str(view.id)})
    found = select(Job).where(Job.kind == JobKind.BUILD_VIEW, Job.target == view.table, is_its_own)
    kept = {run["id"] for run in view.runs}
    return [
        Build(
            id=job.id,
            status=_status_of(job),
            reason=job.request["reason"],
            actor=job.actor,
            queued_at=job.created_at,
            started_at=job.started_at,
            finished_at=job.finished_at,
            rows=job.result.get("rows"),
            error=job.result.get("error"),
            kept=str(job.id) in kept,
        )
        for job in session.scalars(found.order_by(Job.seq.desc()).limit(limit))
    ]


def _status_of(job: Job) -> ViewStatus:
    if job.result.get("error") == BLOCKED:
        return ViewStatus.BLOCKED
    return {
        JobState.QUEUED: ViewStatus.QUEUED,
        JobState.RUNNING: ViewStatus.BUILDING,
        JobState.DONE: ViewStatus.READY,
        JobState.FAILED: ViewStatus.FAILED,
    }[job.state]
