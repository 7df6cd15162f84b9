"""Which views may be read. This is computed from the grants each time, so it is never stale."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, Select, exists, false, func, select, true
from sqlalchemy.orm import Session, defer, lazyload

from lakedock.access.actor import Actor
from lakedock.names import VIEW_PREFIX
from lakedock.registry import jobs
from lakedock.registry.events import emit
from lakedock.registry.folders import removed_tables
from lakedock.registry.views import Graph, has_build, is_view, live_views, lock_graph, request_build
from registry_schema import EventType, Folder, Grant, Project, Role, User, Vendor, View, ViewShare

BLOCKED = (
    "The view's owner is switched off, or may no longer read one of its sources. It builds again "
    "by itself when an admin restores their access or gives it to another owner, or when its SQL "
    "is edited."
)
WITHHELD = (
    "The view's tables hold rows that its owner may no longer read. They open again when a build "
    "has replaced them."
)
NOT_BUILT = "The view has no tables yet. Wait until its status is ready."
NEVER_BUILT = "The view has no tables, because its first build failed. Its page says why."


def visible_views(actor: Actor) -> Select[View]:
    """The views that `ViewAccess.sees`, as a query that can be searched and paged."""
    views = live_views()
    if actor.scopes:
        views = views.where((VIEW_PREFIX + View.name).in_(sorted(actor.scopes.reads)))
    if actor.role is not Role.ANALYST:
        return views.where(true() if actor.role is Role.ADMIN else false())
    return views.where((View.owner_id == actor.id) | _is_shared_with(actor))


class ViewAccess:
    """Who may read a graph's views, and what their owners may. It must hold their sources."""

    def __init__(self, session: Session, graph: Graph, reader: Actor | None = None) -> None:
        """With a `reader`, it answers only for them and for the owners."""
        self.graph = graph
        self._shares: dict[uuid.UUID, list[ViewShare]] = defaultdict(list)
        self._prefixes: dict[uuid.UUID, list[str]] = {}
        self._removed: set[str] = set()
        if views := graph.views.values():
            self._removed = removed_tables(session)
            users = None if reader is None else {reader.id, *(view.owner_id for view in views)}
            self._prefixes = _granted_prefixes(session, users)
            shares = select(ViewShare).where(ViewShare.view_id.in_([view.id for view in views]))
            for share in session.scalars(shares.options(lazyload(ViewShare.user))):
                self._shares[share.view_id].append(share)
        self._blocked: set[str] = set()
        for table in graph.build_order(graph.views):
            view = graph.views[table]
            may_query = view.owner.active and view.owner.role is not Role.VENDOR
            if not may_query or not self.may_read(view.owner, view.sources):
                self._blocked.add(table)

    @classmethod
    def of(cls, session: Session, actor: Actor | None = None) -> "ViewAccess":
        """For the views that `actor` sees and those that they read, or for all."""
        wanted = live_views() if actor is None else visible_views(actor)
        views = list(session.scalars(wanted.options(defer(View.sql))))
        asked = {view.table for view in views}
        while missing := {s for view in views for s in view.sources if is_view(s)} - asked:
            asked |= missing
            names = [table.removeprefix(VIEW_PREFIX) for table in missing]
            views += session.scalars(live_views().where(View.name.in_(names)))
        return cls(session, Graph(views), actor)

    def sees(self, user: User | Actor, view: View) -> bool:
        if isinstance(user, Actor) and not user.has_read_scope(view.table):
            return False
        return _controls(user, view) or any(self._shares_for(user, view))

    def seen_by(self, user: User | Actor) -> list[View]:
        return [view for view in self.graph.views.values() if self.sees(user, view)]

    def may_read(self, user: User | Actor, tables: Iterable[str]) -> bool:
        return all(self._may_read(user, table) for table in tables)

    def may_hold(self, view: View, folders: Iterable[str]) -> bool:
        """Whether the owner may read rows of these folders: by a grant, or by a view that it reads.

        The second counts only for builds of the present SQL. Earlier ones read other views.
        """
        rest = {folder for folder in folders if not self._may_read(view.owner, folder)}
        if rest and all(run["version"] == view.version for run in view.runs):
            for source in filter(None, map(self.graph.views.get, self.graph.upstream(view.table))):
                rest = rest.difference(*(s.folders for s in self._shares_for(view.owner, source)))
        return not rest

    def is_blocked(self, view: View) -> bool:
        """Whether the view's owner may no longer run its SQL."""
        return view.table in self._blocked

    def is_withheld(self, view: View) -> bool:
        """Whether nobody may read the view's tables.

        That is so if the view is blocked, or still holds rows that its owner may not read. After an
        edit, the tables can hold rows from folders that the new SQL does not name.
        """
        return self.is_blocked(view) or not self.may_hold(view, view.holds)

    def why_closed(self, view: View) -> str | None:
        if self.is_withheld(view):
            return BLOCKED if self.is_blocked(view) else WITHHELD
        # Until a view's first build, the tables with its name may be those of a deleted view.
        if view.built_at is None:
            return NEVER_BUILT if view.error else NOT_BUILT
        return None

    def open_tables(self) -> set[str]:
        return {table for table, view in self.graph.views.items() if not self.why_closed(view)}

    def open_to(self, user: User | Actor) -> set[str]:
        return {view.table for view in self.seen_by(user) if not self.why_closed(view)}

    def readers(self, session: Session) -> Iterator[tuple[str, str]]:
        """Each open table, with its owner's address and with that of each analyst who shares it."""
        active = select(User).where(User.active, User.role == Role.ANALYST)
        analysts = session.scalars(active).all() if self._shares else []
        for table in self.open_tables():
            view = self.graph.views[table]
            yield view.owner.email, table
            if view.id in self._shares:
                yield from ((each.email, table) for each in analysts if self.sees(each, view))

    def _may_read(self, user: User | Actor, table: str) -> bool:
        if table in self._removed:
            return False
        if not is_view(table):
            prefixes = tuple(self._prefixes.get(user.id, ()))
            return user.role is Role.ADMIN or f"{table}__".startswith(prefixes)
        view = self.graph.views.get(table)
        return view is not None and self.sees(user, view) and table not in self._blocked

    def _shares_for(self, user: User | Actor, view: View) -> Iterator[ViewShare]:
        """The shares that name the user, and under which they may read all the view's folders."""
        groups = {group.casefold() for group in user.groups}
        for share in self._shares.get(view.id, ()) if user.role is Role.ANALYST else ():
            if share.user_id == user.id or share.group_key in groups:
                needed = {*view.holds, *view.sources}.difference(share.folders)
                if self.may_read(user, (table for table in needed if not is_view(table))):
                    yield share


