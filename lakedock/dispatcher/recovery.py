"""Retries, cleans up or fails a job whose Airflow run ended before the job was finished."""

import logging
import uuid
from datetime import timedelta

from sqlalchemy import func
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.intake.rebuilds import audit_outcome
from lakedock.registry import files, folders, jobs
from lakedock.views import schedule
from registry_schema import File, Job, JobKind, JobState

log = logging.getLogger(__name__)

MAX_DELAY_SECONDS = 30


def recover(session: Session, job_id: uuid.UUID, run_id: str | None) -> None:
    job = session.get_one(Job, job_id)
    if job.folder_id:
        folders.lock_folder(session, job.folder_id)
    session.refresh(job, with_for_update=True)
    if job.state is not JobState.RUNNING or job.run_id != run_id:
        return  # It ended properly while we were asking Airflow.

    job.attempt += 1  # This stops any surviving task of that run from committing.
    if not jobs.may_give_up(job):
        _retry(session, job)
    elif job.kind is JobKind.PROCESS:
        # Reuse the job's row, so that the clean-up stays ahead of later uploads in the queue.
        job.kind, job.steps_done, job.failures = JobKind.CLEAN_UP, 0, 0
        with jobs.updating_checkpoint(job) as checkpoint:
            checkpoint.last_failure = job.last_failure
        _retry(session, job)
    else:
        _give_up(session, job)


def _retry(session: Session, job: Job) -> None:
    log.warning("Run %s ended early; job=%s file=%s goes again", job.run_id, job.id, job.file_id)
    job.state = JobState.QUEUED
    job.not_before = func.now() + timedelta(seconds=min((job.runs - 1) * 5, MAX_DELAY_SECONDS))
    # Only the first retries get an event, or a long outage would flood the file's timeline.
    if job.file_id and job.runs <= 3:
        file = session.get_one(File, job.file_id)
        note = "The run ended before its work did. Trying again."
        files.record_event(
            session, file, file.status, actor=jobs.SYSTEM, note=note, run_id=job.run_id
        )


def _give_up(session: Session, job: Job) -> None:
    log.error(
        "Giving up job=%s file=%s of %s after %d failures",
        job.id,
        job.file_id,
        job.target,
        job.failures,
    )
    error = jobs.failure_message(job.last_failure)
    if job.kind is JobKind.REBUILD:
        problem = {"file": None, "name": None, "error": error}
        job.result = {"applied": False, "problems": [problem], "changes": []}
        audit_outcome(session, job, audit.FAILED)
    elif job.kind is JobKind.ERASE:
        job.result = {"error": error}
    elif job.kind is JobKind.BUILD_VIEW:
        schedule.give_up(session, job, error)
    jobs.finish(session, job, JobState.FAILED)
