"""Records which folders' rows each view holds, so that access and erasure can follow the rows."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access.views import ViewAccess, sync_view_access
from lakedock.registry import jobs
from lakedock.registry.views import Graph, lock_graph, request_build, source_folders
from lakedock.views.schedule import source_changed
from registry_schema import View

KEPT_RUNS = 3


class ViewRun(TypedDict):
    id: str
    version: int  # The version of the view's SQL.
    columns: list[str]
    folders: list[str]
    # The first release recorded none of these.
    masks: NotRequired[dict[str, Any]]
    repeats_dropped: NotRequired[int]
    dropped_upstream: NotRequired[
        dict[str, int]
    ]  # By the runs that it read, for each view's table.


def record_reading(session: Session, graph: Graph, view: View, sources: Sequence[str]) -> list[str]:
    """Record that the view is about to get rows from `sources`, and return their folders."""
    folders = source_folders(session, sources)
    view.traces = sorted(folders.union(view.traces))
    view.must_erase |= any(graph.views[s].must_erase for s in sources if s in graph.views)
    return sorted(folders)


def dropped_upstream(graph: Graph, sources: Sequence[str]) -> dict[str, int]:
    """The repeats that are missing from these tables as they are now."""
    dropped: dict[str, int] = {}
    for view in filter(None, map(graph.views.get, sources)):
        dropped |= view.runs[-1].get("dropped_upstream", {}) if view.runs else {}
        if view.repeats_dropped:
            dropped[view.table] = view.repeats_dropped
    return dropped


def record_writing(access: ViewAccess, view: View, run: ViewRun) -> list[ViewRun]:
    """Record that `run` is about to be written, and return the earlier runs that bronze keeps."""
    view.holds = sorted({*view.holds, *run["folders"]})
    earlier = [
        old
        for old in cast(list[ViewRun], view.runs)
        if old["version"] == run["version"] and access.may_hold(view, old["folders"])
    ]
    return earlier[-(KEPT_RUNS - 1) :]


def record_built(
    session: Session, view: View, runs: list[ViewRun], columns: list[dict[str, str]]
) -> None:
    """Record that the tables now hold just these `runs`."""
    holds = sorted({folder for run in runs for folder in run["folders"]})
    if holds != view.holds:
        view.epoch += 1
    view.runs, view.holds, view.columns = [dict(run) for run in runs], holds, columns
    view.built_at, view.error = func.clock_timestamp(), None
    if not view.deleted:
        source_changed(session, view.table)
    sync_view_access(session)


def mark_for_erasure(session: Session, folder_table: str) -> None:
    """Mark every view that reads the folder or ever has, even if it is blocked or deleted."""
    graph = lock_graph(session)
    for view in session.scalars(select(View).where(View.traces.contains([folder_table]))):
        view.must_erase = True
    for table in graph.downstream(folder_table):
        graph.views[table].must_erase = True


def next_to_erase(session: Session) -> str | None:
    """The table of the next view to erase, if any is marked.

    Upstream views come first, so that no build can copy the erased rows back.
    """
    marked = {view.table for view in session.scalars(select(View).where(View.must_erase))}
    return next(iter(lock_graph(session).build_order(sorted(marked))), None)


def record_erased(session: Session, table: str) -> None:
    if view := lock_graph(session).views.get(table):
        view.runs, view.holds, view.traces, view.must_erase = [], [], [], False
        if not view.was_blocked:
            request_build(session, table, actor=jobs.SYSTEM, reason="Rows were erased upstream")