def may_change(actor: Actor, view: View) -> bool:
    return actor.scopes is None and _controls(actor, view)


def _controls(user: User | Actor, view: View) -> bool:
    return user.role is Role.ADMIN or (user.role is Role.ANALYST and view.owner_id == user.id)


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
        if is_blocked and not view.was_blocked:
            emit(session, EventType.VIEW_BLOCKED, view)
        view.was_blocked = is_blocked
    return access


def _granted_prefixes(session: Session, users: set[uuid.UUID] | None) -> dict[uuid.UUID, list[str]]:
    """The prefixes of `TABLE__` that each analyst's grants cover.

    A prefix cannot match another vendor, project or folder, since no code has two underscores in a
    row.
    """
    prefixes = defaultdict(list)
    grants = (
        select(Grant.user_id, Vendor.code, Project.code, Folder.code)
        .join_from(Grant, Vendor, Vendor.id == Grant.vendor_id)
        .outerjoin(Project, Project.id == Grant.project_id)
        .outerjoin(Folder, Folder.id == Grant.folder_id)
        .where(true() if users is None else Grant.user_id.in_(users))
    )
    for user, *codes in session.execute(grants):
        prefixes[user].append("".join(f"{code}__" for code in codes if code))
    return prefixes


def _is_shared_with(actor: Actor) -> ColumnElement[bool]:
    needed = func.jsonb_array_elements_text(View.holds.concat(View.sources)).table_valued("value")
    prefix = func.concat(Vendor.code, "__", Project.code + "__", Folder.code + "__")
    is_granted = (
        select(Grant.id)
        .join(Vendor, Vendor.id == Grant.vendor_id)
        .outerjoin(Project, Project.id == Grant.project_id)
        .outerjoin(Folder, Folder.id == Grant.folder_id)
        .where(Grant.user_id == actor.id)
        .where(func.starts_with(func.concat(needed.c.value, "__"), prefix))
        .correlate(needed)
        .exists()
    )
    lacks_a_folder = (
        select(needed)
        .where(~func.starts_with(needed.c.value, VIEW_PREFIX))
        .where(~ViewShare.folders.has_key(needed.c.value), ~is_granted)
        .correlate(View, ViewShare)
        .exists()
    )
    groups = [group.casefold() for group in actor.groups]
    names_them = (ViewShare.user_id == actor.id) | ViewShare.group_key.in_(groups)
    return exists().where(ViewShare.view_id == View.id, names_them, ~lacks_a_folder)
