"""When views build: after their sources change, and not while those are still changing."""

from datetime import timedelta
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.registry import jobs
from lakedock.registry.views import Graph, is_view, live_views, load_graph, request_build, view_of
from lakedock.settings import get_settings
from registry_schema import Job, JobKind, View


def source_changed(session: Session, table: str) -> None:
    """Queue the views that read this folder's or view's table, in the change's transaction."""
    # One that has never been built was waiting for this source, whatever its setting.
    follows = View.auto_refresh | View.built_at.is_(None)
    if is_view(table):
        follows |= View.error.is_not(None)  # It may have failed for want of this build.
    readers = live_views().where(View.sources.contains([table]), follows, ~View.was_blocked)
    for view in session.scalars(readers.order_by(View.created_at)).all():
        request_build(session, view.table, actor=jobs.SYSTEM, reason=f"{table} changed")


class Holds:
    """Which queued builds wait, during one round of the dispatcher."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def applies_to(self, job: Job) -> bool:
        """Whether anything upstream has work to do, which would only ask for this build again."""
        if job.kind is not JobKind.BUILD_VIEW:
            return False
        # Sources that are never idle must not put it off for ever.
        patience = timedelta(seconds=get_settings().view_wait_seconds)
        ahead = select(Job.id).where(
            Job.target.in_(self._graph.upstream(job.target)),
            jobs.IS_WORK,
            (Job.seq < job.seq) | (func.now() < job.created_at + patience),
        )
        return bool(self._session.scalar(select(ahead.exists())))

    @cached_property
    def _graph(self) -> Graph:
        return load_graph(self._session)


def give_up(session: Session, job: Job, error: str) -> None:
    """Record that a service failed this build too often."""
    if view := view_of(session, job.target):
        view.error = error
        job.result = job.result | {"view": str(view.id), "error": error}
