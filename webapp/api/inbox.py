"""A project's inbox: its routes, what was delivered to it, and the parts that wait there."""

import uuid
from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import inbox
from lakedock.access import Action, file_for, project_for
from lakedock.errors import NotFoundError
from lakedock.inbox import waiting
from lakedock.inbox.other_parts import give_folder
from lakedock.inbox.routes import RouteRule, routes_of, set_routes
from lakedock.intake.shared_originals import audit_delivery, files_of
from lakedock.registry.db import transaction
from registry_schema import File, Project
from registry_schema.inbox import Delivery, WaitingPart
from webapp import transfers
from webapp.api.base import (
    FILE,
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    blueprint,
    content,
    listing,
    respond,
)
from webapp.api.files import UPLOAD_BODY, FileOut
from webapp.api.hierarchy import ByProject
from webapp.auth import actor
from webapp.deliveries import delivery_for, folder_in, stored_download, waiting_part_for
from webapp.incoming import least_upload_size
from webapp.paging import page_of
from webapp.uploads import UploadStream, idempotency_key

api = blueprint("inbox")

PROJECT = "/projects/<vendor>/<project>"


class RouteBody(JsonBody):
    file: str | None = Field(None, description="A pattern for the upload's name, such as *.zip.")
    member: str | None = Field(None, description="A pattern for the name of a file in a zip.")
    sheet: str | None = Field(None, description="A pattern for a sheet's name.")
    folder: str | None = Field(description="A folder's code, or null if the parts are not wanted.")


class Routes(JsonBody):
    routes: list[RouteBody] = Field(description="The first that matches a part decides.")


class InProject(ByProject):
    id: uuid.UUID


class ByPart(ById):
    number: int


class ToFolder(JsonBody):
    folder: str = Field(description="The code of a folder in the same project.")


class WaitingOut(Model):
    id: uuid.UUID
    file: str = Field(description="The name of the upload that it came in.")
    member: str | None
    sheet: str | None
    size: int
    uploaded_at: datetime

    @classmethod
    def of(cls, part: WaitingPart) -> Self:
        own = {key: getattr(part, key) for key in ("id", "member", "sheet", "size")}
        return cls(**own, file=part.delivery.name, uploaded_at=part.delivery.uploaded_at)


class DeliveryOut(Model):
    id: uuid.UUID
    name: str
    size: int
    sha256: str
    uploaded_by: str
    uploaded_at: datetime
    has_original: bool = Field(description="Whether it was split, and is also kept as it was sent.")
    files: list[FileOut] = Field(description="One for each folder that got any of its parts.")
    waiting: list[WaitingOut]

    @classmethod
    def of(cls, session: Session, delivery: Delivery) -> Self:
        parts = select(WaitingPart).filter_by(delivery_id=delivery.id).order_by(WaitingPart.seq)
        derived = {
            "has_original": delivery.key is not None,
            "files": [
                FileOut.of(file)
                for file in files_of(session, delivery.id)
                if not file.folder.removed_at
            ],
            "waiting": [*map(WaitingOut.of, session.scalars(parts))],
        }
        return cls.model_validate(
            {key: getattr(delivery, key, None) for key in cls.model_fields} | derived
        )


@api.post(f"{PROJECT}/inbox", request_body=UPLOAD_BODY, responses={202: DeliveryOut})
def upload_to_inbox(path: ByProject) -> Response:
    """Upload one file, whose parts go where the routes say. What no route takes waits.

    A retry with the same `Idempotency-Key` header and content gives the first try's answer.
    """
    with transaction() as session:
        project = _project(session, Action.UPLOAD, path)
    key, upload = idempotency_key(), UploadStream()
    sent = inbox.receive(
        project,
        upload.name,
        upload,
        actor=actor().email,
        least_size=least_upload_size(),
        idempotency_key=key,
    )
    with transaction() as session:
        return respond(DeliveryOut.of(session, session.get_one(Delivery, sent.id)), 202)


