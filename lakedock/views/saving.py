"""Creating, editing and deleting views. Each function has transactions of its own."""

import uuid
from dataclasses import dataclass

from sqlalchemy.orm import Session

from lakedock.access import Action, Actor, require, tokens
from lakedock.access.views import BLOCKED, ViewAccess, sync_view_access
from lakedock.errors import ConflictError, ForbiddenError, InvalidError
from lakedock.names import check_code, view_table
from lakedock.registry.db import transaction
from lakedock.registry.views import Graph, is_view, load_graph, lock_graph, request_build
from lakedock.schema.wording import counted
from lakedock.sql import checks, running
from lakedock.sql.errors import MaskedColumnError
from lakedock.views import dependents, query, sharing
from lakedock.views.checking import CheckedQuery, check_query
from lakedock.views.state import ViewBlockedError, own_view, record_view
from registry_schema import Repeats, User, View

SAVE_AUDIT_ACTION = "view:save"  # The action under which a view's refused SQL is audited.


class RepeatsError(InvalidError):
    """The result has repeats, or may have, and its author has not said whether to keep them."""

    code = "view_repeats"


@dataclass(frozen=True)
class ViewChange:
    """A change that has been checked, and not yet made. What is None stays as it is."""

    view_id: uuid.UUID
    name: str
    query: CheckedQuery | None
    owner_id: uuid.UUID | None
    breaks: list[str]  # The views that work now, and would not after it.
    ends_shares: int  # The shares by admins whose readers will need grants after it.


def create_view(
    actor: Actor,
    name: str,
    sql: str,
    *,
    auto_refresh: bool = True,
    repeats: Repeats | None = Repeats.DROP,
) -> View:
    """With `repeats` None, raise RepeatsError unless the result has none."""
    with transaction() as session:
        require(session, actor, Action.SAVE_VIEW)
        _check_name_unused(lock_graph(session), check_code(name, "view"))
    checked = _checked(actor, actor, name, sql)
    if repeats is None:
        require_no_repeats(actor, checked)
    with transaction() as session:
        graph = lock_graph(session)
        _check_name_unused(graph, name)
        _recheck_sources(graph, view_table(name), checked.sources)
        view = View(
            name=name,
            owner_id=actor.id,
            sql=checked.sql,
            sources=checked.sources,
            auto_refresh=auto_refresh,
            repeats=repeats or Repeats.DROP,
        )
        session.add(view)
        request_build(session, view.table, actor=actor.email, reason="Created")
        record_view(session, actor.email, "view:create", view, repeats=view.repeats)
        sync_view_access(session)
    return view


def require_no_repeats(actor: Actor, checked: CheckedQuery) -> None:
    count = checked.count_repeats(actor)
    if count is None:
        found = "The result may have repeated rows: they could not be counted just now."
    elif count.repeats:
        found = f"The result has {count.rows:,} rows, with {counted(count.repeats, 'repeat')}."
    else:
        return
    raise RepeatsError(f"{found} Choose whether to keep them.")


def plan_change(
    actor: Actor, name: str, *, sql: str | None = None, owner: str | None = None
) -> ViewChange:
    """New SQL is checked with the owner's rights, whoever sends it.

    `owner` is a user's id or address.
    """
    with transaction() as session:
        view = own_view(session, actor, name)
        heir = None if owner is None else _new_owner(session, actor, view, owner)
    checked, breaks = None, []
    if sql is not None and sql != view.sql:
        checked = _checked(actor, Actor.of(heir or view.owner), name, sql)
        breaks = dependents.broken_by_columns(actor, view, checked.columns)
    with transaction() as session:
        sources = checked.sources if checked else view.sources
        if heir and not checked:
            _require_reader(session, heir, sources)
            _require_member(view, heir)
        if heir or checked:
            breaks += dependents.blocked_by_change(
                session, actor, view, heir, sources, bool(checked)
            )
        is_analysts_edit = checked and not actor.is_admin
        ended = (
            sharing.admins_shares(session, load_graph(session), view) if is_analysts_edit else ()
        )
    return ViewChange(
        view.id, name, checked, heir.id if heir else None, sorted(set(breaks)), len(ended)
    )


