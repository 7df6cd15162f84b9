"""Saved views in the registry: their dependency graph, and requests to build them."""

from collections.abc import Callable, Iterable

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from lakedock.names import VIEW_PREFIX
from lakedock.registry import jobs
from lakedock.registry.db import lock_until_commit
from registry_schema import Job, JobKind, JobState, View


def live_views() -> Select[View]:
    return select(View).where(~View.deleted)


def is_view(table: str) -> bool:
    return table.startswith(VIEW_PREFIX)


def view_of(session: Session, table: str) -> View | None:
    return session.scalar(live_views().where(View.name == table.removeprefix(VIEW_PREFIX)))


def source_folders(session: Session, tables: Iterable[str]) -> set[str]:
    """The folders whose rows these tables may hold, directly or through views."""
    tables = set(tables)
    folders = {table for table in tables if not is_view(table)}
    if names := [table.removeprefix(VIEW_PREFIX) for table in tables - folders]:
        folders.update(*session.scalars(select(View.holds).where(View.name.in_(names))))
    return folders


def epoch_of(session: Session, table: str) -> int:
    """A number whose change invalidates the cursors into this table.

    It is always 0 for a folder.
    """
    view = view_of(session, table) if is_view(table) else None
    return view.epoch if view else 0


class Graph:
    """The dependencies between views. Each is keyed by its table name, as used in `sources`."""

    def __init__(self, views: Iterable[View]) -> None:
        self.views = {view.table: view for view in views}

    def sources_of(self, table: str) -> list[str]:
        return self.views[table].sources if table in self.views else []

    def readers_of(self, table: str) -> list[str]:
        return [reader for reader, view in self.views.items() if table in view.sources]

    def upstream(self, table: str) -> set[str]:
        return _reachable(table, self.sources_of)

    def downstream(self, table: str) -> set[str]:
        return _reachable(table, self.readers_of)

    def build_order(self, tables: Iterable[str]) -> list[str]:
        """Sort the tables so that each comes after all the tables that it reads."""
        return sorted(tables, key=lambda table: len(self.upstream(table)))


def load_graph(session: Session) -> Graph:
    return Graph(session.scalars(live_views()))


def lock_graph(session: Session) -> Graph:
    """Load the current views, and keep others from changing any until this transaction ends."""
    _lock(session)
    return Graph(session.scalars(live_views().execution_options(populate_existing=True)))


def request_build(session: Session, table: str, *, actor: str, reason: str) -> None:
    """Queue a build, unless one is waiting already: it will see this change too."""
    _lock(session)
    # Lock the waiting job, so that it cannot start before this transaction's change commits.
    waiting = select(Job.id).filter_by(kind=JobKind.BUILD_VIEW, target=table, state=JobState.QUEUED)
    if session.scalar(waiting.limit(1).with_for_update()) is None:
        jobs.enqueue(session, JobKind.BUILD_VIEW, table, actor=actor, request={"reason": reason})


def has_build(session: Session, table: str) -> bool:
    """Whether a build is waiting or running."""
    builds = select(Job.id).filter_by(kind=JobKind.BUILD_VIEW, target=table)
    return bool(session.scalar(select(builds.where(Job.state.in_(jobs.OPEN)).exists())))


def _lock(session: Session) -> None:
    lock_until_commit(session, "views")


def _reachable(start: str, step: Callable[[str], list[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = set(step(waiting.pop())) - reached
        reached |= new
        waiting.extend(new)
    return reached
