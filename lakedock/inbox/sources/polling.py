"""One poll of a source. It may be killed at any point, and the next one goes on from there."""

import io
import logging
import posixpath
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.errors import (
    InvalidError,
    LakedockError,
    TooLargeError,
    TooManyError,
    UnavailableError,
)
from lakedock.inbox import deliveries
from lakedock.inbox.sources import records
from lakedock.inbox.sources.config import S3Location
from lakedock.inbox.sources.remote import ChangedError, Remote, RemoteFile
from lakedock.inbox.sources.s3 import HookFactory, open_s3
from lakedock.inbox.sources.sftp import open_sftp
from lakedock.inbox.temporary_names import is_temporary
from lakedock.registry import db
from lakedock.schema.wording import counted
from registry_schema.sources import ObjectState, Source, SourceObject

log = logging.getLogger(__name__)

MAX_FILES = 200_000
LISTING_SECONDS = 300
TURN_SECONDS = 300  # After this a poll starts no further file, so that other sources get a turn.
# Spark, Hadoop and Delta Lake write their unfinished output, and their markers, under these names.
_HIDDEN = re.compile(
    r"\..*|_(temporary|SUCCESS|delta_log|spark_metadata|(started|committed)_.*)|.*_\$folder\$"
)


class _SupersededError(Exception):
    """The source was changed, paused or removed after this poll began."""


def poll(source_id: uuid.UUID, make_hook: HookFactory) -> LakedockError | None:
    """Take what is new, and record the outcome. It returns the error, if there was one."""
    with db.exclusive(f"source {source_id}"):
        with db.transaction() as session:
            source = records.find_source(session, source_id)
        if source is None or source.next_poll_at is None:
            return None
        try:
            return _Poll(source).run(make_hook)
        except _SupersededError:
            return None


def matches(pattern: str, name: str) -> bool:
    """Case is ignored. A pattern without a slash is held against the last part of the name."""
    is_hidden = any(map(_HIDDEN.fullmatch, name.split("/")))
    subject = name if "/" in pattern else posixpath.basename(name)
    return not (is_hidden or is_temporary(name)) and fnmatchcase(subject.lower(), pattern.lower())


