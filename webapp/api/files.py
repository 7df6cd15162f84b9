"""Uploading files, reading their status, and reprocessing, archiving or deleting them."""

import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Self

from flask import Response
from pydantic import Field
from sqlalchemy import select

from lakedock import intake
from lakedock.access import Action, audit, file_for, folder_for
from lakedock.contracts.protection import protection_of
from lakedock.errors import ForbiddenError, InvalidError, NotFoundError
from lakedock.inbox.splitting import download_name
from lakedock.intake.shared_originals import check_erasable, files_of, shared_original_of
from lakedock.notices import Notice
from lakedock.registry.db import transaction
from lakedock.registry.files import counts_of, parts_of
from lakedock.registry.folders import check_no_legal_hold, check_not_frozen, contract_of, reading_of
from lakedock.schema.ordering import business_date
from lakedock.sql import rejects, xlsx
from lakedock.types.parts import Doubt, LeftOut
from registry_schema import File, FileEvent, Stage, Status
from webapp import corrections, transfers
from webapp.api.base import (
    FILE,
    FOLDER,
    ByFolder,
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    SearchParams,
    blueprint,
    content,
    listing,
    respond,
)
from webapp.auth import actor
from webapp.deliveries import stored_download
from webapp.downloads import attachment
from webapp.incoming import least_upload_size
from webapp.paging import matching, page_of
from webapp.reading_settings import change_file_reading
from webapp.uploads import UploadStream, idempotency_key

api = blueprint("files")

_CHUNK_BYTES = 256 * 1024
_DATE: dict[str, Any] = {"format": "date"}
_FILE_FIELD = {"file": {"type": "string", "format": "binary"}}
_UPLOAD = {"schema": {"type": "object", "properties": _FILE_FIELD, "required": ["file"]}}
UPLOAD_BODY = {"required": True, "content": {"multipart/form-data": _UPLOAD}}


class FileSearch(SearchParams):
    status: Status | None = None


class UploadParams(Model):
    replaces: str | None = Field(
        None,
        description="The id of the file that it corrects, or `none`. By default the folder's "
        "setting `same_name` decides.",
    )
    as_of: str | None = Field(None, description="Its business date.", json_schema_extra=_DATE)


class ByName(Model):
    name: str


class Cancellation(JsonBody):
    ids: list[uuid.UUID] | None = Field(None, description="By default, every file that waits.")
    delete: bool = Field(False, description="Whether to delete them, which is for admins.")


class FileChange(JsonBody):
    as_of: str | None = Field(
        None, description="The business date of a file that failed.", json_schema_extra=_DATE
    )
    reading: dict[str, Any] | None = Field(
        None,
        description="Any of a folder's reading settings but types and repeats. Those left out "
        "stay as they are, and null removes one from the file.",
        examples=[{"date_order": "dmy"}],
    )
    for_new_files: bool = Field(
        False, description="Whether files to come take these too, once this file has loaded."
    )


class Counts(Model):
    read: int
    silver: int
    duplicates: int
    rejected: int


class FileOut(Model):
    id: uuid.UUID
    folder: str
    name: str
    key: str
    size: int
    sha256: str
    status: Status
    stage: Stage | None
    duplicate_of: uuid.UUID | None
    as_of: date | None = Field(description="Its business date, as given or from its name.")
    replaces: uuid.UUID | None = Field(description="The file that it was sent to correct.")
    replaced_by: uuid.UUID | None = Field(description="The file that has taken its place.")
    error: str | None
    error_code: str | None
    warnings: list[str] = Field(description="The text of each notice.")
    notices: list[Notice]
    reading: dict[str, Any] = Field(description="Its own settings, on top of the folder's.")
    counts: Counts
    uploaded_by: str
    uploaded_at: datetime

    @classmethod
    def of(cls, file: File) -> Self:
        derived = {
            "folder": file.folder.path,
            "counts": counts_of(file),
            "warnings": [notice["text"] for notice in file.notices],
            "as_of": business_date(file.as_of, file.name, reading_of(file.folder)),
            "replaces": file.replaces_id,
            "replaced_by": file.replaced_by_id,
        }
        return cls.model_validate(
            {key: getattr(file, key, None) for key in cls.model_fields} | derived
        )


