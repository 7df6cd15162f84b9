"""Finding the job of an Airflow run, or making one for a run that an admin started."""

import uuid
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.errors import ConflictError
from lakedock.registry import files, folders, jobs
from lakedock.registry.db import transaction
from registry_schema import File, Job, JobKind, JobState, Status


@dataclass(frozen=True)
class DagRun:
    dag_id: str
    run_id: str
    clear_number: int = 0
    file_id: str | None = None
    user: str | None = None


class NothingToDo(Exception):
    """The task should be skipped, for the reason given."""


def claim_job(run: DagRun) -> uuid.UUID:
    with transaction() as session:
        of_run = select(Job).filter_by(dag_id=run.dag_id, run_id=run.run_id)
        job = session.scalar(of_run.order_by(Job.seq.desc()).limit(1))
        if job and job.state is JobState.RUNNING:
            return job.id
        if job and job.clear_number == run.clear_number:
            raise NothingToDo("This run's job has already ended.")
        if run.dag_id != jobs.DAGS[JobKind.PROCESS]:
            raise NothingToDo("No job waits for this run. Ask for the work through Lakedock.")
        try:
            job = _rerun(session, run)
        except NothingToDo as reason:
            if not _queue_followers(session, run):
                raise
            job, why_not = None, f"{reason} The run's other files were queued."
        else:
            _queue_followers(session, run)
    if job is None:
        raise NothingToDo(why_not)
    if job.state is not JobState.RUNNING:
        raise NothingToDo("The folder is busy, so the file was queued. It gets a run of its own.")
    return job.id


def _rerun(session: Session, run: DagRun) -> Job:
    file = files.find_file(session, run.file_id or "")
    folder = folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if file.status in (Status.UPLOADED, Status.PROCESSING):
        raise NothingToDo("The file is already being processed, or waits for its turn.")
    is_idle = not (folders.is_busy(session, folder) or jobs.is_running(session, folder.table))
    # A cleared run names whoever first triggered it, and not who cleared it.
    actor = f"airflow:{run.user}" if run.user and not run.clear_number else "airflow"
    note = "Re-run from Airflow: " + ("cleared." if run.clear_number else "triggered.")
    try:
        job = intake.reprocess(session, file, actor=actor, note=note, run_id=run.run_id)
    except ConflictError as error:
        raise NothingToDo(f"{error.message} Nothing was changed.") from None
    if is_idle:
        jobs.start(session, job, run.run_id, run.clear_number)
    return job


def _queue_followers(session: Session, run: DagRun) -> bool:
    """A cleared run loads again every file that it loaded. False if it had only its own."""
    of_run = select(Job.file_id).filter_by(dag_id=run.dag_id, run_id=run.run_id)
    loaded = select(File).where(File.id.in_(of_run), File.status == Status.PROCESSED)
    others = [f for f in session.scalars(loaded.order_by(File.seq)) if str(f.id) != run.file_id]
    for file in others:
        with suppress(ConflictError):
            intake.reprocess(session, file, actor="airflow", note="Re-run from Airflow: cleared.")
    return bool(others)