class _Poll:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._settle = timedelta(seconds=source.settle_seconds)
        self._again_at: datetime | None = None
        self._refusals: list[str] = []

    def run(self, make_hook: HookFactory) -> LakedockError | None:
        failure = None
        try:
            with self._open(make_hook) as remote:
                self._take_new(remote)
        except TooManyError as error:  # The vendor's queue is full, which mends itself.
            self._come_back(datetime.now(UTC) + timedelta(seconds=error.retry_after))
        except LakedockError as error:
            # The later files wait too, since loading them first could let an older one undo them.
            failure, self._again_at = error, None
        if self._refusals and failure is None:
            count = counted(len(self._refusals), "file")
            failure = InvalidError(f"Refused {count}. {self._refusals[0]}", code="file_refused")
        with db.transaction() as session:
            records.end_poll(session, self._locked(session), failure, self._again_at)
        return failure

    def _open(self, make_hook: HookFactory) -> AbstractContextManager[Remote]:
        location = records.location_of(self._source)
        credentials = records.credentials_of(self._source)
        if isinstance(location, S3Location):
            return open_s3(location, credentials, make_hook)
        return open_sftp(location, credentials)

    def _take_new(self, remote: Remote) -> None:
        listed_at = datetime.now(UTC)
        found = self._list(remote)
        unchanged_since = self._note(found, remote.has_true_times)
        deadline = time.monotonic() + TURN_SECONDS
        oldest_unsettled: datetime | None = None
        for file in sorted(map(found.__getitem__, unchanged_since), key=_age):
            if oldest_unsettled and file.modified > oldest_unsettled:
                return  # Newer files wait their turn. One that still grows soon becomes the newest.
            if time.monotonic() > deadline:
                self._come_back(datetime.now(UTC))
                return
            if (settled_at := unchanged_since[file.digest] + self._settle) > listed_at:
                self._come_back(settled_at)
                oldest_unsettled = file.modified
            else:
                self._take(remote, file)

    def _list(self, remote: Remote) -> dict[str, RemoteFile]:
        found, deadline = {}, time.monotonic() + LISTING_SECONDS
        for file in remote.files():
            if matches(self._source.pattern, file.name):
                found[file.digest] = file
            if len(found) > MAX_FILES or time.monotonic() > deadline:
                raise UnavailableError(
                    f"More than {MAX_FILES:,} files match, or the listing took over "
                    f"{LISTING_SECONDS // 60} minutes. Narrow the prefix or the pattern, or have "
                    "the vendor clear out old files.",
                    code="too_many_files",
                )
        return found

    def _note(self, found: dict[str, RemoteFile], has_true_times: bool) -> dict[str, datetime]:
        """Record new versions, and return since when each that waits is known to be unchanged."""
        now, ours = datetime.now(UTC), SourceObject.source_id == self._source.id
        with db.transaction() as session:
            self._locked(session)
            known = set(session.scalars(select(SourceObject.digest).where(ours)))
            waiting = select(SourceObject).where(ours, SourceObject.state == ObjectState.WAITING)
            since = {}
            for row in session.scalars(waiting).all():
                if row.digest in found:
                    since[row.digest] = row.at
                else:
                    session.delete(row)
            for file in sorted((found[digest] for digest in found.keys() - known), key=_age):
                since[file.digest] = at = min(now, file.modified) if has_true_times else now
                row = SourceObject(source_id=self._source.id, digest=file.digest, size=file.size)
                row.name, row.state, row.at = _storable(file.name), ObjectState.WAITING, at
                session.add(row)
        return since

    def _take(self, remote: Remote, file: RemoteFile) -> None:
        with db.transaction() as session:
            self._locked(session)
        refusal = None
        try:
            with closing(remote.chunks(file)) as chunks:
                self._deliver(file, _Content(chunks))
        except ChangedError:
            self._come_back(datetime.now(UTC) + self._settle)
            return
        except (InvalidError, TooLargeError) as error:
            refusal = _storable(error.message)
            name = _storable(file.name)
            self._refusals.append(refusal if refusal.startswith(name) else f"{name}: {refusal}")
        except LakedockError as error:
            if error.code != "idempotency_key_reused":  # In that case it has been taken.
                raise
        state = ObjectState.REFUSED if refusal else ObjectState.TAKEN
        row = update(SourceObject).filter_by(source_id=self._source.id, digest=file.digest)
        with db.transaction() as session:
            session.execute(row.values(state=state, error=refusal, at=datetime.now(UTC)))
        log.info("source=%s: a file of %d bytes is %s", self._source.id, file.size, state)

    def _deliver(self, file: RemoteFile, content: "_Content") -> None:
        intake.check_declared_size(file.size)
        source = self._source
        # By this key, a file that was stored just before a kill is not stored again.
        key, actor = f"source {source.id} {file.digest}", f"source:{source.name}"
        receive = (
            partial(intake.receive, source.folder)
            if source.folder
            else partial(deliveries.receive, source.project)
        )
        receive(
            file.name,
            content,
            actor=actor,
            via="pick-up",
            least_size=file.size,
            idempotency_key=key,
        )

    def _come_back(self, at: datetime) -> None:
        self._again_at = min(at, self._again_at or at)

    def _locked(self, session: Session) -> Source:
        source = records.find_source(session, self._source.id, lock=True)
        if source is None or source.revision != self._source.revision:
            raise _SupersededError
        return source


class _Content:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def read(self, size: int, /) -> bytes:
        if data := self._chunk.read(size):
            return data
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.read(size)


def _age(file: RemoteFile) -> tuple[datetime, str]:
    return file.modified, file.name


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")
