"""Changing how one file is read. No other file is read again."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.errors import InvalidError
from lakedock.intake.lifecycle import reprocess
from lakedock.readers.reading_settings import FOLDER_ONLY, ReadingSettings
from lakedock.registry import folders
from registry_schema import File, Folder, Job


def set_file_reading(
    session: Session,
    file: File,
    changes: Mapping[str, Any],
    *,
    actor: str,
    for_new_files: bool = False,
) -> Job:
    """Queue the file to be read with these changes to its own settings. None removes one.

    A loaded file keeps its rows and its settings if it fails under the new ones. New files take
    the changes only once this one has loaded with them. A bad setting raises ValidationError.
    """
    folder = folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    reading = _changed(folder, file.reading, changes)
    job = reprocess(session, file, actor=actor, note="Its reading settings were changed.")
    job.request = {"reading": reading}
    if for_new_files:
        job.request |= {"for_new_files": _lasting(reading, changes, file.reading)}
    if not file.loaded:
        file.reading = reading  # So that a second answer adds to this one.
    # Only the names are recorded, since a value can repeat a cell and this log is permanent.
    detail = {"file": file.id, "settings": sorted(changes), "for_new_files": for_new_files}
    audit.record(session, actor, "file:reading", audit.OK, folder=folder.path, **detail)
    return job


def set_new_file_reading(
    session: Session, folder: Folder, changes: Mapping[str, Any], *, actor: str
) -> None:
    """Change the settings that each file takes as its own when it is first loaded."""
    folders.check_not_frozen(folders.lock_folder(session, folder.id))
    folder.new_file_reading = _changed(folder, folder.new_file_reading, changes)
    detail = {"folder": folder.path, "settings": sorted(changes), "for_new_files": True}
    audit.record(session, actor, "folder:reading", audit.OK, **detail)


def _lasting(
    reading: Mapping[str, Any], changes: Mapping[str, Any], before: Mapping[str, Any]
) -> dict[str, Any]:
    """The changed settings, without the rows that were named earlier for this file alone."""
    lasting = {key: reading[key] for key in changes if key in reading}
    for key in lasting.keys() & {"skip_rows", "keep_rows", "skip_parts", "keep_parts"}:
        numbers = {rule for rule in before.get(key, ()) if isinstance(rule, int)}
        lasting[key] = [rule for rule in lasting[key] if rule not in numbers]
    return lasting


def _changed(folder: Folder, own: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    if of_folder := sorted(FOLDER_ONLY & changes.keys()):
        raise InvalidError(f"{of_folder[0]} is the same for all files. Change it on the folder.")
    known = ReadingSettings.model_fields
    kept = {k: v for k, v in {**own, **changes}.items() if v is not None or k not in known}
    # Each setting is checked beside the folder's others, since some depend on each other.
    checked = ReadingSettings.model_validate(folder.reading | kept).model_dump(mode="json")
    return {key: checked[key] for key in kept}
