"""When views build: after their sources change, and not while those are still changing."""

from datetime import timedelta
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.registry import jobs
from lakedock.registry.events import fail_view
from lakedock.registry.views import Graph, is_view, live_views, load_graph, request_build, view_of
from lakedock.settings import get_settings
from registry_schema import Job, JobKind, View


def source_changed(session: Session, table: str) -> None:
    """Queue builds of the views that read `table`. Call it in the transaction of the change."""
    # A view that was never built is waiting for its sources, even if auto-refresh is off.
    is_due = View.auto_refresh | View.built_at.is_(None)
    if is_view(table):
        # A failed view may have failed only because this source was not built yet.
        is_due |= View.error.is_not(None)
    readers = live_views().where(View.sources.contains([table]), is_due, ~View.was_blocked)
    for view in session.scalars(readers.order_by(View.created_at)).all():
        request_build(session, view.table, actor=jobs.SYSTEM, reason=f"{table} changed")


class BuildDelays:
    """Decides which queued view builds must wait, for one round of the dispatcher."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def must_wait(self, job: Job) -> bool:
        """Whether a table upstream has unfinished jobs, which would only queue this build again."""
        if job.kind is not JobKind.BUILD_VIEW:
            return False
        # The wait is limited, so that a source that is never idle cannot delay the build for ever.
        max_wait = timedelta(seconds=get_settings().view_wait_seconds)
        ahead = select(Job.id).where(
            Job.target.in_(self._graph.upstream(job.target)),
            jobs.IS_WORK,
            (Job.seq < job.seq) | (func.now() < job.created_at + max_wait),
        )
        return bool(self._session.scalar(select(ahead.exists())))

    @cached_property
    def _graph(self) -> Graph:
        return load_graph(self._session)


def give_up(session: Session, job: Job, error: str) -> None:
    """Record the error of a build that is abandoned because a service kept failing."""
    if view := view_of(session, job.target):
        fail_view(session, view, error)
        job.result = job.result | {"view": str(view.id), "error": error}
