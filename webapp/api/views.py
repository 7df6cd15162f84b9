"""Saved views: defining them, following their builds, and reading their rows."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from flask import Response
from pydantic import Field
from sqlalchemy.orm import Session

from lakedock import views
from lakedock.access import Action
from lakedock.registry.db import transaction
from lakedock.views import ViewStatus
from lakedock.views.state import BLOCKED
from registry_schema import View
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


class ByName(Model):
    name: str


class NewView(JsonBody):
    name: str
    sql: str = Field(description="One query. A table named without a schema is gold's.")
    auto_refresh: bool = True


class ViewChange(JsonBody):
    name: str | None = Field(None, description=UNCHANGED)
    sql: str | None = None
    auto_refresh: bool | None = None


class ViewOut(Model):
    name: str
    table: str
    owner: str
    sql: str
    auto_refresh: bool
    status: ViewStatus
    error: str | None
    sources: list[str] = Field(description="The tables of the folders and views that it reads.")
    columns: list[ColumnOut] = Field(description="Those of gold, as last built.")
    built_at: datetime | None
    created_at: datetime


class BuildOut(Model):
    id: uuid.UUID = Field(description="The `_run_id` of its rows.")
    status: ViewStatus
    reason: str
    actor: str
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    rows: int | None
    error: str | None
    kept: bool = Field(description="Whether bronze still holds this run.")


@api.get("/views", responses={200: Listing[ViewOut]})
@requires(Action.SAVE_VIEW)
def list_views(query: SearchParams) -> Response:
    """List your views by name. An admin sees everyone's."""
    with transaction() as session:
        rows = views.visible_views(actor()).where(matching(query.q, View.name))
        page = page_of(session, rows, View.name, cursor=query.cursor, limit=query.limit)
        return listing(_to_models(session, page.items), page.next)


@api.post("/views", responses={201: ViewOut})
@requires(Action.SAVE_VIEW)
def create_view(body: NewView) -> Response:
    """Check a query, save it as a view, and queue its first build."""
    views.create_view(actor(), body.name, body.sql, auto_refresh=body.auto_refresh)
    return _view_response(body.name, 201)


@api.get(VIEW, responses={200: ViewOut})
def get_view(path: ByName) -> Response:
    """Read a view's definition and status."""
    return _view_response(path.name)


@api.patch(VIEW, responses={200: ViewOut})
def update_view(path: ByName, body: ViewChange) -> Response:
    """Change a view. New SQL queues a build, which discards the earlier runs."""
    body.check_unchanged(name=path.name)
    views.update_view(actor(), path.name, sql=body.sql, auto_refresh=body.auto_refresh)
    return _view_response(path.name)


@api.delete(VIEW, responses={204: None})
def delete_view(path: ByName) -> Response:
    """Delete a view and drop its tables, unless another view reads it."""
    views.delete_view(actor(), path.name)
    return Response(status=204)


@api.post(f"{VIEW}/rebuild", responses={202: ViewOut})
def rebuild_view(path: ByName) -> Response:
    """Queue a build, unless one is waiting already."""
    views.rebuild_view(actor(), path.name)
    return _view_response(path.name, 202)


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
    return respond_rows(view.table, query)


def _view_response(name: str, status: int = 200) -> Response:
    with transaction() as session:
        return respond(_to_models(session, [views.view_for(session, actor(), name)])[0], status)


def _to_models(session: Session, found: Sequence[View]) -> list[ViewOut]:
    return [
        ViewOut(
            name=view.name,
            table=view.table,
            owner=view.owner.email,
            sql=view.sql,
            auto_refresh=view.auto_refresh,
            status=status,
            error=BLOCKED if status is ViewStatus.BLOCKED else view.error,
            sources=view.sources,
            columns=[ColumnOut(**column) for column in view.columns],
            built_at=view.built_at,
            created_at=view.created_at,
        )
        for view, status in zip(found, views.statuses_of(session, actor(), found), strict=True)
    ]
