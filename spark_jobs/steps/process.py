"""Loading a file: its bronze, silver and gold steps."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy.orm import Session

from lakedock.contracts import Strategy
from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError
from lakedock.intake.holds import SHRINKS_TOO_MUCH
from lakedock.names import Layer
from lakedock.notices import Code, Notice
from lakedock.readers.reading_settings import merged
from lakedock.registry import files, jobs
from lakedock.registry.checkpoints import Checkpoint, Follower, RejectCounts
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile
from registry_schema import File, JobState, Stage, Status
from spark_jobs.lake.new_bronze import NewBronze
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import of_files
from spark_jobs.lake.text_files import TextFiles
from spark_jobs.steps import backlog, erasure, layers, replacement
from spark_jobs.steps.admitting import Admitted, admit_file, read_file
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.changes import record_changes
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.gold_append import append_is_quicker, append_to_gold
from spark_jobs.steps.gold_merge import merge_into_gold
from spark_jobs.steps.load_outcome import fails_the_file, finish, is_restore, record_outcome
from spark_jobs.steps.shrinking import check_shrinking
from spark_jobs.transforms import Validation

log = logging.getLogger(__name__)


@fails_the_file
def bronze(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=attempt.run_id
            )
        _enter(session, attempt, Stage.READING)
        replacement.take_place(session, attempt, file)
        state = replacement.state_for(session, attempt)
        now = replacement.first_processing(session, attempt)
    own = state.own_reading(file, attempt.job.request.get("reading"))
    file = erasure.screen(attempt, file, state, state.reading_with(own))
    with attempt.transaction() as session:
        check_keys(session, state.contract)
    if protection := protection_of(state.contract):
        log.info("%s", protection.describe())

    if file.loaded or _has_lineage(state):
        _through_staging(attempt, file, state, own, now)
        return
    new = NewBronze(attempt.tables)
    try:
        admitted = _read(attempt, new, file, state, own, now)
        file = _enter_bronze(attempt, admitted)
        backlog.gather(attempt, file, admitted.state, new)
        new.commit(admitted.state.schema, state.replaced.profile.by_key if state.replaced else ())
    finally:
        new.discard()


@fails_the_file
def silver(attempt: Attempt) -> None:
    while (failing := _write_silver(attempt)) is not None:
        backlog.release(attempt, keep=failing)


@fails_the_file
def gold(attempt: Attempt) -> None:
    file, new, state = _begin(attempt, Stage.GOLD)
    attempt.choose_engine(state.files)
    checkpoint = attempt.checkpoint
    if not (checkpoint.must_finish or checkpoint.gold_written):
        if not (file.loaded or SHRINKS_TOO_MUCH in file.accepted):
            alone = _until(state, new, 0)
            check_shrinking(attempt.tables, alone, layers.plan_of(attempt, alone), new[0])
        if (held := _first_held(attempt, state, new)) is not None:
            backlog.release(attempt, keep=held)
            file, new, state = _begin(attempt, Stage.GOLD)
    with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as updated:
        updated.gold_written = True
    is_unsettled = checkpoint.all_silver_rewritten or checkpoint.gold_written
    if file.loaded or state.replaced or is_unsettled or not _add_to_gold(attempt, state, new):
        layers.write_gold(attempt, state)
    replacement.remove_replaced_rows(attempt)
    log.info("Gold has %d rows", attempt.tables.last_commit(Layer.GOLD, "total-records"))
    with attempt.transaction() as session:
        _finish(session, attempt, state, new)


def _read(
    attempt: Attempt,
    into: TextFiles,
    file: File,
    state: FolderState,
    own: dict[str, Any],
    now: datetime,
) -> Admitted:
    read = read_file(attempt, into, file, state, own, now)
    log.info("Read %d records in %d columns", read.profile.records, len(read.profile.columns))
    if not file.loaded:  # If the file is refused, its page offers a fix based on this.
        with attempt.transaction() as session:
            attempt.file(session).profile = read.profile.model_dump(mode="json")
    return admit_file(file, read, state, own)


def _has_lineage(state: FolderState) -> bool:
    lineage = state.contract.lineage if state.contract else None
    return bool(lineage and (lineage.columns or lineage.upstream))


def _through_staging(
    attempt: Attempt, file: File, state: FolderState, own: dict[str, Any], now: datetime
) -> None:
    """For rows that Spark must add columns to, or check before they replace the file's old ones."""
    staging = Staging(attempt.job.target)
    admitted = _read(attempt, staging, file, state, own, now)
    staging.commit()
    reads_differently = file.loaded and (
        own != file.reading or admitted.file.profile != as_folder_file(file).profile
    )
    attempt.choose_engine([admitted.file])
    if reads_differently:
        _check_staged(attempt, admitted.state, admitted.file)
    _enter_bronze(attempt, admitted, reads_differently=reads_differently)
    layers.write_bronze(attempt, admitted.state, admitted.file.id)


