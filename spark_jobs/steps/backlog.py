"""Loading the files that wait behind a new file in its run, with one change of gold.

Such a follower is judged against the files before it, as if it had come alone. Only one that would
load without a change of the schema is taken. The first other file ends the batch, and gets a run
of its own, so no failure or hold is ever worked out here.
"""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.names import Layer
from lakedock.registry import files, jobs
from lakedock.registry.checkpoints import Follower
from lakedock.registry.db import transaction
from lakedock.schema import FolderFile
from lakedock.settings import get_settings
from registry_schema import File, Job, JobKind, JobState, Stage, Status
from spark_jobs.lake.erasure import remove_orphans
from spark_jobs.lake.new_bronze import NewBronze
from spark_jobs.steps import erasure
from spark_jobs.steps.admitting import Admitted, admit_file, read_file
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file

log = logging.getLogger(__name__)

_MOST_BYTES = 50_000_000  # The first file's sender waits for all of them.


def gather(attempt: Attempt, first: File, state: FolderState, bronze: NewBronze) -> None:
    """Read the followers into `bronze`. `state` has the first file."""
    if not _may_lead(attempt, first, state):
        return
    taken = [first]
    while len(taken) < get_settings().max_batch_files and (waiting := _next(attempt)):
        job, file, now = waiting
        if sum(each.size for each in (*taken, file)) > _MOST_BYTES:
            return
        admitted = _try(attempt, file, state, bronze, taken, now)
        if admitted is None or not _take(attempt, job, admitted, now):
            bronze.discard(str(file.id))
            return
        file.profile = admitted.file.profile.model_dump(mode="json")
        taken.append(file)
        state = admitted.state


def followers(session: Session, attempt: Attempt) -> list[FolderFile]:
    ids = [each.job_id for each in attempt.checkpoint.followers]
    query = select(File, Job.started_at).join(Job, Job.file_id == File.id).where(Job.id.in_(ids))
    rows = session.execute(query.order_by(Job.seq)) if ids else ()
    return [as_folder_file(file, now=started) for file, started in rows]


def release(attempt: Attempt, keep: int = 0) -> None:
    """Take back all but the first `keep` followers. Their jobs are still queued.

    Gold may hold their rows only if `gold_written` is set, and it is then written again in full.
    """
    leaving = attempt.checkpoint.followers[keep:]
    if not leaving:
        return
    for layer in (Layer.QUARANTINE, Layer.SILVER, Layer.BRONZE):
        attempt.tables.remove_files(layer, [each.file_id for each in leaving])
    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        for each in leaving:
            file = files.find_file(session, each.file_id)
            files.set_unloaded(session, file)
            file.profile, file.reading = None, each.reading_as_sent
            job = session.get_one(Job, each.job_id)
            job.started_at = None
            if attempt.number > 1:  # A file that kills its run must not kill each one ahead of it.
                job.attempt += 1
        checkpoint.followers = checkpoint.followers[:keep]


def release_on_retry(attempt: Attempt) -> None:
    """Whatever ended the last attempt may have been a follower's doing."""
    if attempt.number > 1:
        release(attempt)
        if attempt.job.steps_done == 0:
            # It may have been reading a file that still waits, and so can be deleted with no job.
            remove_orphans(Layer.BRONZE, attempt.job.target, attempt.fence)


def record_stages(session: Session, attempt: Attempt, follower: Follower) -> tuple[Job, File]:
    """Call this as the follower ends. Until then it could still get a run of its own."""
    job = session.get_one(Job, follower.job_id)
    job.dag_id, job.run_id = attempt.job.dag_id, attempt.job.run_id
    job.runs, job.clear_number = 1, attempt.job.clear_number
    file = session.get_one(File, job.file_id)
    for stage in (Stage.READING, Stage.BRONZE, Stage.SILVER, Stage.GOLD):
        files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=attempt.run_id)
    return job, file


def _may_lead(attempt: Attempt, first: File, state: FolderState) -> bool:
    contract = state.contract
    # With these, a file's silver rows depend on what the files before it left in the lake.
    if contract and (contract.milestones or contract.foreign_keys):
        return False
    return attempt.number == 1 and _is_new(attempt.job, first)


def _is_new(job: Job, file: File) -> bool:
    has_history = file.first_processed_at or file.error_code or file.replaces_id
    return job.kind is JobKind.PROCESS and not (has_history or file.rows_rejected or job.request)


def _next(attempt: Attempt) -> tuple[Job, File, datetime] | None:
    taken = [attempt.job.id, *(each.job_id for each in attempt.checkpoint.followers)]
    query = select(Job, func.clock_timestamp()).where(
        Job.target == attempt.job.target, jobs.IS_WORK, Job.id.not_in(taken)
    )
    with transaction() as session:
        job, now = session.execute(query.order_by(Job.seq).limit(1)).first() or (None, None)
        if job is None or now is None or job.file_id is None or job.runs:
            return None
        file = session.get_one(File, job.file_id)
        return (job, file, now) if _is_new(job, file) else None


def _try(
    attempt: Attempt,
    file: File,
    state: FolderState,
    bronze: NewBronze,
    before: Sequence[File],
    now: datetime,
) -> Admitted | None:
    try:
        own = state.own_reading(file)
        if erasure.needs_screening(attempt, file, state, state.reading_with(own)):
            return None
        read = read_file(attempt, bronze, file, state, own, now)
        admitted = admit_file(file, read, state, own, before)
    except Exception as error:  # Its own run meets the same, and deals with it.
        log.info("file=%s is left for a run of its own: %s", file.id, type(error).__name__)
        return None
    may_fail = read.profile.failure or read.profile.type_failures
    return None if may_fail or admitted.state.schema != state.schema else admitted


def _take(attempt: Attempt, waiting: Job, admitted: Admitted, now: datetime) -> bool:
    """False if the file was cancelled while it was read. From here on it cannot be."""
    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        job = session.get_one(Job, waiting.id, with_for_update=True)
        if job.state is not JobState.QUEUED:
            return False
        file, job.started_at = session.get_one(File, job.file_id), now
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=attempt.run_id
            )
        follower = Follower(
            job_id=job.id,
            file_id=str(file.id),
            reading_as_sent=file.reading,
            reading_notices=admitted.notices,
        )
        checkpoint.followers = (*checkpoint.followers, follower)
        file.profile, file.reading = admitted.file.profile.model_dump(mode="json"), admitted.reading
    log.info("Took along job=%s file=%s", job.id, file.id)
    return True
