"""What the API and the pages of inboxes share."""

import uuid
from contextlib import ExitStack
from functools import partial

from flask import Response
from sqlalchemy.orm import Session

from lakedock.access import Action, folder_for
from lakedock.access.policy import not_found
from lakedock.errors import NotFoundError
from lakedock.names import FolderPath
from lakedock.storage import raw_store
from registry_schema import Folder, Project
from registry_schema.inbox import Delivery, WaitingPart
from webapp.auth import actor
from webapp.downloads import attachment

_CHUNK_BYTES = 256 * 1024


def delivery_for(session: Session, project: Project, id: uuid.UUID) -> Delivery:
    delivery = session.get(Delivery, id)
    if delivery is None or delivery.project_id != project.id:
        raise not_found("upload")
    return delivery


def waiting_part_for(session: Session, project: Project, id: uuid.UUID) -> WaitingPart:
    part = session.get(WaitingPart, id)
    if part is None or part.delivery.project_id != project.id:
        raise NotFoundError("No such part waits in this inbox. It may have been sent on.")
    return part


def folder_in(session: Session, project: Project, code: str) -> Folder:
    path = FolderPath(project.vendor.code, project.code, code)
    return folder_for(session, actor(), Action.UPLOAD, path)


def stored_download(key: str, size: int, name: str) -> Response:
    with ExitStack() as opened:
        stream = opened.enter_context(raw_store().open(key))
        chunks = iter(partial(stream.read, _CHUNK_BYTES), b"")
        response = attachment(chunks, name, "application/octet-stream")
        response.content_length = size
        response.call_on_close(opened.pop_all().close)
    return response
