"""Sharing a view with an analyst, or with the analysts of a security group."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit
from lakedock.access.groups import checked_groups
from lakedock.access.policy import not_found
from lakedock.access.users import normalize_email
from lakedock.access.views import ViewAccess, sync_view_access
from lakedock.errors import ConflictError, InvalidError
from lakedock.registry.views import Graph, is_view, lock_graph
from lakedock.views.state import own_view
from registry_schema import Role, User, View, ViewShare


class Share(NamedTuple):
    row: ViewShare
    readers: int  # The analysts that it names who can read the view.
    lacking_grants: int  # Those who cannot.


def share_view(
    session: Session, actor: Actor, name: str, *, user: str | None, group: str | None
) -> ViewShare:
    """`user` is an id or an address. An admin who shares again opens the view's present folders."""
    graph = lock_graph(session)
    view = own_view(session, actor, name)
    if (user is None) == (group is None):
        raise InvalidError("Share with either a user or a group.", code="invalid_share")
    reader = None if user is None else find_colleague(session, user)
    if reader and (reader.role is Role.ADMIN or reader.id == view.owner_id):
        raise InvalidError(f"{reader.email} can read this view already.", code="invalid_share")
    group = None if group is None else checked_groups([group])[0]
    key = group and group.casefold()
    folders = sorted(folders_of(graph, view)) if actor.is_admin else []
    share = session.scalar(select(ViewShare).filter_by(view_id=view.id, user=reader, group_key=key))
    if share is None:
        share = ViewShare(view_id=view.id, user=reader, group_name=group, group_key=key)
        session.add(share)
    elif set(folders) <= set(share.folders):
        raise ConflictError("The view is shared with them already.", code="duplicate_share")
    share.folders, share.created_by = folders, actor.email
    session.flush()
    _record(session, actor, "view:share", view, share)
    sync_view_access(session)
    return share


def unshare_view(session: Session, actor: Actor, name: str, share_id: uuid.UUID) -> None:
    lock_graph(session)
    view = own_view(session, actor, name)
    share = session.scalar(select(ViewShare).filter_by(id=share_id, view_id=view.id))
    if share is None:
        raise not_found("share")
    _record(session, actor, "view:unshare", view, share)
    session.delete(share)
    session.flush()
    sync_view_access(session)


def shares_of(session: Session, view: View) -> list[Share]:
    if not (shares := _shares(session, view)):
        return []
    access = ViewAccess.of(session)
    others = select(User).where(User.active, User.role == Role.ANALYST, User.id != view.owner_id)
    analysts = session.scalars(others).all()

    def described(share: ViewShare) -> Share:
        named = [
            each
            for each in analysts
            if each.id == share.user_id or share.group_key in {g.casefold() for g in each.groups}
        ]
        readers = sum(access.sees(each, view) for each in named)
        return Share(share, readers, len(named) - readers)

    return [described(share) for share in shares]


def widen_admins_shares(session: Session, view: View, added: set[str]) -> None:
    """Open the folders that an admin's own edit adds to the shares that admins made."""
    for share in _shares(session, view):
        if share.folders:
            share.folders = sorted(added.union(share.folders))


def admins_shares(session: Session, graph: Graph, view: View) -> Sequence[ViewShare]:
    """The shares that need no grant, of this view and of those that read it."""
    ids = [view.id, *(graph.views[table].id for table in graph.downstream(view.table))]
    found = session.scalars(select(ViewShare).where(ViewShare.view_id.in_(ids)))
    return [share for share in found if share.folders]


def end_admins_shares(session: Session, graph: Graph, view: View) -> int:
    """An admin opened these views as they were. Other SQL could show all of their folders."""
    shares = admins_shares(session, graph, view)
    for share in shares:
        share.folders = []
    return len(shares)


def find_colleague(session: Session, id_or_address: str) -> User:
    """An active analyst or admin."""
    which = User.email == normalize_email(id_or_address)
    with suppress(ValueError):
        which = User.id == uuid.UUID(id_or_address)
    user = session.scalar(select(User).where(which, User.active, User.role != Role.VENDOR))
    if user is None:
        raise InvalidError(
            "No active analyst or admin has this address or id.", code="invalid_user"
        )
    return user


def _shares(session: Session, view: View) -> Sequence[ViewShare]:
    found = select(ViewShare).filter_by(view_id=view.id).order_by(ViewShare.created_at)
    return session.scalars(found).all()


def folders_of(graph: Graph, view: View) -> set[str]:
    upstream = graph.upstream(view.table)
    views = (view, *filter(None, map(graph.views.get, upstream)))
    tables = upstream.union(*(each.holds for each in views))
    return {table for table in tables if not is_view(table)}


def _record(session: Session, actor: Actor, action: str, view: View, share: ViewShare) -> None:
    reader = {"user": share.user.email} if share.user else {"group": share.group_name}
    detail = {"view": view.name, **reader, "folders": share.folders}
    audit.record(session, actor.email, action, audit.OK, **detail)
