"""Which jobs start next."""

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from lakedock.registry import jobs
from lakedock.settings import get_settings
from lakedock.views.schedule import Holds
from registry_schema import Job, JobKind, JobState

# Maintenance changes no row, so it can give way to everything else.
_ORDER = (Job.kind == JobKind.MAINTAIN, Job.seq)


def claim_jobs(session: Session) -> list[Job]:
    """Mark as running the oldest job of each idle folder or view, as far as there is room."""
    running = session.execute(
        select(Job.target, Job.kind).where(Job.state == JobState.RUNNING)
    ).all()
    room = get_settings().max_running_jobs - len(running)
    maintaining = any(kind is JobKind.MAINTAIN for _, kind in running)

    heads = (
        select(Job.id)
        .where(Job.state == JobState.QUEUED, Job.target.not_in([target for target, _ in running]))
        .order_by(Job.target, *_ORDER)
        .ext(distinct_on(Job.target))
    )
    due = select(Job).where(Job.id.in_(heads), Job.not_before <= func.now()).order_by(*_ORDER)

    claimed: list[Job] = []
    holds = Holds(session)
    for job in session.scalars(due).all():
        if len(claimed) >= room or (maintaining and job.kind is JobKind.MAINTAIN):
            break
        if holds.applies_to(job):
            continue
        session.refresh(job, with_for_update=True)
        if job.state is JobState.QUEUED:
            maintaining |= job.kind is JobKind.MAINTAIN
            run_id = str(job.id) if job.runs == 0 else f"{job.id}-retry-{job.runs}"
            jobs.start(session, job, run_id)
            claimed.append(job)
    return claimed