@api.get(f"{PROJECT}/inbox", responses={200: Listing[DeliveryOut]})
def list_inbox(path: ByProject, query: Paging) -> Response:
    """List the inbox's uploads, oldest first, each with its files and the parts that wait."""
    with transaction() as session:
        rows = select(Delivery).filter_by(project_id=_project(session, Action.UPLOAD, path).id)
        page = page_of(session, rows, Delivery.seq, cursor=query.cursor, limit=query.limit)
        return listing((DeliveryOut.of(session, each) for each in page.items), page.next)


@api.get(
    f"{PROJECT}/inbox/<uuid:id>/original", responses={200: content("application/octet-stream")}
)
def download_delivery(path: InProject) -> Response:
    """Download, exactly as it was sent, an upload that was split."""
    transfers.admit()
    with transaction() as session:
        delivery = delivery_for(session, _project(session, Action.READ_ORIGINAL, path), path.id)
        if delivery.key is None:
            raise NotFoundError("This upload was not split, or has been erased.", code="erased")
        tables = sorted({file.folder.table for file in files_of(session, delivery.id)})
        audit_delivery(session, actor().email, "download:original", delivery, tables=tables)
        return stored_download(delivery.key, delivery.size, delivery.name)


@api.get(f"{PROJECT}/waiting", responses={200: Listing[WaitingOut]})
def list_waiting(path: ByProject, query: Paging) -> Response:
    """List the parts that no route has taken, oldest first."""
    with transaction() as session:
        rows = waiting.waiting_in(_project(session, Action.UPLOAD, path))
        page = page_of(session, rows, WaitingPart.seq, cursor=query.cursor, limit=query.limit)
        return listing(map(WaitingOut.of, page.items), page.next)


@api.post(f"{PROJECT}/waiting/<uuid:id>", responses={202: FileOut})
def send_waiting(path: InProject, body: ToFolder) -> Response:
    """Send a part that waits to a folder."""
    with transaction() as session:
        project = _project(session, Action.UPLOAD, path)
        part, folder = (
            waiting_part_for(session, project, path.id),
            folder_in(session, project, body.folder),
        )
    return _accepted(waiting.send([part], folder, actor=actor().email))


@api.delete(f"{PROJECT}/waiting/<uuid:id>", responses={204: None})
def discard_waiting(path: InProject) -> Response:
    """Discard a part that waits."""
    with transaction() as session:
        part = waiting_part_for(session, _project(session, Action.CHANGE_FILE, path), path.id)
    waiting.discard([part], actor=actor().email)
    return Response(status=204)


@api.post(f"{FILE}/parts/<int:number>", responses={202: FileOut})
def give_part_a_folder(path: ByPart, body: ToFolder) -> Response:
    """Move a member or sheet that this file left out to another folder, as a file of its own."""
    with transaction() as session:
        file = file_for(session, actor(), Action.CHANGE_FILE, path.id)
        folder = folder_in(session, file.folder.project, body.folder)
    return _accepted(give_folder(file, path.number, folder, actor=actor().email))


@api.get(f"{PROJECT}/routes", responses={200: Routes})
def get_routes(path: ByProject) -> Response:
    """Read the routes that send each part of an upload to its folder."""
    with transaction() as session:
        return _routes(session, _project(session, Action.UPLOAD, path))


@api.put(f"{PROJECT}/routes", responses={200: Routes})
def put_routes(path: ByProject, body: Routes) -> Response:
    """Replace the routes. Parts that wait are sent on if a route now takes them."""
    rules = [RouteRule(each.file, each.member, each.sheet, each.folder) for each in body.routes]
    with transaction() as session:
        project = _project(session, Action.EDIT_FOLDER, path)
        set_routes(session, project, rules, actor=actor().email)
    waiting.apply_routes(project, actor=actor().email)
    with transaction() as session:
        return _routes(session, project)


def _routes(session: Session, project: Project) -> Response:
    return respond(Routes(routes=[RouteBody(**r._asdict()) for r in routes_of(session, project)]))


def _project(session: Session, action: Action, path: ByProject) -> Project:
    return project_for(session, actor(), action, path.vendor, path.project)


def _accepted(file: File) -> Response:
    with transaction() as session:
        return respond(FileOut.of(session.get_one(File, file.id)), 202)
