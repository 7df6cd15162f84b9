"""Changing some of a folder's reading settings and keeping the rest."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, require
from lakedock.errors import ForbiddenError
from lakedock.readers import ReadingSettings
from lakedock.registry import folders, jobs
from registry_schema import Folder, Job, JobKind
from webapp.auth import actor
from webapp.errors import raise_invalid


def requested_reading(session: Session, folder: Folder) -> dict[str, Any]:
    """The reading settings that were last requested, even if their rebuild has not finished."""
    waiting = session.scalar(
        select(Job)
        .where(Job.target == folder.table, Job.state.in_(jobs.OPEN), Job.kind == JobKind.REBUILD)
        .where(Job.request.has_key("reading"))
        .order_by(Job.seq.desc())
        .limit(1)
    )
    return dict(waiting.request["reading"] if waiting else folder.reading)


def may_change_reading(session: Session, folder: Folder) -> bool:
    try:
        require(session, actor(), Action.SET_READING, folder)
    except ForbiddenError:
        return False
    return folder.frozen_at is None


def change_reading(session: Session, folder: Folder, changes: Mapping[str, Any]) -> Job:
    """Queue the rebuild that applies `changes`. None returns a setting to detection."""
    folders.lock_folder(session, folder.id)
    require(session, actor(), Action.SET_READING, folder)
    merged = requested_reading(session, folder) | {to_snake(k): v for k, v in changes.items()}
    known = ReadingSettings.model_fields
    try:
        reading = ReadingSettings.model_validate(
            {key: value for key, value in merged.items() if value is not None or key not in known}
        )
    except ValidationError as error:
        raise_invalid(error)
    return intake.set_reading(session, folder, reading, actor=actor().email)
