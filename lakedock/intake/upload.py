"""Accepts an upload: stores the original, registers the file and queues its job."""

import hashlib
import logging
import re
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Literal

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from lakedock.errors import (
    ConflictError,
    InvalidError,
    LakedockError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from lakedock.intake import pending
from lakedock.names import clean_file_name
from lakedock.registry import files, folders, jobs
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.storage import Readable, raw_store
from lakedock.storage.base import StoreUnavailableError
from registry_schema import File, Folder, JobKind, Status

log = logging.getLogger(__name__)

PROGRAM_EXTENSIONS = ("exe", "dll", "bat", "cmd", "com", "msi", "scr", "ps1", "vbs", "jar", "sh")
MAX_NAME = 1000


def check_declared_size(size: int) -> None:
    settings = get_settings()
    if size > settings.upload_max_bytes:
        raise TooLargeError(
            f"The file is larger than {settings.upload_max_mb:g} MB. Compress it as gzip or zip, "
            "or split it into smaller files."
        )


def receive(
    folder: Folder,
    name: str,
    stream: Readable,
    *,
    actor: str,
    as_of: date | None = None,
    replaces: uuid.UUID | Literal["none"] | None = None,
) -> File:
    """Store the original and queue its job, or leave nothing behind.

    Unless `replaces` says which file it corrects, or "none", the setting `same_name` decides.
    """
    folders.check_not_frozen(folder)
    if isinstance(replaces, uuid.UUID):
        with transaction() as session:
            _check_replaceable(session.get(File, replaces), folder)
    # PostgreSQL can hold neither NUL nor half a surrogate pair.
    name = re.sub("[\0\ud800-\udfff]", "\ufffd", name)[-MAX_NAME:]
    cleaned = clean_file_name(name)
    _refuse_programs(name, cleaned)
    file_id = uuid.uuid4()
    key = f"{folder.path}/{datetime.now(UTC):%Y/%m/%d}/{file_id}/{cleaned}"
    body = _MeasuredStream(stream, name)

    pending.reserve(key)
    try:
        _store(key, body)
        file = File(
            id=file_id,
            name=name or cleaned,
            key=key,
            size=body.size,
            sha256=body.digest.hexdigest(),
            uploaded_by=actor,
            status=Status.UPLOADED,
            as_of=as_of,
        )
        with transaction() as session:
            _register(session, folder.id, file, replaces)
    except BaseException:
        # If this fails too, maintenance removes the original later.
        with suppress(SQLAlchemyError, LakedockError):
            pending.discard(key)
        raise
    log.info("Accepted %d bytes for %s, file=%s", file.size, folder.path, file_id)
    return file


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
    for spelling in (re.sub(r"[\s.]+\Z", "", name), cleaned):
        _, dot, extension = spelling.lower().rpartition(".")
        if dot and extension in PROGRAM_EXTENSIONS:
            raise InvalidError(
                f"{name} is a program (.{extension}), and programs are not accepted. "
                "Upload the data itself, for example as CSV or Excel.",
                code="forbidden_extension",
            )


def _register(
    session: Session, folder_id: uuid.UUID, file: File, replaces: uuid.UUID | str | None
) -> None:
    file.folder = folder = folders.lock_folder(session, folder_id)
    folders.check_not_frozen(folder)
    if not pending.claim(session, file.key):
        raise ConflictError("The upload took too long and was discarded. Send the file again.")
    if isinstance(replaces, uuid.UUID):
        file.replaces_id = replaces
    elif replaces is None and folders.reading_of(folder).same_name == "replace":
        namesake = namesake_of(session, folder, file.name)
        file.replaces_id = namesake.id if namesake else None
    file.duplicate_of = session.scalar(
        select(File.id)
        .where(File.folder_id == folder_id, File.sha256 == file.sha256)
        .where(File.status.not_in([Status.DELETING, Status.DELETED]))
        .order_by(File.seq)
        .limit(1)
    )
    session.add(file)
    session.flush()
    note = f"Duplicate of file {file.duplicate_of}: same content." if file.duplicate_of else None
    files.record_event(session, file, None, actor=file.uploaded_by, note=note)
    jobs.enqueue(
        session, JobKind.PROCESS, folder.table, actor=file.uploaded_by, folder=folder, file=file
    )


class _MeasuredStream:
    """Counts and hashes the bytes as they are read, and refuses an empty or oversized body."""

    def __init__(self, stream: Readable, name: str) -> None:
        self._stream = stream
        self._name = name
        self.size = 0
        self.digest = hashlib.sha256()

    def read(self, size: int, /) -> bytes:
        chunk = self._stream.read(size)
        self.size += len(chunk)
        if self.size == 0:
            raise InvalidError(
                f"{self._name or 'The file'} is empty. Save it again, check that it holds your "
                "data, and upload it once more.",
                code="empty_file",
            )
        check_declared_size(self.size)
        self.digest.update(chunk)
        return chunk
