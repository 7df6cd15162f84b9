"""A folder's periods, and which delivery fills each."""

import statistics
import uuid
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.alerts.expectations.schedule import Schedule
from registry_schema import File
from registry_schema.deliveries import DeliveryPeriod, DeliveryRecord, Expectation, Punctuality

_HABIT_PERIODS = 10


class Arrival(NamedTuple):
    sent_at: datetime
    counts_at: datetime
    file_id: uuid.UUID | None


def add_periods(session: Session, expectation: Expectation, after: datetime, now: datetime) -> None:
    """Add those that fall due after `after`, up to the first whose deadline is still to come."""
    if (schedule := Schedule.of(expectation)) is None:
        return
    grace, previous = timedelta(minutes=expectation.grace_minutes), None
    for due_at in schedule.times_after(after):
        previous = previous or schedule.time_before(due_at)
        session.add(
            DeliveryPeriod(
                folder_id=expectation.folder_id,
                due_at=due_at,
                day=due_at.astimezone(schedule.zone).date(),
                # A long grace must not take the next period's punctual file from it.
                opens_at=previous + min(grace, (due_at - previous) / 2),
                deadline=due_at + grace,
            )
        )
        if due_at + grace > now:
            return
        previous = due_at


def last_period(session: Session, folder_id: uuid.UUID) -> DeliveryPeriod | None:
    periods = select(DeliveryPeriod).filter_by(folder_id=folder_id)
    return session.scalar(periods.order_by(DeliveryPeriod.due_at.desc()).limit(1))


def changeable_periods(
    session: Session, folder_id: uuid.UUID, since: datetime | None
) -> list[DeliveryPeriod]:
    """Those not yet judged, those that end after `since`, and the one before them, in order."""
    of_folder = select(DeliveryPeriod).filter_by(folder_id=folder_id)
    is_open = DeliveryPeriod.outcome.is_(None)
    wanted = of_folder.where(is_open | (DeliveryPeriod.deadline >= since) if since else is_open)
    periods = session.scalars(wanted.order_by(DeliveryPeriod.due_at)).all()
    if not periods:
        return []
    earlier = of_folder.where(DeliveryPeriod.due_at < periods[0].due_at)
    return [*session.scalars(earlier.order_by(DeliveryPeriod.due_at.desc()).limit(1)), *periods]


def arrival_in(
    session: Session, period: DeliveryPeriod, following: DeliveryPeriod | None = None
) -> Arrival | None:
    """The first delivery for the period. It takes a late one until the following period opens."""
    until = max(period.deadline, following.opens_at) if following else period.deadline
    was_taken_back = ~File.loaded & File.replaced_by_id.is_(None)
    found = (
        select(DeliveryRecord.sent_at, DeliveryRecord.counts_at, File.id)
        .outerjoin(File, File.seq == DeliveryRecord.file_seq)
        .where(DeliveryRecord.folder_id == period.folder_id)
        .where(DeliveryRecord.counts_at >= period.opens_at, DeliveryRecord.counts_at < until)
        .where((was_taken_back & (File.updated_at < period.deadline)).is_not(True))
    )
    row = session.execute(found.order_by(DeliveryRecord.sent_at).limit(1)).first()
    return Arrival._make(row) if row else None


def claim(arrival: Arrival, period: DeliveryPeriod, following: DeliveryPeriod) -> None:
    """A long grace makes two periods overlap, and one file must not fill both."""
    if period.due_at < following.opens_at <= arrival.counts_at:
        following.opens_at = arrival.counts_at + timedelta.resolution


def leave_time_for(session: Session, missed: DeliveryPeriod, following: DeliveryPeriod) -> None:
    """A file that follows a missed deadline is either that period's, or early for the next.

    It is the missed one's until halfway to when the next file usually comes. Were it always the
    missed one's, a vendor who skips one day would be late on every day after.
    """
    if missed.deadline - following.opens_at > following.deadline - missed.deadline:
        return  # A new schedule asks for the same delivery again, a little later.
    usual = following.due_at - _usual_lead(session, missed.folder_id)
    following.opens_at = max(following.opens_at, missed.deadline + (usual - missed.deadline) / 2)


def _usual_lead(session: Session, folder_id: uuid.UUID) -> timedelta:
    """How long before they are due the folder's files usually come."""
    leads = session.scalars(
        select(func.greatest(DeliveryPeriod.due_at - DeliveryPeriod.arrived_at, timedelta()))
        .where(DeliveryPeriod.folder_id == folder_id, DeliveryPeriod.outcome == Punctuality.ON_TIME)
        .order_by(DeliveryPeriod.due_at.desc())
        .limit(_HABIT_PERIODS)
    ).all()
    return statistics.median_low(leads) if leads else timedelta()
