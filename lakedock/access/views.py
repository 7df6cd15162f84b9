"""Which views may be read. This is computed from the grants each time, so it is never stale."""

import uuid
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, defer

from lakedock.access.actor import Actor
from lakedock.registry import jobs
from lakedock.registry.views import Graph, has_build, is_view, live_views, lock_graph, request_build
from registry_schema import Grant, Project, Role, User, Vendor, View


def visible_views(actor: Actor) -> Select[View]:
    if actor.is_admin:
        return live_views()
    return live_views().where(View.owner_id == actor.id, View.owner.has(role=Role.ANALYST))


class ViewAccess:
    """What the owners of a graph's views may read. The graph must hold those views' sources."""

    def __init__(self, session: Session, graph: Graph) -> None:
        self.graph = graph
        self._prefixes = _granted_prefixes(session, {v.owner_id for v in graph.views.values()})
        self._blocked: set[str] = set()
        for table in graph.build_order(graph.views):
            view = graph.views[table]
            may_query = view.owner.active and view.owner.role is not Role.VENDOR
            if not may_query or not self.may_read(view.owner, view.sources):
                self._blocked.add(table)

    @classmethod
    def of(cls, session: Session, actor: Actor | None = None) -> "ViewAccess":
        """For the views that `actor` sees, or for all."""
        views = live_views() if actor is None else visible_views(actor)
        return cls(session, Graph(session.scalars(views.options(defer(View.sql)))))

    def may_read(self, owner: User, tables: Iterable[str]) -> bool:
        return all(self._may_read(owner, table) for table in tables)

    def is_blocked(self, view: View) -> bool:
        """Whether the view's owner may no longer run its SQL."""
        return view.table in self._blocked

    def is_withheld(self, view: View) -> bool:
        """Whether nobody may read the view's tables.

        That is so if the view is blocked, or still holds rows that its owner may not read. After an
        edit, the tables can hold rows from folders that the new SQL does not name.
        """
        return self.is_blocked(view) or not self.may_read(view.owner, view.holds)

    def open_tables(self) -> set[str]:
        # Until a view's first build, the tables with its name may be those of a deleted view.
        views = self.graph.views.values()
        return {view.table for view in views if view.built_at and not self.is_withheld(view)}

    def _may_read(self, owner: User, table: str) -> bool:
        is_admin = owner.role is Role.ADMIN
        if not is_view(table):
            return is_admin or table.startswith(tuple(self._prefixes[owner.id]))
        view = self.graph.views.get(table)
        is_theirs = view is not None and (is_admin or view.owner_id == owner.id)
        return is_theirs and table not in self._blocked


def sync_view_access(session: Session) -> ViewAccess:
    """Queue the view builds that a change of access calls for. Call it in that transaction."""
    access = ViewAccess(session, lock_graph(session))
    for table in access.graph.build_order(access.graph.views):
        view = access.graph.views[table]
        is_blocked = access.is_blocked(view)
        if view.was_blocked and not is_blocked:
            request_build(session, table, actor=jobs.SYSTEM, reason="Access returned")
        elif access.is_withheld(view) and not (
            is_blocked or view.error or has_build(session, table)
        ):
            request_build(session, table, actor=jobs.SYSTEM, reason="Access to a kept run ended")
        view.was_blocked = is_blocked
    return access


def _granted_prefixes(session: Session, users: set[uuid.UUID]) -> dict[uuid.UUID, list[str]]:
    """The table name prefixes that each analyst's grants cover.

    A prefix cannot match another vendor or project, since no code has two underscores in a row.
    """
    prefixes = defaultdict(list)
    grants = (
        select(Grant.user_id, Vendor.code, Project.code)
        .join_from(Grant, Vendor, Vendor.id == Grant.vendor_id)
        .outerjoin(Project, Project.id == Grant.project_id)
        .where(Grant.user_id.in_(users))
    )
    for user, vendor, project in session.execute(grants) if users else ():
        prefixes[user].append(f"{vendor}__{project}__" if project else f"{vendor}__")
    return prefixes
