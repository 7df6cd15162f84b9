"""Chooses which queued jobs start next."""

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from lakedock.registry import jobs
from lakedock.settings import get_settings
from lakedock.views.schedule import BuildDelays
from registry_schema import Job, JobKind, JobState

# Maintenance changes no rows, so it sorts after every other kind of job.
_ORDER = (Job.kind == JobKind.MAINTAIN, Job.seq)


def claim_jobs(session: Session) -> list[Job]:
    """Mark the oldest job of each idle folder or view as running, up to `max_running_jobs`."""
    running = session.execute(
        select(Job.target, Job.kind).where(Job.state == JobState.RUNNING)
    ).all()
    free_slots = get_settings().max_running_jobs - len(running)
    maintaining = any(kind is JobKind.MAINTAIN for _, kind in running)

    oldest = (
        select(Job.id)
        .where(Job.state == JobState.QUEUED, Job.target.not_in([target for target, _ in running]))
        .order_by(Job.target, *_ORDER)
        .ext(distinct_on(Job.target))
    )
    due = select(Job).where(Job.id.in_(oldest), Job.not_before <= func.now()).order_by(*_ORDER)

    claimed: list[Job] = []
    delays = BuildDelays(session)
    for job in session.scalars(due).all():
        if len(claimed) >= free_slots or (maintaining and job.kind is JobKind.MAINTAIN):
            break
        if delays.must_wait(job):
            continue
        session.refresh(job, with_for_update=True)
        if job.state is JobState.QUEUED:
            maintaining |= job.kind is JobKind.MAINTAIN
            jobs.start(session, job, jobs.run_id_of(job, job.runs))
            claimed.append(job)
    return claimed