class PartOut(Model):
    number: int
    member: str | None
    sheet: str | None
    left_out: LeftOut | None = Field(description="Why it was not loaded. Null if it was.")
    doubt: Doubt | None = Field(description="Why `keep_parts` or `skip_parts` must name it.")
    offset: int = Field(description="What `_row_id` adds to the numbers of its rows.")


class DeleteParams(Model):
    dry_run: bool = Field(False, description="Only say what else would be erased.")


class Deletion(Model):
    shared_original: str | None = Field(
        description="The name of an upload that was split, and is also kept as it was sent."
    )
    other_parts: list[str] = Field(description="Parts of its original that were not loaded.")
    files_that_stay: list[uuid.UUID] = Field(description="The same upload's other files.")


class EventOut(Model):
    at: datetime
    actor: str
    from_status: Status | None
    status: Status
    stage: Stage | None
    note: str | None
    run_id: str | None = Field(description="The Airflow run that made the change.")


@api.get(f"{FOLDER}/files", responses={200: Listing[FileOut]})
def list_files(path: ByFolder, query: FileSearch) -> Response:
    """List a folder's files in upload order."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.DESCRIBE, path.codes)
        rows = select(File).where(File.folder_id == folder.id, matching(query.q, File.name))
        if query.status is not None:
            rows = rows.where(File.status == query.status)
        page = page_of(session, rows, File.seq, cursor=query.cursor, limit=query.limit)
        return listing(map(FileOut.of, page.items), page.next)


@api.post(f"{FOLDER}/files", request_body=UPLOAD_BODY, responses={202: FileOut})
def upload_file(path: ByFolder, query: UploadParams) -> Response:
    """Upload one file. It is stored at once, and processed in its turn.

    A retry with the same `Idempotency-Key` header and content gives the first try's file.
    """
    with transaction() as session:
        folder = folder_for(session, actor(), Action.UPLOAD, path.codes)
    as_of = None if query.as_of is None else corrections.parse_business_date(query.as_of)
    replaces = None if query.replaces is None else corrections.parse_replaces(query.replaces)
    key, upload = idempotency_key(), UploadStream()
    file = intake.receive(
        folder,
        upload.name,
        upload,
        actor=actor().email,
        least_size=least_upload_size(),
        idempotency_key=key,
        as_of=as_of,
        replaces=replaces,
    )
    return respond(FileOut.of(file), 202)


@api.get(f"{FOLDER}/namesake", responses={200: Listing[FileOut]})
def find_namesake(path: ByFolder, query: ByName) -> Response:
    """List the latest file of this name that is loaded or waiting, if there is one."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.DESCRIBE, path.codes)
        found = intake.namesake_of(session, folder, query.name)
        return listing([FileOut.of(found)] if found else [], None)


@api.post(f"{FOLDER}/cancel", responses={202: Listing[FileOut]})
def cancel_files(path: ByFolder, body: Cancellation) -> Response:
    """Archive or delete files that still wait, and list those that did."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.CHANGE_FILE, path.codes)
        cancelled = corrections.cancel_files(session, folder, body.ids, delete=body.delete)
        return respond(Listing[FileOut](items=[*map(FileOut.of, cancelled)], next=None), 202)


@api.get(FILE, responses={200: FileOut})
def get_file(path: ById) -> Response:
    """Read a file's status, counts, notices and error."""
    with transaction() as session:
        return respond(FileOut.of(file_for(session, actor(), Action.DESCRIBE, path.id)))


@api.patch(FILE, responses={202: FileOut})
def change_file(path: ById, body: FileChange) -> Response:
    """Change how one file is read, or date one that failed, and process that file again."""
    with transaction() as session:
        file = file_for(session, actor(), Action.CHANGE_FILE, path.id)
        if body.reading is not None and body.as_of is None:
            change_file_reading(session, file, body.reading, for_new_files=body.for_new_files)
        elif body.as_of is not None and body.reading is None:
            as_of = corrections.parse_business_date(body.as_of)
            intake.set_as_of(session, file, as_of, actor=actor().email)
        else:
            raise InvalidError("Send either `reading` or `asOf`. Each runs the file again.")
        return respond(FileOut.of(file), 202)


@api.get(f"{FILE}/events", responses={200: Listing[EventOut]})
def list_events(path: ById, query: Paging) -> Response:
    """List each change of a file's status or stage, oldest first."""
    with transaction() as session:
        file = file_for(session, actor(), Action.DESCRIBE, path.id)
        rows = select(FileEvent).where(FileEvent.file_id == file.id)
        page = page_of(session, rows, FileEvent.id, cursor=query.cursor, limit=query.limit)
        events = (EventOut.model_validate(e, from_attributes=True) for e in page.items)
        return listing(events, page.next)


