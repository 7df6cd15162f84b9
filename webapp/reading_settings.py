"""Changing some of a folder's or a file's reading settings and keeping the rest."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, require
from lakedock.errors import ForbiddenError
from lakedock.intake import rebuilds
from lakedock.intake.rebuilds import requested_reading as requested_reading
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import merged
from lakedock.registry import folders
from registry_schema import File, Folder, Job
from webapp.auth import actor
from webapp.errors import raise_invalid


def may_change_reading(session: Session, folder: Folder) -> bool:
    try:
        require(session, actor(), Action.SET_READING, folder)
    except ForbiddenError:
        return False
    return folder.frozen_at is None


def change_reading(session: Session, folder: Folder, changes: Mapping[str, Any]) -> Job | None:
    """Queue the rebuild that applies `changes`, if one is needed. None removes a setting."""
    _lock_and_require(session, folder)
    wanted = requested_reading(session, folder) | _in_snake_case(changes)
    known = ReadingSettings.model_fields
    try:
        reading = ReadingSettings.model_validate(
            {key: value for key, value in wanted.items() if value is not None or key not in known}
        )
    except ValidationError as error:
        raise_invalid(error)
    return intake.set_reading(session, folder, reading, actor=actor().email)


def read_again(session: Session, folder: Folder) -> Job:
    _lock_and_require(session, folder)
    return rebuilds.read_again(session, folder, actor=actor().email)


def add_to_reading(session: Session, folder: Folder, additions: Mapping[str, Any]) -> Job | None:
    """As `change_reading`, but a list or a mapping adds to the present one."""
    _lock_and_require(session, folder)
    return change_reading(session, folder, merged(requested_reading(session, folder), additions))


def change_file_reading(
    session: Session, file: File, changes: Mapping[str, Any], *, for_new_files: bool = False
) -> Job:
    """Queue the file to be read with these changes to its own settings. None removes one."""
    _lock_and_require(session, file.folder)
    try:
        return intake.set_file_reading(
            session, file, _in_snake_case(changes), actor=actor().email, for_new_files=for_new_files
        )
    except ValidationError as error:
        raise_invalid(error)


def change_new_file_reading(session: Session, folder: Folder, changes: Mapping[str, Any]) -> None:
    """Change the settings that files to come take as their own. None removes one."""
    _lock_and_require(session, folder)
    try:
        intake.set_new_file_reading(session, folder, _in_snake_case(changes), actor=actor().email)
    except ValidationError as error:
        raise_invalid(error)


def _lock_and_require(session: Session, folder: Folder) -> None:
    # The lock comes first, so that no contract with personal fields arrives after the check.
    folders.lock_folder(session, folder.id)
    require(session, actor(), Action.SET_READING, folder)


def _in_snake_case(changes: Mapping[str, Any]) -> dict[str, Any]:
    return {to_snake(key): value for key, value in changes.items()}
