"""Saved views: defining them, following their builds, and reading their rows."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy.orm import Session

from lakedock import views
from lakedock.access import Action
from lakedock.registry.db import transaction
from lakedock.views import ViewStatus
from lakedock.views.sharing import Share
from registry_schema import Repeats, View
from webapp.api.base import (
    UNCHANGED,
    JsonBody,
    Listing,
    Model,
    SearchParams,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.api.query import ColumnOut, json_or_csv
from webapp.api.rows import RowsOut, RowsParams, respond_rows
from webapp.auth import actor
from webapp.paging import matching, page_of

api = blueprint("views")

VIEW = "/views/<name>"
STALE_HEADER = "Lakedock-Stale"


class ByName(Model):
    name: str


class NewView(JsonBody):
    name: str
    sql: str = Field(description="One query. A table named without a schema is gold's.")
    auto_refresh: bool = True
    repeats: Repeats = Field(Repeats.DROP, description="What to do with rows that are equal.")


class ViewChange(JsonBody):
    name: str | None = Field(None, description=UNCHANGED)
    sql: str | None = None
    auto_refresh: bool | None = None
    repeats: Repeats | None = None
    owner: str | None = Field(None, description="A user's address or id. Only for admins.")
    dry_run: bool = Field(False, description="Check the change and name what it breaks, only.")


class ViewOut(Model):
    name: str
    table: str
    owner: str
    sql: str
    auto_refresh: bool
    repeats: Repeats
    repeats_dropped: int | None = Field(description="By the build that its tables hold.")
    status: ViewStatus
    error: str | None
    stale: bool = Field(description="Whether a failed build keeps its rows from being current.")
    stale_because: list[str] = Field(description="The views that failed: itself, or upstream.")
    sources: list[str] = Field(description="The tables of the folders and views that it reads.")
    columns: list[ColumnOut] = Field(description="Those of gold, as last built.")
    built_at: datetime | None
    created_at: datetime


class ChangedView(ViewOut):
    breaks: list[str] = Field(description="The views that worked, and cannot after this change.")
    ends_admin_shares: int = Field(description="Admins' shares whose readers now need grants.")


class ByShare(ByName):
    id: uuid.UUID


class NewShare(JsonBody):
    user: str | None = Field(None, description="An analyst's address or id.")
    group: str | None = Field(None, description="A security group, in place of `user`.")


class ShareOut(Model):
    id: uuid.UUID
    user: uuid.UUID | None
    email: str | None
    group: str | None
    folders: list[str] = Field(description="An admin's share needs no grant for these.")
    readers: int = Field(description="The analysts that it names who can read the view.")
    lacking_grants: int = Field(description="Those who cannot, for want of a grant.")
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, share: Share) -> Self:
        row = share.row
        return cls(
            id=row.id,
            user=row.user_id,
            email=row.user.email if row.user else None,
            group=row.group_name,
            folders=row.folders,
            readers=share.readers,
            lacking_grants=share.lacking_grants,
            created_by=row.created_by,
            created_at=row.created_at,
        )


class BuildOut(Model):
    id: uuid.UUID = Field(description="The `_run_id` of its rows.")
    status: ViewStatus
    reason: str
    actor: str
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    rows: int | None
    repeats_dropped: int | None
    error: str | None
    kept: bool = Field(description="Whether bronze still holds this run.")


@api.get("/views", responses={200: Listing[ViewOut]})
@requires(Action.SAVE_VIEW)
def list_views(query: SearchParams) -> Response:
    """List your views and those shared with you, by name. An admin sees everyone's."""
    with transaction() as session:
        rows = views.visible_views(actor()).where(matching(query.q, View.name))
        page = page_of(session, rows, View.name, cursor=query.cursor, limit=query.limit)
        return listing(_to_models(session, page.items), page.next)


@api.post("/views", responses={201: ViewOut})
@requires(Action.SAVE_VIEW)
def create_view(body: NewView) -> Response:
    """Check a query, save it as a view, and queue its first build."""
    views.create_view(
        actor(), body.name, body.sql, auto_refresh=body.auto_refresh, repeats=body.repeats
    )
    return respond(_view_out(body.name), 201)


