"""Sources in the registry: what admins do to them, and how each poll ends."""

import uuid
from datetime import UTC, datetime

from sqlalchemy import Select, delete, exists, select
from sqlalchemy.orm import Session

from lakedock.access import Action, Actor, audit, require
from lakedock.access.policy import not_found
from lakedock.crypto.stored_secrets import decrypt_secret, encrypt_secret
from lakedock.errors import ConflictError, InvalidError, LakedockError, UnavailableError
from lakedock.inbox.sftp.host_keys import host_keys
from lakedock.inbox.sources import guard
from lakedock.inbox.sources.config import (
    LOCATION,
    Credentials,
    Location,
    SftpLocation,
    SourceConfig,
    next_time,
)
from lakedock.registry import events
from lakedock.registry.folders import check_not_frozen
from registry_schema import Folder, Project
from registry_schema.events import EventType
from registry_schema.sources import ObjectState, Source, SourceObject

_PURPOSE = "source_credentials"
_PLAIN_SETTINGS = ("name", "pattern", "schedule", "timezone", "settle_seconds")


def live_sources() -> Select[Source]:
    """All but those of removed projects and folders."""
    return select(Source).where(
        ~exists().where(Project.id == Source.project_id, Project.removed_at.is_not(None)),
        ~exists().where(Folder.id == Source.folder_id, Folder.removed_at.is_not(None)),
    )


def find_source(session: Session, id: uuid.UUID, *, lock: bool = False) -> Source | None:
    query = live_sources().where(Source.id == id)
    return session.scalar(query.with_for_update(of=Source) if lock else query)


def source_for(session: Session, actor: Actor, id: uuid.UUID, *, lock: bool = False) -> Source:
    require(session, actor, Action.MANAGE_HIERARCHY)
    if source := find_source(session, id, lock=lock):
        return source
    raise not_found("source")


def location_of(source: Source) -> Location:
    return LOCATION.validate_python(source.location)


def config_of(source: Source) -> SourceConfig:
    plain = {name: getattr(source, name) for name in _PLAIN_SETTINGS}
    is_paused = source.next_poll_at is None
    return SourceConfig.model_construct(location=location_of(source), paused=is_paused, **plain)


def credentials_of(source: Source) -> Credentials:
    return Credentials.model_validate_json(decrypt_secret(_PURPOSE, source.credentials))


def add_source(
    session: Session,
    place: Project | Folder,
    config: SourceConfig,
    credentials: Credentials,
    *,
    by: str,
) -> Source:
    folder = place if isinstance(place, Folder) else None
    if folder:
        check_not_frozen(folder)
    _check_location(session, config.location)
    source = Source(project=folder.project if folder else place, folder=folder)
    _apply(source, config, credentials)
    session.add(source)
    session.flush()
    _record(session, by, "source:add", source, **config.model_dump(exclude={"name"}))
    return source


def change_source(
    session: Session,
    source: Source,
    config: SourceConfig,
    credentials: Credentials | None = None,
    *,
    by: str,
) -> None:
    """The source must be locked. Without `credentials`, it keeps those that it has."""
    before = config_of(source)
    if config.location != before.location:
        _check_location(session, config.location)
    if credentials is None and config.location.server != before.location.server:
        raise InvalidError(
            "Give the credentials again, since the stored ones are only for the server that they "
            "were given for.",
            code="invalid_credentials",
        )
    _apply(source, config, credentials)
    source.revision += 1
    old = before.model_dump()
    changes = {key: value for key, value in config.model_dump().items() if value != old[key]}
    _record(session, by, "source:change", source, **changes, newCredentials=bool(credentials))


def remove_source(session: Session, source: Source, *, by: str) -> None:
    _record(session, by, "source:remove", source)
    session.delete(source)


def ask_for_poll(session: Session, source: Source, *, by: str) -> None:
    """The files that were refused get another try too. The source must be locked."""
    if source.next_poll_at is None:
        raise ConflictError("This source is paused. Resume it first.", code="paused")
    # A poll that is under way stops at this, and the new one goes on from there.
    source.next_poll_at, source.revision = datetime.now(UTC), source.revision + 1
    session.execute(delete(SourceObject).filter_by(source_id=source.id, state=ObjectState.REFUSED))
    _record(session, by, "source:poll", source)


def end_poll(
    session: Session,
    source: Source,
    error: LakedockError | None,
    again_at: datetime | None = None,
) -> None:
    """Record the outcome, and when the next poll is due. The source must be locked."""
    now = datetime.now(UTC)
    if error is None:
        source.last_success_at = now
    else:
        # An outage is reported once, however many polls meet it. Each refusal is news.
        is_known = source.is_failing and source.last_error_code == error.code
        if not is_known or error.code == "file_refused":
            about = {"source": source.id, "name": source.name, "code": error.code}
            events.emit(session, EventType.SOURCE_FAILED, source.folder or source.project, **about)
        source.last_error_at, source.last_error_code = now, error.code
        source.last_error = error.message
    scheduled = next_time(source.schedule, source.timezone, now)
    source.next_poll_at = min(scheduled, again_at or scheduled)


def _check_location(session: Session, location: Location) -> None:
    if isinstance(location, SftpLocation) and any(
        key.fingerprint in location.fingerprints for key in host_keys(session)
    ):
        raise InvalidError(
            "This is the host key of Lakedock's own SFTP server. Give the vendor's.",
            code="own_store",
        )
    try:
        guard.allowed_addresses(location)
    except UnavailableError as error:
        raise InvalidError(error.message, code=error.code) from None


def _apply(source: Source, config: SourceConfig, credentials: Credentials | None) -> None:
    if credentials is not None:
        credentials.check_fit(config.location)
        source.credentials = encrypt_secret(_PURPOSE, credentials.model_dump_json())
    for name in _PLAIN_SETTINGS:
        setattr(source, name, getattr(config, name))
    source.location = config.location.model_dump()
    source.next_poll_at = None if config.paused else datetime.now(UTC)


def _record(session: Session, by: str, action: str, source: Source, **detail: object) -> None:
    place = "folder" if source.folder else "project"
    about = {"source": source.id, "name": source.name, place: source.target}
    audit.record(session, by, action, audit.OK, **about | detail)