def _enter_bronze(attempt: Attempt, admitted: Admitted, *, reads_differently: bool = False) -> File:
    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        file = _enter(session, attempt, Stage.BRONZE)
        file.profile, file.reading = admitted.file.profile.model_dump(mode="json"), admitted.reading
        checkpoint.reads_differently |= reads_differently
        checkpoint.bronze_written, checkpoint.reading_notices = True, admitted.notices
    return file


def _write_silver(attempt: Attempt) -> int | None:
    """If a follower would fail, write nothing, and return how many come before it."""
    file, new, state = _begin(attempt, Stage.SILVER)
    chosen = layers.affected_by(state, new[0])
    chosen = chosen if state.schema_changed else [*chosen, *new[1:]]
    attempt.choose_engine(chosen)
    tables, plan = attempt.tables, layers.plan_of(attempt, state)
    earlier = attempt.checkpoint  # An attempt that was cut short may have written quarantine rows.
    had_rejects = bool(file.rows_rejected or earlier.rejects_kept or earlier.silver_written)
    with ExitStack() as stack:
        try:
            checking = layers.validate_rows(tables, state, plan, chosen, running=new)
            validation = stack.enter_context(checking)
        except FileError:
            if len(new) > 1:  # Nothing says whose fault it is.
                return 0
            raise
        outcome, *of_followers = (validation.outcomes[each.id] for each in new)
        if outcome.failure:
            if outcome.rejected and not (file.loaded or is_restore(attempt, file)):
                _keep_report(attempt, state, new[0], validation)
            raise FileError(outcome.failure, code=outcome.failure_code)
        if failing := [place for place, each in enumerate(of_followers) if each.failure]:
            return failing[0]

        with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as checkpoint:
            checkpoint.silver_written, checkpoint.rejects_kept = True, None
            checkpoint.all_silver_rewritten |= state.schema_changed
            checkpoint.rule_notices = tuple(outcome.notices)
            checkpoint.followers = tuple(
                follower.model_copy(update={"rule_notices": tuple(its.notices)})
                for follower, its in zip(checkpoint.followers, of_followers, strict=True)
            )
        had_rejects |= len(chosen) > len(new)
        layers.write_silver(attempt, state, validation, chosen, had_rejects=had_rejects)
    log.info(
        "Wrote silver for %d file(s); %d rows of this one were rejected",
        len(chosen),
        outcome.rejected,
    )
    return None


def _first_held(attempt: Attempt, state: FolderState, new: Sequence[FolderFile]) -> int | None:
    """How many followers come before the first that would shrink the table too much."""
    for place, follower in enumerate(new[1:]):
        so_far = _until(state, new, place + 1)
        plan = layers.plan_of(attempt, state).with_files(so_far.ordered)
        try:
            check_shrinking(attempt.tables, so_far, plan, follower, follows=True)
        except FileError:
            return place
    return None


def _add_to_gold(attempt: Attempt, state: FolderState, new: Sequence[FolderFile]) -> bool:
    """False if writing all of gold is quicker, in which case nothing was done."""
    plan = layers.plan_of(attempt, state)
    if append_is_quicker(plan, new):
        append_to_gold(attempt.tables, plan, new)
    elif not (_come_last(new, state) and merge_into_gold(attempt.tables, state, plan, new)):
        return False
    record_changes(attempt, state, plan)
    return True


