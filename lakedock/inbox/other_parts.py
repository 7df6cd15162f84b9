"""Giving a folder to a part that a file's own folder left out.

The part leaves the file's original, so that each folder holds only its own rows and can erase
them alone. The upload as it was sent is kept with the project's deliveries.
"""

from contextlib import ExitStack

from sqlalchemy.orm import Session

from lakedock.errors import ConflictError, InvalidError, NotFoundError
from lakedock.inbox.double_counting import check_counts_once
from lakedock.inbox.splitting import (
    add_file,
    inbox_path,
    lock_for_parts,
    storing_copy,
    storing_parts,
)
from lakedock.intake import pending, upload
from lakedock.intake.auditing import audit_file
from lakedock.intake.upload import Stored
from lakedock.readers import ReadingSettings
from lakedock.readers.parts.bundle import BUNDLE_SUFFIX
from lakedock.readers.parts.choice import with_parts_told
from lakedock.readers.parts.container import open_container
from lakedock.readers.reading_settings import merged
from lakedock.registry import files, folders
from lakedock.registry.db import transaction
from lakedock.registry.pgp_keys import readable_copy
from lakedock.settings import get_settings
from lakedock.types import FileProfile
from lakedock.types.parts import Part
from registry_schema import File, Folder
from registry_schema.inbox import Delivery


def find_other_part(file: File, number: int) -> Part:
    part = next((each for each in files.parts_of(file) if each.number == number), None)
    if part is None or not part.left_out:
        raise NotFoundError("This file has no such part that was left out.")
    return part


def check_can_give(session: Session, file: File) -> None:
    folders.check_not_frozen(file.folder)
    folders.check_no_legal_hold([file.folder])
    if file.status not in files.OUTCOMES:
        raise ConflictError(
            f"This file is {file.status}, so it keeps its parts.", code="wrong_status"
        )
    if folders.is_busy(session, file.folder):  # A job may be reading the original.
        raise ConflictError("The file's folder is at work. Try again in a moment.", code="busy")


def give_folder(file: File, number: int, folder: Folder, *, actor: str) -> File:
    """Return the new file. `folder` is another of the same project."""
    if folder.id == file.folder_id:
        raise InvalidError("Choose another folder, or load the part here on the file's page.")
    with transaction() as session:
        file = session.get_one(File, file.id)
        project = file.folder.project
    find_other_part(file, number)
    is_named = files.parts_of(file)[0].is_named
    encoding = merged(file.folder.reading, file.reading).get("encoding")
    with ExitStack() as stack:
        scratch = get_settings().scratch_dir
        path = stack.enter_context(readable_copy(file.key, project.vendor_id, scratch))
        whole = stack.enter_context(
            open_container(path, file.name, ReadingSettings(encoding=encoding))
        )
        chosen = [entry for entry in whole.entries if entry.number == number]
        others = [entry for entry in whole.entries if entry.number != number]
        given = stack.enter_context(storing_parts(folder.path, file.name, whole, chosen))
        check_counts_once(given.key, file.delivery_id, folder)
        rest = stack.enter_context(
            storing_parts(file.folder.path, file.name, whole, others, names_parts=is_named)
        )
        is_as_sent = not (file.delivery_id and file.key.endswith(BUNDLE_SUFFIX))
        as_sent = (
            stack.enter_context(storing_copy(inbox_path(project), file.key)) if is_as_sent else None
        )
        with transaction() as session:
            folder, _ = lock_for_parts(session, project, [folder, file.folder])
            key, file = file.key, session.get_one(File, file.id)
            check_can_give(session, file)
            if file.key != key:
                raise ConflictError("The file has just changed. Look at its page again.")
            find_other_part(file, number)
            delivery = _delivery_of(session, file, as_sent)
            new = add_file(session, delivery, folder, given)
            _keep_the_rest(session, file, number, rest)
            note = f"Part {number} became file {new.id}. The upload is kept as it was sent."
            files.record_event(session, file, file.status, actor=actor, note=note)
            audit_file(session, actor, "file:split", file, part=number, to=folder.path)
    pending.discard_stale()
    return new


def _delivery_of(session: Session, file: File, as_sent: Stored | None) -> Delivery:
    if file.delivery is None:
        delivery = Delivery(name=file.name, size=file.size, sha256=file.sha256, via=upload.HTTP)
        delivery.uploaded_by, delivery.uploaded_at = file.uploaded_by, file.uploaded_at
        delivery.project_id = file.folder.project_id
        file.delivery = delivery
    if as_sent:
        upload.claim(session, as_sent)
        file.delivery.key = as_sent.key
    session.flush()
    return file.delivery


def _keep_the_rest(session: Session, file: File, number: int, rest: Stored) -> None:
    upload.claim(session, rest)
    pending.abandon(session, file.key)
    file.key, file.size, file.sha256 = rest
    profile = FileProfile.model_validate(file.profile)
    parts = tuple(part for part in profile.parts if part.number != number)
    changes = {"parts": parts, "notices": with_parts_told(profile.notices, parts)}
    file.profile = profile.model_copy(update=changes).model_dump(mode="json")
    files.set_notices(file, with_parts_told(files.notices_of(file), parts))
