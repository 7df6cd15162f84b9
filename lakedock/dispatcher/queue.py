"""Claims the queued jobs that start next."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from lakedock.dispatcher.fairness import Start, Turns, Work
from lakedock.registry import jobs
from lakedock.settings import get_settings
from lakedock.views.schedule import BuildDelays
from registry_schema import Job, JobKind, JobState

_IS_MAINTENANCE = Job.kind == JobKind.MAINTAIN
_IS_RUNNING = Job.state == JobState.RUNNING
_RECENT_STARTS = 1000


def claim_jobs(session: Session) -> list[Job]:
    """Mark the oldest job of idle folders and views as running, up to `max_running_jobs`."""
    places = get_settings().max_running_jobs
    running, ready = _next_of_each_target(session)
    if not ready or len(running) >= places:
        return []
    turns = Turns(places, running, _recent_starts(session, min(ready).created_at))
    delays = BuildDelays(session)
    claimed: list[Job] = []
    while work := turns.choose(ready):
        ready.remove(work)
        job = session.scalars(select(Job).filter_by(seq=work.seq)).one()
        if delays.must_wait(job):
            continue
        session.refresh(job, with_for_update=True)
        if job.state is JobState.QUEUED:
            job.was_bulk = work.is_bulk
            jobs.start(session, job, jobs.run_id_of(job, job.runs))
            turns.take(work)
            claimed.append(job)
    return claimed


def _next_of_each_target(session: Session) -> tuple[list[Work], list[Work]]:
    """The running jobs, and the oldest job of each idle folder or view if it is due."""
    open_jobs = func.count().filter(~_IS_MAINTENANCE).over(partition_by=Job.target)
    first = (
        select(_IS_RUNNING, Job.not_before <= func.now())
        .add_columns(Job.seq, Job.kind, Job.target, Job.created_at, open_jobs)
        .where(Job.state.in_(jobs.OPEN))
        # Maintenance changes no rows, so it sorts after every other kind of job.
        .order_by(Job.target, ~_IS_RUNNING, _IS_MAINTENANCE, Job.seq)
        .ext(distinct_on(Job.target))
    )
    running, ready = [], []
    for is_running, is_due, *fields in session.execute(first):
        if is_running:
            running.append(Work(*fields))
        elif is_due:
            ready.append(Work(*fields))
    return running, ready


def _recent_starts(session: Session, since: datetime) -> list[Start]:
    starts = select(Job.started_at, Job.target, Job.was_bulk).where(
        Job.started_at >= since, ~_IS_MAINTENANCE
    )
    # `started_at` is that of a job's first run. Without these, failing jobs would always go first.
    retries = select(Job.not_before, Job.target, Job.was_bulk).where(
        Job.state.in_(jobs.OPEN), Job.runs > 0, Job.not_before <= func.now(), ~_IS_MAINTENANCE
    )
    rows = [
        *session.execute(starts.order_by(Job.started_at.desc()).limit(_RECENT_STARTS)),
        *session.execute(retries),
    ]
    return [Start._make(row) for row in rows]