def _finish(
    session: Session, attempt: Attempt, state: FolderState, new: Sequence[FolderFile]
) -> None:
    def mark_loaded(file: File, place: int, found: Checkpoint | Follower) -> None:
        file.loaded, file.error, file.error_code = True, None, None
        file.first_processed_at, file.replaced_by_id = new[place].first_processed_at, None
        if_earlier = _if_earlier(new[place], _until(state, new, place))
        files.set_notices(file, [*found.reading_notices, *found.rule_notices, *if_earlier])

    file, checkpoint = attempt.file(session), attempt.checkpoint
    mark_loaded(file, 0, checkpoint)
    replacement.archive(session, attempt, file)
    answers = attempt.job.request.get("for_new_files", {})
    file.folder.new_file_reading = merged(file.folder.new_file_reading, answers)
    layers.announce_change(session, file.folder)
    finish(session, attempt, Status.PROCESSED, JobState.DONE)
    for place, follower in enumerate(checkpoint.followers, 1):
        job, file = backlog.record_stages(session, attempt, follower)
        mark_loaded(file, place, follower)
        record_outcome(session, file, Status.PROCESSED, JobState.DONE, attempt.run_id)
        jobs.finish(session, job)


def _begin(attempt: Attempt, stage: Stage) -> tuple[File, list[FolderFile], FolderState]:
    """The job's file, that file and its followers, and the folder with all of those."""
    with attempt.transaction() as session:
        file = _enter(session, attempt, stage)
        first = as_folder_file(file, now=replacement.first_processing(session, attempt))
        new = [first, *backlog.followers(session, attempt)]
        return file, new, replacement.state_for(session, attempt).including(*new)


def _until(state: FolderState, new: Sequence[FolderFile], place: int) -> FolderState:
    """The folder as it would be had the run ended with this one of its files."""
    later = [each.id for each in new[place + 1 :]]
    return state.without(*later) if later else state


def _come_last(new: Sequence[FolderFile], state: FolderState) -> bool:
    """Whether the files follow other files, and leave them in the order that they had."""
    others = [each.id for each in state.without(*(each.id for each in new)).ordered]
    return bool(others) and [each.id for each in state.ordered[: len(others)]] == others


def _if_earlier(file: FolderFile, state: FolderState) -> list[Notice]:
    """Tell the sender of a late file why the table does not show it as the newest."""
    newest = state.ordered[-1]
    is_late = newest.seq < file.seq and not file.place
    if not is_late or state.contract is None or state.contract.strategy is Strategy.APPEND:
        return []
    text = f"By its date the file comes before {newest.name}, which is still the newest."
    return [Notice(Code.EARLIER_FILE, text)]


def _enter(session: Session, attempt: Attempt, stage: Stage) -> File:
    file = attempt.file(session)
    files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=attempt.run_id)
    return file


def _check_staged(attempt: Attempt, state: FolderState, file: FolderFile) -> None:
    """Fail a loaded file that now reads differently before its old rows are replaced."""
    alone = replace(state, files=[file])
    plan = replace(layers.plan_of(attempt, state), files=[file])
    rows = layers.staged_bronze(attempt.tables, plan)
    with layers.validate_rows(
        attempt.tables, alone, plan, [file], running=[file], bronze=rows
    ) as validation:
        outcome = validation.outcomes[file.id]
    if outcome.failure:
        raise FileError(outcome.failure, code=outcome.failure_code)


def _keep_report(
    attempt: Attempt, state: FolderState, folder_file: FolderFile, validation: Validation
) -> None:
    rejected = validation.outcomes[folder_file.id].rejected
    with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as checkpoint:
        checkpoint.rejects_kept = RejectCounts(read=folder_file.profile.records, rejected=rejected)
    rows = validation.quarantine.where(of_files([folder_file.id]))
    attempt.tables.replace_files(Layer.QUARANTINE, rows, [folder_file.id], keep=state.report_keys)
