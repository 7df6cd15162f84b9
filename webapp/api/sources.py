"""The sources from which files are picked up."""

import uuid
from datetime import datetime
from typing import Literal, Self

from flask import Response
from pydantic import ConfigDict, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import Action, folder_for, project_for
from lakedock.inbox.sources import records
from lakedock.inbox.sources.config import Credentials, Location, SourceConfig
from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from registry_schema import Folder, Project
from registry_schema.sources import ObjectState, Source, SourceObject
from webapp.api.base import (
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.errors import raise_invalid
from webapp.paging import page_of

api = blueprint("sources")

SOURCE = "/sources/<uuid:id>"
Status = Literal["paused", "polling", "failing", "working"]


class NewSource(SourceConfig):
    vendor: str
    project: str
    folder: str | None = Field(None, description="Without it, files go to the project's inbox.")
    credentials: Credentials


class SourceChange(JsonBody):
    name: str | None = None
    location: Location | None = Field(None, description="The whole of it.")
    credentials: Credentials | None = Field(None, description="Needed if the server changes.")
    pattern: str | None = None
    schedule: str | None = None
    timezone: str | None = None
    settle_seconds: int | None = None
    paused: bool | None = None


class SourceOut(SourceConfig):
    id: uuid.UUID
    vendor: str
    project: str
    folder: str | None
    status: Status
    created_at: datetime
    next_poll_at: datetime | None
    last_success_at: datetime | None
    last_error_at: datetime | None
    last_error: str | None
    last_error_code: str | None

    @classmethod
    def of(cls, source: Source) -> Self:
        times = ("created_at", "next_poll_at", "last_success_at", "last_error_at")
        return cls.model_construct(
            **dict(records.config_of(source)),
            **{name: getattr(source, name) for name in (*times, "last_error", "last_error_code")},
            id=source.id,
            vendor=source.project.vendor.code,
            project=source.project.code,
            folder=source.folder.code if source.folder else None,
            status=_status(source),
        )


class SourceFileOut(Model):
    model_config = ConfigDict(from_attributes=True)

    name: str
    size: int
    state: ObjectState
    at: datetime
    error: str | None


def _status(source: Source) -> Status:
    if source.next_poll_at is None:
        return "paused"
    if source.next_poll_at <= datetime.now(source.next_poll_at.tzinfo):
        return "polling"
    return "failing" if source.is_failing else "working"


def place_for(
    session: Session, vendor: str, project: str, folder: str | None = None
) -> Project | Folder:
    if folder is None:
        return project_for(session, actor(), Action.MANAGE_HIERARCHY, vendor, project)
    return folder_for(
        session, actor(), Action.MANAGE_HIERARCHY, FolderPath(vendor, project, folder)
    )


@api.get("/sources", responses={200: Listing[SourceOut]})
@requires(Action.MANAGE_HIERARCHY)
def list_sources(query: Paging) -> Response:
    """List sources, oldest first."""
    with transaction() as session:
        rows = records.live_sources()
        page = page_of(
            session, rows, Source.created_at, Source.id, cursor=query.cursor, limit=query.limit
        )
        return listing(map(SourceOut.of, page.items), page.next)


@api.post("/sources", responses={201: SourceOut})
@requires(Action.MANAGE_HIERARCHY)
def add_source(body: NewSource) -> Response:
    """Give a project or a folder a source. Its first poll starts at once."""
    config = SourceConfig.model_construct(
        **{k: getattr(body, k) for k in SourceConfig.model_fields}
    )
    with transaction() as session:
        place = place_for(session, body.vendor, body.project, body.folder)
        source = records.add_source(session, place, config, body.credentials, by=actor().email)
        return respond(SourceOut.of(source), 201)


@api.get(SOURCE, responses={200: SourceOut})
@requires(Action.MANAGE_HIERARCHY)
def get_source(path: ById) -> Response:
    """Read a source, with its last success and error. Its credentials are never shown."""
    with transaction() as session:
        return respond(SourceOut.of(records.source_for(session, actor(), path.id)))


@api.patch(SOURCE, responses={200: SourceOut})
@requires(Action.MANAGE_HIERARCHY)
def change_source(path: ById, body: SourceChange) -> Response:
    """Change, pause or resume a source."""
    changes = body.model_dump(exclude_none=True, exclude={"credentials"})
    with transaction() as session:
        source = records.source_for(session, actor(), path.id, lock=True)
        try:
            config = SourceConfig.model_validate(records.config_of(source).model_dump() | changes)
        except ValidationError as error:
            raise_invalid(error)
        records.change_source(session, source, config, body.credentials, by=actor().email)
        return respond(SourceOut.of(source))


@api.delete(SOURCE, responses={204: None})
@requires(Action.MANAGE_HIERARCHY)
def remove_source(path: ById) -> Response:
    """Remove a source and its credentials. The files that it brought stay."""
    with transaction() as session:
        source = records.source_for(session, actor(), path.id, lock=True)
        records.remove_source(session, source, by=actor().email)
    return Response(status=204)


@api.post(f"{SOURCE}/poll", responses={202: SourceOut})
@requires(Action.MANAGE_HIERARCHY)
def poll_source(path: ById) -> Response:
    """Poll now, and try the refused files again. The `status` is `polling` until it ends."""
    with transaction() as session:
        source = records.source_for(session, actor(), path.id, lock=True)
        records.ask_for_poll(session, source, by=actor().email)
        return respond(SourceOut.of(source), 202)


@api.get(f"{SOURCE}/files", responses={200: Listing[SourceFileOut]})
@requires(Action.MANAGE_HIERARCHY)
def list_source_files(path: ById, query: Paging) -> Response:
    """List the versions of files that were seen at a source, latest first."""
    with transaction() as session:
        source = records.source_for(session, actor(), path.id)
        rows = select(SourceObject).filter_by(source_id=source.id)
        page = page_of(
            session, rows, SourceObject.id, cursor=query.cursor, limit=query.limit, descending=True
        )
        return listing(map(SourceFileOut.model_validate, page.items), page.next)