@api.get(VIEW, responses={200: ViewOut})
def get_view(path: ByName) -> Response:
    """Read a view's definition and status."""
    return respond(_view_out(path.name))


@api.patch(VIEW, responses={200: ChangedView})
def update_view(path: ByName, body: ViewChange) -> Response:
    """Change a view. New SQL queues a build, which discards the earlier runs."""
    body.check_unchanged(name=path.name)
    change = views.plan_change(actor(), path.name, sql=body.sql, owner=body.owner)
    if not body.dry_run:
        views.update_view(actor(), change, auto_refresh=body.auto_refresh, repeats=body.repeats)
    return respond(
        ChangedView(
            **dict(_view_out(path.name)), breaks=change.breaks, ends_admin_shares=change.ends_shares
        )
    )


@api.delete(VIEW, responses={204: None})
def delete_view(path: ByName) -> Response:
    """Delete a view and drop its tables, unless another view reads it."""
    views.delete_view(actor(), path.name)
    return Response(status=204)


@api.post(f"{VIEW}/rebuild", responses={202: ViewOut})
def rebuild_view(path: ByName) -> Response:
    """Queue a build, unless one is waiting already."""
    views.rebuild_view(actor(), path.name)
    return respond(_view_out(path.name), 202)


@api.get(f"{VIEW}/builds", responses={200: Listing[BuildOut]})
def list_view_builds(path: ByName) -> Response:
    """List a view's latest 50 builds, newest first."""
    with transaction() as session:
        builds = views.builds_of(session, views.view_for(session, actor(), path.name))
    return listing((BuildOut(**asdict(build)) for build in builds), None)


@api.get(f"{VIEW}/rows", responses={200: json_or_csv(RowsOut)})
def read_view_rows(path: ByName, query: RowsParams) -> Response:
    """Page through one layer of a view, or download it. A blocked view answers 503."""
    with transaction() as session:
        view = views.view_for(session, actor(), path.name)
        views.require_open(session, view)
        is_stale = bool(views.states_of(session, actor(), [view])[0].stale_because)
    response = respond_rows(view.table, query, order=views.order_of(view), stale=is_stale)
    if is_stale:  # A download has no other place for it.
        response.headers[STALE_HEADER] = "true"
    return response


@api.get(f"{VIEW}/shares", responses={200: Listing[ShareOut]})
def list_view_shares(path: ByName) -> Response:
    """List whom a view is shared with, oldest first."""
    with transaction() as session:
        shares = views.shares_of(session, views.own_view(session, actor(), path.name))
        return listing(map(ShareOut.of, shares), None)


@api.post(f"{VIEW}/shares", responses={201: ShareOut})
def share_view(path: ByName, body: NewShare) -> Response:
    """Share a view. Its readers also need grants for its folders, unless an admin shares it."""
    with transaction() as session:
        added = views.share_view(session, actor(), path.name, user=body.user, group=body.group)
        shares = views.shares_of(session, views.own_view(session, actor(), path.name))
        return respond(ShareOut.of(next(each for each in shares if each.row is added)), 201)


@api.delete(f"{VIEW}/shares/<uuid:id>", responses={204: None})
def unshare_view(path: ByShare) -> Response:
    """End a share at once. Views that its readers built on this one are blocked."""
    with transaction() as session:
        views.unshare_view(session, actor(), path.name, path.id)
    return Response(status=204)


def _view_out(name: str) -> ViewOut:
    with transaction() as session:
        return _to_models(session, [views.view_for(session, actor(), name)])[0]


def _to_models(session: Session, found: Sequence[View]) -> list[ViewOut]:
    return [
        ViewOut(
            name=view.name,
            table=view.table,
            owner=view.owner.email,
            sql=view.sql,
            auto_refresh=view.auto_refresh,
            repeats=view.repeats,
            repeats_dropped=view.repeats_dropped,
            status=state.status,
            error=state.error,
            stale=bool(state.stale_because),
            stale_because=state.stale_because,
            sources=view.sources,
            columns=[ColumnOut(**column) for column in view.columns],
            built_at=view.built_at,
            created_at=view.created_at,
        )
        for view, state in zip(found, views.states_of(session, actor(), found), strict=True)
    ]
