"""Keeping erased people out of files that come later, before any table is written."""

from contextlib import suppress

from sqlalchemy.orm import Session

from lakedock.errors import FileError
from lakedock.intake import pending
from lakedock.intake.person_search import PersonSearch
from lakedock.intake.shared_originals import erase_shared
from lakedock.readers import ReadingSettings
from lakedock.registry import erasures, files, jobs
from registry_schema import ErasureFinding, File
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.erasure.originals import claim, original_of, search_for
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.remove import erase, remove_report, remove_rows


def search_in_force(session: Session, state: FolderState) -> PersonSearch | None:
    people = erasures.in_force(session, state.folder)
    return search_for(session, state, people) if people else None


def needs_screening(
    attempt: Attempt, file: File, state: FolderState, reading: ReadingSettings
) -> bool:
    """Whether `screen` would have anything to do or to record for a new file."""
    with attempt.transaction() as session:
        search = search_in_force(session, state)
    if search is None:
        return False
    with original_of(file, state, reading, attempt.scratch) as original:
        found = original.search(search)
    return bool(found.counts or found.problems)


def screen(attempt: Attempt, file: File, state: FolderState, reading: ReadingSettings) -> File:
    """Return the file, with a copy as its original if the one that was sent held such a person.

    It keeps its id, since its sender is waiting to see it processed.
    """
    with attempt.transaction() as session:
        search = search_in_force(session, state)
    if search is None:
        return file
    if file.loaded:
        refuse_if_erased(attempt, search, file, state, reading)
        return file
    pending.discard_copies(state.folder.path)
    with original_of(file, state, reading, attempt.scratch) as original:
        found = original.search(search)
        if found.counts:
            _refuse_under_legal_hold(attempt)
        copy = original.copy_without(found, file.id, attempt.scratch) if found.counts else None
    if copy and (file.first_processed_at or file.rows_rejected):
        # Its earlier rows are still in a report, in old snapshots or in views.
        remove_report(attempt, file)
        erase(attempt)
    with attempt.transaction() as session:
        file, counts = attempt.file(session), found.counts
        erasures.forget_problems(session, file.id, search.erasures)
        for id in counts.keys() | found.problems.keys():
            finding = session.get(ErasureFinding, (id, file.id))
            session.add(
                finding := finding or ErasureFinding(erasure_id=id, file_id=file.id, rows=0)
            )
            finding.rows += counts[id]
            finding.problem = found.problems.get(id)
            finding.copy_id = file.id if finding.rows else None
        if copy:
            claim(session, copy)
            pending.abandon(session, file.key)
            erase_shared(session, file.delivery, actor=jobs.SYSTEM)
            note = (
                f"It held an erased person, so its original (SHA-256 {file.sha256}) was erased, "
                "and a copy without them is kept."
            )
            file.key, file.size, file.sha256 = copy
            files.record_event(
                session, file, file.status, actor=jobs.SYSTEM, note=note, run_id=attempt.run_id
            )
    pending.discard_stale()  # Also if nothing was found, since an earlier try may have died here.
    return file


def _refuse_under_legal_hold(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        if attempt.file(session).folder.legal_hold_at:
            raise FileError(
                "The file shows a person whose data was erased. Send it again without that "
                "person, or ask an admin.",
                code="erased_person",
            )


def screen_and_remove_rows(attempt: Attempt) -> None:
    """Archive a file. One that was cancelled has never been screened."""
    with attempt.transaction() as session:
        file = attempt.file(session)
        state = FolderState.load(session, file.folder_id)
    if file.stage is None:
        with suppress(FileError):  # It is screened again if it is restored.
            screen(attempt, file, state, state.reading_with(state.own_reading(file)))
    remove_rows(attempt)


def refuse_if_erased(
    attempt: Attempt, search: PersonSearch, file: File, state: FolderState, reading: ReadingSettings
) -> None:
    """A loaded file cannot get a copy here: if it then failed, its rows would have no original."""
    with original_of(file, state, reading, attempt.scratch) as original:
        if original.search(search).counts:
            raise FileError(
                "Read in this way, the file shows a person whose data was erased. Archive it and "
                "try again, then restore it, which leaves that person out.",
                code="erased_person",
            )
