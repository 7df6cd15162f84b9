"""Queues jobs, and records when they start and end."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from lakedock.registry.checkpoints import Checkpoint
from lakedock.settings import get_settings
from registry_schema import File, Folder, Job, JobKind, JobState

CHANNEL = "lakedock_jobs"
OPEN = (JobState.QUEUED, JobState.RUNNING)
# Maintenance changes no rows, so it does not make a folder or view count as busy.
IS_WORK = Job.state.in_(OPEN) & (Job.kind != JobKind.MAINTAIN)
SYSTEM = "lakedock"  # The actor that is recorded when no user asked for the work.

DAGS = {
    JobKind.PROCESS: "process_file",
    JobKind.ARCHIVE: "remove_file",
    JobKind.DELETE: "remove_file",
    JobKind.CLEAN_UP: "remove_file",
    JobKind.REMOVE: "remove_file",
    JobKind.REBUILD: "rebuild_folder",
    JobKind.ERASE: "erase_person",
    JobKind.BUILD_VIEW: "build_view",
    JobKind.MAINTAIN: "maintain_tables",
}


def enqueue(
    session: Session,
    kind: JobKind,
    target: str,
    *,
    actor: str,
    folder: Folder | None = None,
    file: File | None = None,
    request: dict[str, Any] | None = None,
) -> Job:
    """Add a job in the caller's transaction. The dispatcher hears of it when that commits."""
    job = Job(
        kind=kind,
        target=target,
        actor=actor,
        folder_id=folder.id if folder else None,
        file_id=file.id if file else None,
        request=request or {},
    )
    session.add(job)
    session.flush()
    wake_dispatcher(session)
    return job


def finish(session: Session, job: Job, state: JobState = JobState.DONE) -> None:
    job.state, job.checkpoint = state, {}
    job.finished_at = func.clock_timestamp()
    session.flush()
    wake_dispatcher(session)


def finish_for_file(session: Session, file: File) -> Job:
    """End the file's open job before its time. A run that has begun stops at its next check."""
    (job,) = lock_open(session, Job.file_id == file.id)
    finish(session, job)
    return job


def lock_open(session: Session, chosen: ColumnElement[bool]) -> Sequence[Job]:
    """The chosen jobs that have not ended. None of them can begin an attempt until the commit."""
    query = select(Job).where(chosen, Job.state.in_(OPEN)).order_by(Job.seq)
    return session.scalars(query.with_for_update()).all()


def state_of(several: Sequence[Job]) -> JobState:
    """The state of a request that has a job for each folder."""
    states = {job.state for job in several}
    if states == {JobState.QUEUED}:
        return JobState.QUEUED
    if not states.isdisjoint(OPEN):
        return JobState.RUNNING
    return JobState.FAILED if JobState.FAILED in states else JobState.DONE


def checkpoint_of(job: Job) -> Checkpoint:
    return Checkpoint.model_validate(job.checkpoint)


@contextmanager
def updating_checkpoint(job: Job) -> Iterator[Checkpoint]:
    """Changes to the checkpoint commit with the transaction that holds `job`."""
    checkpoint = checkpoint_of(job)
    yield checkpoint
    job.checkpoint = checkpoint.model_dump(mode="json")


def has_work(session: Session, target: str) -> bool:
    return bool(session.scalar(select(exists().where(Job.target == target, IS_WORK))))


def is_running(session: Session, target: str) -> bool:
    running = exists().where(Job.target == target, Job.state == JobState.RUNNING)
    return bool(session.scalar(select(running)))


def wake_dispatcher(session: Session) -> None:
    session.execute(select(func.pg_notify(CHANNEL, "")))


def run_id_of(job: Job, earlier_runs: int) -> str:
    """The id that the dispatcher gives one of the job's Airflow runs."""
    return f"{job.id}-retry-{earlier_runs}" if earlier_runs else str(job.id)


def start(session: Session, job: Job, run_id: str, clear_number: int = 0) -> None:
    """Mark the job as running under this Airflow run, which reserves its folder or view."""
    job.state = JobState.RUNNING
    job.dag_id, job.run_id, job.clear_number = DAGS[job.kind], run_id, clear_number
    job.runs += 1
    job.started_at = job.started_at or session.execute(select(func.now())).scalar_one()
    session.flush()


def may_give_up(job: Job) -> bool:
    """Whether the job has failed too often, and can be dropped without leaving the lake wrong.

    A removal must be retried until it succeeds, and so must a rebuild whose new contract or
    settings are already in effect, and an erasure whose copies are.
    """
    if job.failures < get_settings().max_job_failures or checkpoint_of(job).must_finish:
        return False
    if job.kind in (JobKind.REBUILD, JobKind.ERASE):
        return job.steps_done == 0
    return job.kind in (JobKind.PROCESS, JobKind.BUILD_VIEW, JobKind.MAINTAIN)


def failure_message(cause: str | None) -> str:
    return (
        f"The work was tried several times and could not finish ({cause or 'it was interrupted'}). "
        "Try again, and tell an admin if it happens again."
    )


def erase_rebuild_errors(
    session: Session, folder_id: uuid.UUID, file_id: str | None = None
) -> None:
    """Erase the errors that refused rebuilds stored about one file, or by default every file.

    Those errors can quote a file's content.
    """
    refused = Job.result.contains({"problems": [{"file": file_id} if file_id else {}]})
    for job in session.scalars(select(Job).where(Job.folder_id == folder_id, refused)):
        problems = [
            problem | {"error": "The reason has been erased."}
            if problem["file"] and file_id in (None, problem["file"])
            else problem
            for problem in job.result["problems"]
        ]
        job.result = job.result | {"problems": problems}
