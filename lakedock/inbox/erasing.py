"""Erasing a person from what inboxes hold: the parts that wait, and uploads as they were sent."""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lakedock.errors import FileError, NotFoundError
from lakedock.inbox.routes import lock_inbox
from lakedock.inbox.splitting import inbox_path, scratch_file, storing_scratch
from lakedock.intake import pending, upload
from lakedock.intake.person_search import Found, PersonSearch
from lakedock.intake.shared_originals import audit_delivery, erase_shared
from lakedock.readers import COPY_SUFFIX, ReadingSettings, open_table, write_copy
from lakedock.readers.parts.bundle import BUNDLE_SUFFIX, Entry, Manifest
from lakedock.readers.parts.container import bundle_writer, open_container
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from lakedock.registry.erasures import IS_IN_FORCE
from lakedock.registry.keys import check_salt
from lakedock.registry.pgp_keys import readable_copy
from lakedock.settings import get_settings
from lakedock.types.parts import part_name
from registry_schema import Erasure, Project
from registry_schema.inbox import Delivery, WaitingPart

_PART_IN_DOUBT = "A part of it waits that cannot be read, or that mentions the value. Discard it."
_UNREADABLE = (
    "It is kept as it was sent, and cannot all be read. Deleting any of its files erases it."
)
_HELD = "It is kept as it was sent, and holds the person, but a legal hold is on one of its files."


@dataclass
class InboxFindings:
    """By the path of the project."""

    uploads: Counter[str] = field(default_factory=Counter)  # Those that were searched.
    rows: Counter[str] = field(default_factory=Counter)  # In parts that wait.
    problems: list[tuple[str, uuid.UUID, str]] = field(default_factory=list)


def search_in_force(session: Session, project: Project) -> PersonSearch | None:
    of_vendor = select(Erasure).filter_by(vendor_id=project.vendor_id).where(IS_IN_FORCE)
    if not (people := session.scalars(of_vendor).all()):
        return None
    check_salt(session)
    return PersonSearch(people, {})


def screen(delivery: Delivery, search: PersonSearch) -> None:
    """Keep erased people out of a new delivery. Its files are screened as they load."""
    _erase_from(delivery.id, search, InboxFindings(), jobs.SYSTEM)
    pending.discard_stale()


def erase_person(erasure: Erasure, *, actor: str) -> InboxFindings:
    waits = exists().where(WaitingPart.delivery_id == Delivery.id)
    stored = select(Delivery.id).join(Project).where(Delivery.key.is_not(None) | waits)
    with transaction() as session:
        ids = session.scalars(stored.where(Project.vendor_id == erasure.vendor_id)).all()
    findings, search = InboxFindings(), PersonSearch([erasure], {})
    for id in ids:
        _erase_from(id, search, findings, actor)
    pending.discard_stale()
    return findings


def _erase_from(id: uuid.UUID, search: PersonSearch, findings: InboxFindings, actor: str) -> None:
    with transaction() as session:
        delivery = session.get_one(Delivery, id)
        parts = session.scalars(select(WaitingPart).filter_by(delivery_id=id)).all()
        place = inbox_path(delivery.project).removesuffix("/_inbox")
    findings.uploads[place] += 1
    is_dry_run, problems = search.erasures[0].dry_run, set()
    for part in parts:
        try:
            with _content(delivery, part.key) as path:
                found = search.in_file(partial(open_table, path, delivery.name), ReadingSettings())
                findings.rows[place] += found.counts.total()
                if found.counts and not is_dry_run:
                    _replace(part, path, found, actor)
                if found.problems or not (found.counts or _is_free_of(search, path, delivery)):
                    problems.add(_PART_IN_DOUBT)
        except (FileError, NotFoundError):
            problems.add(_PART_IN_DOUBT)
    try:
        if delivery.key and not is_dry_run and not _erase_as_sent(delivery, search, actor):
            problems.add(_HELD)
    except (FileError, NotFoundError):
        problems.add(_UNREADABLE)
    findings.problems += [(place, id, problem) for problem in sorted(problems)]


def _erase_as_sent(delivery: Delivery, search: PersonSearch, actor: str) -> bool:
    """No table has its rows, so any mention is enough."""
    assert delivery.key
    with _content(delivery, delivery.key) as path:
        if _is_free_of(search, path, delivery):
            return True
    with transaction() as session:
        return erase_shared(session, session.get_one(Delivery, delivery.id), actor=actor)


def _is_free_of(search: PersonSearch, path: Path, delivery: Delivery) -> bool:
    """Raise FileError if the person was not found, but some part cannot be read."""
    with open_container(path, delivery.name) as container:
        numbers = [entry.number for entry in container.entries]
    opener = partial(open_table, path, delivery.name)
    counts, fault = search.in_parts(opener, numbers, ReadingSettings(), search.erasures)
    if fault and not counts:
        raise fault
    return not counts


@contextmanager
def _content(delivery: Delivery, key: str) -> Iterator[Path]:
    with readable_copy(key, delivery.project.vendor_id, get_settings().scratch_dir) as path:
        yield path


def _replace(part: WaitingPart, path: Path, found: Found, actor: str) -> None:
    assert found.summary
    delivery = part.delivery
    with open_container(path, delivery.name) as container:
        number = container.entries[0].number if container.manifest else None
    with scratch_file() as copy, open_table(path, delivery.name, ReadingSettings()) as table:
        if number is None:
            write_copy(copy, table, found.summary, found.row_numbers)
        else:  # It must still go into one file with its upload's other parts.
            entry = Entry(number=number, member=part_name(part.member, part.sheet), format="copy")
            with (
                bundle_writer(copy, Manifest(names_parts=True, entries=[entry])) as archive,
                archive.open(entry.path, "w", force_zip64=True) as out,
            ):
                write_copy(out, table, found.summary, found.row_numbers)
        name = delivery.name + (COPY_SUFFIX if number is None else BUNDLE_SUFFIX)
        with (
            storing_scratch(inbox_path(delivery.project), name, copy) as stored,
            transaction() as session,
        ):
            lock_inbox(session, delivery.project)
            if (waiting := session.get(WaitingPart, part.id)) is None:
                return  # It has gone to a folder, which screens it.
            if waiting.key != part.key:
                raise FileError("Another erasure has just changed the part.")
            upload.claim(session, stored)
            pending.abandon(session, waiting.key)
            waiting.key, waiting.size, waiting.sha256 = stored
            audit_delivery(session, actor, "inbox:erase_rows", delivery)
