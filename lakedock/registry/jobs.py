"""Asking for work, and recording how it ended."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from registry_schema import File, Folder, Job, JobKind, JobState

CHANNEL = "lakedock_jobs"
OPEN = (JobState.QUEUED, JobState.RUNNING)
SYSTEM = "lakedock"  # The actor of what nobody asked for.

DAGS = {
    JobKind.PROCESS: "process_file",
    JobKind.ARCHIVE: "remove_file",
    JobKind.DELETE: "remove_file",
    JobKind.CLEAN_UP: "remove_file",
    JobKind.REBUILD: "rebuild_folder",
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
    job.state = state
    job.finished_at = func.clock_timestamp()
    session.flush()
    wake_dispatcher(session)


def has_work(session: Session, target: str) -> bool:
    waiting = select(Job.id).where(Job.target == target, Job.state.in_(OPEN))
    return bool(session.scalar(select(waiting.exists())))


def wake_dispatcher(session: Session) -> None:
    session.execute(select(func.pg_notify(CHANNEL, "")))
