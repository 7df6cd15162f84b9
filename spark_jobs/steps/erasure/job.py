"""An erasure's job in one folder.

`search` changes no table. It ends with one transaction, in which a copy takes the place of each
file that held the person, and from there the job can only go forward.
"""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import FileError, NotFoundError
from lakedock.inbox import erasing
from lakedock.intake import pending
from lakedock.intake.person_search import Found, PersonSearch
from lakedock.intake.shared_originals import erase_shared
from lakedock.names import ERROR, FILE_ID, ROW_ID, Layer
from lakedock.notices import Code, Notice
from lakedock.registry import erasures, files, jobs
from lakedock.registry.checkpoints import Replacement
from lakedock.registry.keys import check_keys, check_salt
from lakedock.storage import raw_store
from lakedock.types import FileProfile
from registry_schema import Erasure, ErasureFinding, File, Folder, JobState, Status
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.erasure.originals import Copy, claim, original_of, search_for
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.remove import erase, forget_content
from spark_jobs.transforms.naming import named

_NO_ORIGINAL = "Its original is missing or has changed, or its reading settings clash."
_READS_DIFFERENTLY = (
    "An earlier release read other rows. Archive and restore it, which leaves the person out."
)


class _Searched(NamedTuple):
    file_id: uuid.UUID
    found: Found
    copy: Copy | None = None
    copy_id: uuid.UUID | None = None


def search(attempt: Attempt) -> None:
    if attempt.job.folder_id is None:
        _search_only_inboxes(attempt)
        return
    try:
        with attempt.transaction() as session:
            erasure = session.get_one(Erasure, attempt.job.erasure_id)
            state = FolderState.load(session, attempt.job.folder_id)
            person = search_for(session, state, [erasure])
            if not erasure.dry_run:
                check_keys(session, state.contract)
            stored = _files_to_search(session, state.folder, erasure)
    except FileError as error:
        with attempt.transaction() as session:
            attempt.record(error=error.message)
            attempt.finish(session, JobState.FAILED)
        return

    _search_inboxes(attempt, erasure)
    pending.discard_copies(state.folder.path)
    results = [_search_file(attempt, person, file, state) for file in stored]
    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        attempt.record(files=len(stored))
        replaced = [_replace(session, attempt, each) for each in results if each.copy]
        checkpoint.replacements = tuple(replaced)
        session.add_all(
            ErasureFinding(
                erasure_id=erasure.id,
                file_id=each.file_id,
                rows=each.found.counts[erasure.id],
                copy_id=each.copy_id,
                problem=each.found.problems.get(erasure.id),
            )
            for each in results
            if each.found.counts or each.found.problems
        )
        attempt.job.steps_done = 1  # In this transaction, so that no retry searches again.
    if not replaced:
        with attempt.transaction() as session:
            attempt.finish(session)


def replace_rows(attempt: Attempt) -> None:
    """Give each copy the rows of its file, less the person's. No original is read again."""
    tables, replacements = attempt.tables, attempt.checkpoint.replacements
    ids = [id for each in replacements for id in (each.file_id, each.copy_id)]
    for layer in (Layer.BRONZE, Layer.QUARANTINE, Layer.SILVER):
        if ids and tables.exists(layer):
            rows = _as_copies(tables.read(layer).where(of_files(ids)), replacements)
            tables.replace_files(layer, rows, ids)
    copies = [each.copy_id for each in replacements]
    bronze, rejected = (_count(tables, layer, copies) for layer in (Layer.BRONZE, Layer.QUARANTINE))
    with attempt.transaction() as session:
        for id in copies:
            copy = files.find_file(session, id)
            if copy.loaded:
                copy.profile = _with_counts(copy, *bronze.get(id, (0, 0)))
            else:
                copy.rows_rejected = rejected.get(id, (0, 0))[0]
        state = FolderState.load(session, attempt.job.folder_id)

    changed = [each for each in state.files if each.id in copies]
    affected = {each.id for copy in changed for each in layers.affected_by(state, copy)}
    if affected:
        layers.rewrite_silver(attempt, state, [f for f in state.files if f.id in affected])
        layers.write_gold(attempt, state)


def finish(attempt: Attempt) -> None:
    replaced = [each.file_id for each in attempt.checkpoint.replacements]
    if replaced:
        erase(attempt)
    with attempt.transaction() as session:
        originals = [files.find_file(session, id) for id in replaced]
        keys = [file.key for file in originals]
        for file in originals:
            erase_shared(session, file.delivery, actor=attempt.job.actor)
    pending.discard_stale()
    for key in keys:
        raw_store().delete(key)
        raw_store().purge(key)
    with attempt.transaction() as session:
        for file in (files.find_file(session, id) for id in replaced):
            forget_content(session, file)
            actor = attempt.job.actor
            files.change_status(session, file, Status.DELETED, actor=actor, run_id=attempt.run_id)
        if replaced:
            layers.announce_change(session, session.get_one(Folder, attempt.job.folder_id))
        attempt.finish(session)


