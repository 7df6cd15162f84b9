"""Accepts an upload: stores the original, registers the file and queues its job."""

import hashlib
import logging
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session, joinedload

from lakedock.crypto import pgp
from lakedock.errors import (
    ConflictError,
    InvalidError,
    LakedockError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from lakedock.intake import pending
from lakedock.intake.auditing import audit_file
from lakedock.intake.signatures import check_signature
from lakedock.names import clean_file_name
from lakedock.registry import files, folders, jobs, quotas
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.storage import Readable, raw_store
from lakedock.storage.base import StoreUnavailableError
from registry_schema import File, Folder, JobKind, Status

log = logging.getLogger(__name__)

PROGRAM_EXTENSIONS = ("exe", "dll", "bat", "cmd", "com", "msi", "scr", "ps1", "vbs", "jar", "sh")
MAX_NAME = 1000
HTTP = "HTTP"  # The way in of the site and the API.


def check_declared_size(size: int) -> None:
    settings = get_settings()
    if size > settings.upload_max_bytes:
        raise TooLargeError(
            f"The file is larger than {settings.upload_max_mb:g} MB. Compress it as gzip or zip, "
            "or split it into smaller files."
        )


class Stored(NamedTuple):
    """An object in the raw bucket."""

    key: str
    size: int
    sha256: str


def receive(
    folder: Folder,
    name: str,
    stream: Readable,
    *,
    actor: str,
    via: str = HTTP,
    least_size: int = 0,
    idempotency_key: str | None = None,
    as_of: date | None = None,
    replaces: uuid.UUID | Literal["none"] | None = None,
) -> File:
    """Store the original and queue its job, or leave nothing behind.

    `via` names the way in, to follow "Sent by". A second call with the same `idempotency_key` and
    content gives the first call's file. Unless `replaces` says which file it corrects, or "none",
    the setting `same_name` decides. By `least_size`, a file with no room is refused unread.
    """
    folders.check_not_frozen(folder)
    with transaction() as session:
        if isinstance(replaces, uuid.UUID):
            _check_replaceable(session.get(File, replaces), folder)
        if not (idempotency_key and _sent_with(session, folder, idempotency_key)):
            quotas.check_upload(session, folder.project.vendor_id, least_size)
    name, id = accepted_name(name), uuid.uuid4()
    with storing(folder.path, id, name, UploadBody(stream, name)) as sent:
        check_signature(folder.project, sent.key, actor)
        with transaction() as session:
            folder = folders.lock_folder(session, folder.id)
            if idempotency_key and (earlier := _sent_with(session, folder, idempotency_key)):
                check_same_content(earlier.sent_sha256, sent)
                return earlier
            quotas.reserve_upload(session, folder.project.vendor_id, sent.size)
            file = File(id=id, name=name, uploaded_by=actor, as_of=as_of)
            file.idempotency_key, file.sent_sha256 = idempotency_key, sent.sha256
            register(session, folder, file, sent, via=via, replaces=replaces)
    log.info("Accepted %d bytes for %s, file=%s", file.size, folder.path, id)
    return file


def accepted_name(sent: str) -> str:
    # PostgreSQL can hold neither NUL nor half a surrogate pair.
    name = re.sub("[\0\ud800-\udfff]", "\ufffd", sent)[-MAX_NAME:]
    cleaned = clean_file_name(name)
    _refuse_programs(name, cleaned)
    return name or cleaned


@contextmanager
def storing(prefix: str, id: uuid.UUID, name: str, stream: Readable) -> Iterator[Stored]:
    """Store an object, and remove it after the block unless a transaction in it has claimed it."""
    key = f"{prefix}/{datetime.now(UTC):%Y/%m/%d}/{id}/{clean_file_name(name)}"
    body = _HashedStream(stream)
    pending.reserve(key)
    try:
        _store(key, body)
        yield Stored(key, body.size, body.digest.hexdigest())
    finally:
        # If this fails, maintenance removes the object later.
        with suppress(SQLAlchemyError, LakedockError):
            pending.discard(key)


def claim(session: Session, stored: Stored) -> None:
    if not pending.claim(session, stored.key):
        raise ConflictError("The upload took too long and was discarded. Send the file again.")


def check_same_content(earlier_sha256: str | None, stored: Stored) -> None:
    if earlier_sha256 != stored.sha256:
        raise ConflictError(
            "This Idempotency-Key was used before, for a file with other content. Nothing was "
            "stored. Give each file a key of its own, and repeat a key only to retry.",
            code="idempotency_key_reused",
        )


def _sent_with(session: Session, folder: Folder, idempotency_key: str) -> File | None:
    query = select(File).filter_by(folder_id=folder.id, idempotency_key=idempotency_key)
    return session.scalar(query.options(joinedload(File.folder)).order_by(File.seq).limit(1))


def namesake_of(session: Session, folder: Folder, name: str) -> File | None:
    """The latest file of this name whose rows are in the tables, or on their way there."""
    is_live = File.status.in_([Status.UPLOADED, Status.PROCESSING, Status.PROCESSED])
    query = select(File).where(File.folder_id == folder.id, File.name == name, is_live)
    with session.no_autoflush:
        return session.scalar(query.order_by(File.seq.desc()).limit(1))


def _check_replaceable(old: File | None, folder: Folder) -> None:
    if old is None or old.folder_id != folder.id:
        raise NotFoundError("This folder has no such file to replace. Check the id.")
    if old.status in (Status.DELETING, Status.DELETED) and old.replaced_by_id is None:
        raise ConflictError(
            "The file to replace has been deleted. Upload this one as a new file.",
            code="wrong_status",
        )


def _store(key: str, body: Readable) -> None:
    try:
        raw_store().put(key, body)
    except StoreUnavailableError as error:
        log.error("An upload was refused, because the raw bucket failed: %s", error.cause)
        raise UnavailableError(
            f"The file was not accepted, because the file store cannot take it now "
            f"({error.cause}). Send it again later, and tell an admin if this goes on."
        ) from error


def _refuse_programs(name: str, cleaned: str) -> None:
    for spelling in (re.sub(r"[\s.]+\Z", "", name), cleaned, pgp.SUFFIX.sub("", cleaned)):
        _, dot, extension = spelling.lower().rpartition(".")
        if dot and extension in PROGRAM_EXTENSIONS:
            raise InvalidError(
                f"{name} is a program (.{extension}), and programs are not accepted. "
                "Upload the data itself, for example as CSV or Excel.",
                code="forbidden_extension",
            )


def register(
    session: Session,
    folder: Folder,
    file: File,
    stored: Stored,
    *,
    via: str,
    replaces: uuid.UUID | str | None = None,
) -> None:
    """Add a new file, with `stored` as its original, and queue it. The folder must be locked."""
    folders.check_not_frozen(folder)
    claim(session, stored)
    file.folder, file.status = folder, Status.UPLOADED
    file.key, file.size, file.sha256 = stored
    if isinstance(replaces, uuid.UUID):
        file.replaces_id = replaces
    elif replaces is None and folders.reading_of(folder).same_name == "replace":
        namesake = namesake_of(session, folder, file.name)
        file.replaces_id = namesake.id if namesake else None
    file.duplicate_of = session.scalar(
        select(File.id)
        .where(File.folder_id == folder.id, File.sha256 == file.sha256)
        .where(File.status.not_in([Status.DELETING, Status.DELETED]))
        .order_by(File.seq)
        .limit(1)
    )
    session.add(file)
    session.flush()
    notes = [] if via == HTTP else [f"Sent by {via}."]
    if file.duplicate_of:
        notes.append(f"Duplicate of file {file.duplicate_of}: same content.")
    files.record_event(session, file, None, actor=file.uploaded_by, note=" ".join(notes) or None)
    audit_file(session, file.uploaded_by, "file:upload", file, via=via)
    jobs.enqueue(
        session, JobKind.PROCESS, folder.table, actor=file.uploaded_by, folder=folder, file=file
    )


class UploadBody:
    """A sender's stream, which is refused if it is empty or too large."""

    def __init__(self, stream: Readable, name: str) -> None:
        self._stream = stream
        self._name = name
        self._size = 0

    def read(self, size: int, /) -> bytes:
        chunk = self._stream.read(size)
        self._size += len(chunk)
        if self._size == 0:
            raise InvalidError(
                f"{self._name} is empty. Save it again, check that it holds your data, and upload "
                "it once more.",
                code="empty_file",
            )
        check_declared_size(self._size)
        return chunk


class _HashedStream:
    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self.size = 0
        self.digest = hashlib.sha256()

    def read(self, size: int, /) -> bytes:
        chunk = self._stream.read(size)
        self.size += len(chunk)
        self.digest.update(chunk)
        return chunk