@api.get(f"{FILE}/original", responses={200: content("application/octet-stream")})
def download_original(path: ById) -> Response:
    """Download the file exactly as it was sent or, if the upload was split, this file's parts."""
    transfers.admit()
    with transaction() as session:
        file = file_for(session, actor(), Action.READ_ORIGINAL, path.id)
        if file.status in (Status.DELETING, Status.DELETED):
            raise NotFoundError("This file's original has been erased.", code="erased")
        check_not_frozen(file.folder)
        detail = {"file": file.id, "folder": file.folder.path}
        audit.record(session, actor().email, "download:original", audit.OK, **detail)
        return stored_download(file.key, file.size, download_name(file.name, file.key))


@api.get(f"{FILE}/parts", responses={200: Listing[PartOut]})
def list_parts(path: ById) -> Response:
    """List the members and sheets of a file that has several, once it has been read."""
    with transaction() as session:
        parts = parts_of(file_for(session, actor(), Action.READ, path.id))
    return listing((PartOut.model_validate(part, from_attributes=True) for part in parts), None)


@api.get(f"{FILE}/rejected-rows", responses={200: content(xlsx.MEDIA_TYPE)})
def download_rejected_rows(path: ById) -> Response:
    """Download the whole rejected rows as a workbook that can be corrected and uploaded."""
    transfers.admit()
    with transaction() as session:
        file = file_for(session, actor(), Action.READ, path.id)
        is_personal = bool(protection_of(contract_of(session, file.folder)))
    if is_personal and not rejects.is_sender(actor(), file):
        raise ForbiddenError("These rows hold personal data, so only their sender can have them.")
    with ExitStack() as opened:
        book = opened.enter_context(tempfile.TemporaryFile())
        rejects.write_whole_rows(book, actor(), file)
        book.seek(0)
        name = f"{PurePosixPath(file.name).stem}-to-correct.xlsx"
        response = attachment(iter(partial(book.read, _CHUNK_BYTES), b""), name, xlsx.MEDIA_TYPE)
        response.call_on_close(opened.pop_all().close)
    return response


@api.post(f"{FILE}/reprocess", responses={202: FileOut})
def reprocess_file(path: ById) -> Response:
    """Process a file again. Its earlier rows are replaced."""
    return _request_operation(path, Action.CHANGE_FILE, intake.reprocess)


@api.post(f"{FILE}/archive", responses={202: FileOut})
def archive_file(path: ById) -> Response:
    """Take a file's rows out of the tables, or cancel one that waits. Its original is kept."""
    return _request_operation(path, Action.CHANGE_FILE, intake.archive)


@api.post(f"{FILE}/restore", responses={202: FileOut})
def restore_file(path: ById) -> Response:
    """Bring an archived file's rows back."""
    return _request_operation(path, Action.CHANGE_FILE, intake.restore)


@api.post(f"{FILE}/accept", responses={202: FileOut})
def accept_file(path: ById) -> Response:
    """Let in a file that is held. This waives the one check that held it."""
    return _request_operation(path, Action.ACCEPT_FILE, intake.accept)


@api.delete(FILE, responses={200: Deletion, 202: FileOut})
def delete_file(path: ById, query: DeleteParams) -> Response:
    """Erase a file's rows and every stored copy of them for good."""
    if not query.dry_run:
        return _request_operation(path, Action.DELETE_FILE, intake.delete)
    with transaction() as session:
        file = file_for(session, actor(), Action.DELETE_FILE, path.id)
        check_no_legal_hold([file.folder])
        check_erasable(session, file)
        shared = shared_original_of(file)
        siblings = files_of(session, file.delivery_id) if file.delivery_id else ()
        deletion = Deletion(
            shared_original=shared.name if shared else None,
            other_parts=[part.name for part in parts_of(file) if part.left_out],
            files_that_stay=[each.id for each in siblings if each is not file],
        )
        return respond(deletion)


def _request_operation(path: ById, action: Action, operation: Callable[..., object]) -> Response:
    with transaction() as session:
        file = file_for(session, actor(), action, path.id)
        operation(session, file, actor=actor().email)
        return respond(FileOut.of(file), 202)
