"""Stores some parts of an upload as an object of their own, and makes a folder's file of it."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from sqlalchemy.orm import Session

from lakedock.errors import NotFoundError
from lakedock.inbox.routes import lock_inbox
from lakedock.intake import upload
from lakedock.intake.upload import Stored
from lakedock.readers import COPY_SUFFIX
from lakedock.readers.parts.bundle import BUNDLE_SUFFIX, Entry, Manifest
from lakedock.readers.parts.container import Container, bundle_writer, open_container
from lakedock.registry import folders
from lakedock.settings import get_settings
from lakedock.storage import raw_store
from registry_schema import File, Folder, Project
from registry_schema.inbox import Delivery


def inbox_path(project: Project) -> str:
    """No folder's code starts with an underscore."""
    return f"{project.vendor.code}/{project.code}/_inbox"


def scratch_file() -> IO[bytes]:
    scratch = get_settings().scratch_dir
    scratch.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile(dir=scratch)


@contextmanager
def storing_parts(
    prefix: str, name: str, container: Container, entries: list[Entry], *, names_parts: bool = True
) -> Iterator[Stored]:
    with scratch_file() as bundle:
        container.write_bundle(bundle, entries, names_parts=names_parts)
        with storing_scratch(prefix, name + BUNDLE_SUFFIX, bundle) as stored:
            yield stored


@contextmanager
def storing_scratch(prefix: str, name: str, scratch: IO[bytes]) -> Iterator[Stored]:
    scratch.seek(0)
    with upload.storing(prefix, uuid.uuid4(), name, scratch) as stored:
        scratch.close()  # An upload can have more parts than a process may have open files.
        yield stored


@contextmanager
def storing_copy(prefix: str, key: str) -> Iterator[Stored]:
    """Each folder's originals lie under its own path, by which they are shredded and removed."""
    with (
        raw_store().open(key) as stream,
        upload.storing(prefix, uuid.uuid4(), key.rpartition("/")[2], stream) as stored,
    ):
        yield stored


def merge_bundles(out: IO[bytes], keys: Sequence[str]) -> None:
    """Write one bundle with the parts of these stored ones, which are of one upload."""
    entries: dict[int, Entry] = {}
    for key in keys:
        with _opened(key) as container:
            entries |= {entry.number: entry for entry in container.entries}
    manifest = Manifest(names_parts=True, entries=[entries[number] for number in sorted(entries)])
    with bundle_writer(out, manifest) as archive:
        for key in keys:
            with _opened(key) as container:
                for entry in container.entries:
                    container.copy(entry, archive)


@contextmanager
def _opened(key: str) -> Iterator[Container]:
    with (
        raw_store().local_copy(key, get_settings().scratch_dir) as path,
        open_container(path, BUNDLE_SUFFIX) as container,
    ):
        yield container


def download_name(name: str, key: str) -> str:
    """The name of what is stored, which is not always what was sent."""
    suffixes = (each for each in (COPY_SUFFIX, BUNDLE_SUFFIX) if key.endswith(each))
    return next((name.removesuffix(each) + each for each in suffixes), name)


def lock_for_parts(session: Session, project: Project, targets: list[Folder]) -> list[Folder]:
    """Lock the inbox, then these folders in the order that everything else locks them."""
    lock_inbox(session, project)
    if session.get_one(Project, project.id, populate_existing=True).removed_at:
        raise NotFoundError("This project has been removed.")
    locked = {id: folders.lock_folder(session, id) for id in sorted({f.id for f in targets})}
    return [locked[folder.id] for folder in targets]


def add_file(session: Session, delivery: Delivery, folder: Folder, stored: Stored) -> File:
    file = File(name=delivery.name, uploaded_by=delivery.uploaded_by, delivery_id=delivery.id)
    file.uploaded_at = delivery.uploaded_at  # A part that had to wait was not sent late.
    namesake = upload.namesake_of(session, folder, file.name)
    # Another part of the same upload is no earlier version of this one.
    replaces = "none" if namesake and namesake.delivery_id == delivery.id else None
    upload.register(session, folder, file, stored, via=delivery.via, replaces=replaces)
    return file