def update_view(
    actor: Actor,
    change: ViewChange,
    *,
    auto_refresh: bool | None = None,
    repeats: Repeats | None = None,
) -> View:
    with transaction() as session:
        graph = lock_graph(session)
        view = own_view(session, actor, change.name)
        if view.id != change.view_id:
            raise ConflictError("The view was deleted and made anew meanwhile. Edit that one.")
        if change.owner_id:
            before, view.owner = view.owner.email, session.get_one(User, change.owner_id)
            detail = {"owner": view.owner.email, "before": before}
            record_view(session, actor.email, "view:transfer", view, **detail)
        if change.query:
            _recheck_sources(graph, view.table, change.query.sources)
            read_before = sharing.folders_of(graph, view)
            view.sql, view.sources = change.query.sql, change.query.sources
            view.version, view.error = view.version + 1, None
            if actor.is_admin:
                added = sharing.folders_of(graph, view) - read_before
                sharing.widen_admins_shares(session, view, added)
            elif ended := sharing.end_admins_shares(session, graph, view):
                record_view(session, actor.email, "view:unshare", view, admins_shares=ended)
            request_build(session, view.table, actor=actor.email, reason="Edited")
        if repeats and repeats is not view.repeats:
            view.repeats = repeats
            request_build(
                session, view.table, actor=actor.email, reason=f"Set to {repeats} repeats"
            )
        if auto_refresh and not view.auto_refresh:
            request_build(session, view.table, actor=actor.email, reason="Refreshing switched on")
        if auto_refresh is not None:
            view.auto_refresh = auto_refresh
        record_view(session, actor.email, "view:update", view, repeats=view.repeats)
        sync_view_access(session)
    return view


def rebuild_view(actor: Actor, name: str) -> View:
    with transaction() as session:
        access = ViewAccess(session, lock_graph(session))
        view = own_view(session, actor, name)
        if access.is_blocked(view):
            raise ViewBlockedError(BLOCKED)
        request_build(session, view.table, actor=actor.email, reason="Requested")
    return view


def delete_view(actor: Actor, name: str) -> None:
    """Mark the view as deleted.

    A job drops its tables later, since a build may still be writing.
    """
    with transaction() as session:
        lock_graph(session)
        view = own_view(session, actor, name)
        if readers := dependents.readers_of(session, actor, view):
            raise ConflictError(
                f"The view {name} is read by {', '.join(readers)}. Edit or delete what reads it "
                "first, or stop sharing it with that view's owner.",
                code="view_in_use",
            )
        view.deleted = True
        request_build(session, view.table, actor=actor.email, reason="Name used before")
        record_view(session, actor.email, "view:delete", view)
        # Its name is free again, and a token for this view must not read the next.
        tokens.drop_scope(session, f"read:{view.table}", by=actor.email)


def _checked(actor: Actor, owner: Actor, name: str, sql: str) -> CheckedQuery:
    try:
        return check_query(actor, owner, view_table(name), sql)
    except ForbiddenError as error:
        running.record_refusal(actor, SAVE_AUDIT_ACTION, sql, error)
        raise


def _new_owner(session: Session, actor: Actor, view: View, owner: str) -> User | None:
    if owner.strip().lower() in (view.owner.email, str(view.owner_id)):
        return None
    if not actor.is_admin:
        raise ForbiddenError("Only an admin can give a view to another owner.")
    return sharing.find_colleague(session, owner)


def _require_reader(session: Session, user: User, sources: list[str]) -> None:
    access = ViewAccess.of(session)
    if closed := [table for table in sources if not access.may_read(user, [table])]:
        raise InvalidError(
            f"{user.email} may not read {', '.join(closed)}, so the view would be blocked. First "
            "grant them each dataset, and give or share with them each view.",
            code="invalid_owner",
        )


def _require_member(view: View, heir: User) -> None:
    """Raise if the new owner could not compare the values that the present one can."""

    def refusal_for(user: User) -> MaskedColumnError | None:
        try:
            query.protect(statement, Actor.of(user), Actor.of(user))
        except MaskedColumnError as error:
            return error
        return None

    statement = checks.read_text(view.sql, query.context_of(""))
    if (error := refusal_for(heir)) and not refusal_for(view.owner):
        raise InvalidError(
            f"{heir.email} could not build this view. {error.message}", code="invalid_owner"
        )


def _check_name_unused(graph: Graph, name: str) -> None:
    if view_table(name) in graph.views:
        raise ConflictError(f"The name {name} is taken. Choose another.", code="code_taken")


def _recheck_sources(graph: Graph, table: str, sources: list[str]) -> None:
    """Check the sources again, since other views may have changed while Trino checked this one."""
    query.check_no_cycle(graph, table, sources)
    if gone := [source for source in sources if is_view(source) and source not in graph.views]:
        raise InvalidError(f"{gone[0]} has just been deleted. Read something else.")