def _search_only_inboxes(attempt: Attempt) -> None:
    """The job of an erasure that has no folder to search."""
    with attempt.transaction() as session:
        erasure = session.get_one(Erasure, attempt.job.erasure_id)
        try:
            check_salt(session)
        except FileError as error:
            attempt.record(error=error.message)
            attempt.finish(session, JobState.FAILED)
            return
    _search_inboxes(attempt, erasure)
    with attempt.transaction() as session:
        attempt.finish(session)


def _search_inboxes(attempt: Attempt, erasure: Erasure) -> None:
    """The first of an erasure's jobs does this for all the vendor's projects."""
    with attempt.transaction() as session:
        if erasures.jobs_of(session, erasure)[0].id != attempt.job.id:
            return
    found = erasing.erase_person(erasure, actor=attempt.job.actor)
    inboxes = [[path, uploads, found.rows[path]] for path, uploads in sorted(found.uploads.items())]
    problems = [[path, str(id), problem] for path, id, problem in found.problems]
    with attempt.transaction():
        attempt.record(inboxes=inboxes, inbox_problems=problems)


def _files_to_search(session: Session, folder: Folder, erasure: Erasure) -> Sequence[File]:
    # A file that still waits for its first run loses the person then, and so keeps its id.
    skipped = [Status.DELETED] if erasure.dry_run else [Status.DELETED, Status.UPLOADED]
    query = select(File).where(File.folder_id == folder.id, File.status.not_in(skipped))
    return session.scalars(query.order_by(File.seq)).all()


def _search_file(
    attempt: Attempt, person: PersonSearch, file: File, state: FolderState
) -> _Searched:
    (erasure,) = person.erasures
    try:
        reading = state.reading_with(state.own_reading(file))
        with original_of(file, state, reading, attempt.scratch) as original:
            found = original.search(person)
            if file.loaded and found.summary and found.records != file.rows_read:
                return _Searched(file.id, Found(problems={erasure.id: _READS_DIFFERENTLY}))
            if erasure.dry_run or not found.counts:
                return _Searched(file.id, found)
            id = uuid.uuid4()
            return _Searched(file.id, found, original.copy_without(found, id, attempt.scratch), id)
    except (FileError, NotFoundError):
        return _Searched(file.id, Found(problems={erasure.id: _NO_ORIGINAL}))


def _replace(session: Session, attempt: Attempt, searched: _Searched) -> Replacement:
    assert searched.copy is not None
    claim(session, searched.copy)
    file, rows = session.get_one(File, searched.file_id), searched.found.row_numbers
    copy = files.replace_with_copy(
        session, file, actor=attempt.job.actor, id=searched.copy_id, **searched.copy._asdict()
    )
    copy.rows_read = max(copy.rows_read - len(rows), 0)
    if copy.profile:  # Its control totals count the person in.
        loaded = [part for part in copy.profile.get("parts", ()) if not part["left_out"]]
        copy.profile = copy.profile | {"controls": [], "parts": loaded}
    text = "An admin erased a person's data, so a copy without it replaced the original."
    kept = [each for each in files.notices_of(copy) if each.code is not Code.ERASED_ROWS]
    files.set_notices(copy, [*kept, Notice(Code.ERASED_ROWS, text)])
    return Replacement(file_id=str(file.id), copy_id=str(copy.id), rows=tuple(sorted(rows)))


def _as_copies(rows: DataFrame, replacements: Sequence[Replacement]) -> DataFrame:
    """Rows that already have a copy's id stay as they are, so that this can be repeated."""
    places = [(each.file_id, row) for each in replacements for row in each.rows]
    erased = rows.sparkSession.createDataFrame(places, f"{FILE_ID} string, {ROW_ID} long")
    kept = rows.join(F.broadcast(erased), on=[FILE_ID, ROW_ID], how="left_anti")
    old, new = [each.file_id for each in replacements], [each.copy_id for each in replacements]
    return kept.replace([*old], [*new], [FILE_ID]).select(*map(named, rows.columns))


def _count(tables: Tables, layer: Layer, ids: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each file, its rows and those of them that the reader set aside."""
    if not tables.exists(layer):
        return {}
    by_file = tables.read(layer).where(of_files(ids)).groupBy(FILE_ID)
    return {id: (n, aside) for id, n, aside in by_file.agg(F.count("*"), F.count(ERROR)).collect()}


def _with_counts(copy: File, records: int, set_aside: int) -> dict[str, object]:
    """The copy keeps its file's types and spellings, which the person's values may have decided."""
    profile = FileProfile.model_validate(copy.profile)
    columns = [
        column.model_copy(update={"blanks": min(column.blanks, records - set_aside)})
        for column in profile.columns
    ]
    counts = {"records": records, "set_aside": set_aside, "columns": tuple(columns)}
    return profile.model_copy(update=counts).model_dump(mode="json")
