"""Looks up a view, and reports its status, lineage and builds."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit
from lakedock.access.policy import not_found
from lakedock.access.views import BLOCKED, WITHHELD, ViewAccess, may_change, visible_views
from lakedock.errors import ConflictError, ForbiddenError, UnavailableError
from lakedock.names import is_code
from lakedock.registry import jobs
from lakedock.registry.views import Graph
from lakedock.sql import running
from registry_schema import Job, JobKind, JobState, View


class ViewStatus(StrEnum):
    QUEUED = "queued"
    BUILDING = "building"
    READY = "ready"
    FAILED = "failed"
    BLOCKED = "blocked"


class ViewBlockedError(UnavailableError):
    code = "view_blocked"


@dataclass(frozen=True)
class ViewState:
    status: ViewStatus
    error: str | None
    closed: str | None  # Why its tables cannot be read.
    # The views, itself or upstream, whose last build failed, so that its rows may be out of date.
    stale_because: list[str]
    dropped_upstream: list[
        tuple[str, int]
    ]  # Each view upstream that dropped repeats, and how many.

    @property
    def is_busy(self) -> bool:
        return self.status in (ViewStatus.QUEUED, ViewStatus.BUILDING)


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
    repeats_dropped: int | None
    error: str | None
    kept: bool  # Whether bronze still holds it.


def view_for(session: Session, actor: Actor, name: str) -> View:
    """Find a view that `actor` can see: their own, or one that is shared with them."""
    view = session.scalar(visible_views(actor).where(View.name == name)) if is_code(name) else None
    if view is None:
        raise not_found("view")
    return view


def own_view(session: Session, actor: Actor, name: str) -> View:
    """Find a view that `actor` may change."""
    view = view_for(session, actor, name)
    if not may_change(actor, view):
        raise ForbiddenError(f"Only its owner, {view.owner.email}, or an admin can do this.")
    return view


def require_open(session: Session, view: View) -> None:
    """Raise unless the view's tables may be read."""
    access = ViewAccess.of(session, Actor.of(view.owner))
    fault = access.why_closed(view) if view.table in access.graph.views else BLOCKED
    if fault in (BLOCKED, WITHHELD):
        raise ViewBlockedError(fault)
    if fault:
        raise ConflictError(fault, code="view_not_built")


def states_of(session: Session, actor: Actor, views: Sequence[View]) -> list[ViewState]:
    """The state of each view, all of which `actor` must be able to see. Also reloads the views."""
    tables = [view.table for view in views]
    open_builds = select(Job.target, Job.state).where(
        Job.kind == JobKind.BUILD_VIEW, Job.state.in_(jobs.OPEN), Job.target.in_(tables)
    )
    builds = {(target, state) for target, state in session.execute(open_builds)}
    # Reload the views after reading the jobs. Otherwise a build that ends in between would show as
    # ready with its old result.
    again = select(View).where(View.id.in_([view.id for view in views]))
    session.execute(again.execution_options(populate_existing=True)).all()
    access = ViewAccess.of(session, actor)

    def status(view: View) -> ViewStatus:
        if access.is_blocked(view):
            return ViewStatus.BLOCKED
        if (view.table, JobState.RUNNING) in builds:
            return ViewStatus.BUILDING
        if (view.table, JobState.QUEUED) in builds:
            return ViewStatus.QUEUED
        return ViewStatus.FAILED if view.error else ViewStatus.READY

    def state(view: View) -> ViewState:
        graph = access.graph
        upstream = [graph.views[t] for t in sorted(graph.upstream(view.table)) if t in graph.views]
        failed = [each for each in (view, *upstream) if each.error and view.built_at]
        dropped = view.runs[-1].get("dropped_upstream", {}) if view.runs else {}
        return ViewState(
            status=status(view),
            error=BLOCKED if access.is_blocked(view) else view.error,
            closed=access.why_closed(view),
            stale_because=[name_for(access, actor, each) for each in failed],
            dropped_upstream=[
                (name_for(access, actor, graph.views[t]) if t in graph.views else "a view", count)
                for t, count in sorted(dropped.items())
            ],
        )

    return [state(view) for view in views]


def name_for(access: ViewAccess, actor: Actor, view: View) -> str:
    """What to call a view that may be somebody else's private one."""
    return view.name if access.sees(actor, view) else f"a view of {view.owner.email}"


def lineage_of(session: Session, actor: Actor, table: str) -> list[tuple[str, str]]:
    """The (source, reader) pairs of the tables upstream and downstream that `actor` sees."""
    graph = Graph(ViewAccess.of(session, actor).seen_by(actor))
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
            repeats_dropped=job.result.get("repeats_dropped"),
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


def record_view(
    session: Session,
    actor: str,
    action: str,
    view: View,
    outcome: str = audit.OK,
    **more: object,
) -> None:
    detail = {"view": view.name, "sql": running.audited_sql(view.sql), "tables": view.sources}
    audit.record(session, actor, action, outcome, **detail, **more)
