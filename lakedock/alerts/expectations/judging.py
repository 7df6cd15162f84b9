"""Finding that a folder is late, or has recovered. The caller gives the clock."""

import logging
import uuid
from datetime import datetime
from itertools import zip_longest

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from lakedock.alerts.expectations.periods import (
    Arrival,
    add_periods,
    arrival_in,
    changeable_periods,
    claim,
    last_period,
    leave_time_for,
)
from lakedock.alerts.expectations.schedule import Schedule
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.registry.events import emit
from registry_schema import EventType, File, Folder, Status
from registry_schema.deliveries import DeliveryPeriod, Expectation, Punctuality

log = logging.getLogger(__name__)

_TAKES_FILES = Folder.frozen_at.is_(None) & Folder.removed_at.is_(None)
IS_LATE = Expectation.late_since.is_not(None) & _TAKES_FILES


def judge_all(now: datetime) -> None:
    """Judge every period whose deadline has passed. Several processes may do so at once."""
    is_due = DeliveryPeriod.outcome.is_(None) & (DeliveryPeriod.deadline <= now)
    due = select(Folder.id).join(DeliveryPeriod).where(is_due, _TAKES_FILES).distinct()
    with transaction() as session:
        folder_ids = session.scalars(due).all()
    for folder_id in folder_ids:
        try:
            with transaction() as session:
                judge(session, folder_id, now)
        except Exception:  # One folder's fault must not leave the others unwatched.
            log.exception("Could not judge the deliveries of folder %s", folder_id)


def judge(
    session: Session, folder_id: uuid.UUID, now: datetime, since: datetime | None = None
) -> None:
    """Bring a folder's periods up to `now`, also the judged ones that end after `since`."""
    folder = folders.lock_folder(session, folder_id)
    expectation = session.get(Expectation, folder_id, populate_existing=True)
    if expectation is None or folder.frozen_at or folder.removed_at:
        return
    if (last := last_period(session, folder_id)) and last.deadline <= now:
        add_periods(session, expectation, last.due_at, now)

    periods = changeable_periods(session, folder_id, since)
    newest_judged = max((each.due_at for each in periods if each.outcome), default=None)
    unreported: list[DeliveryPeriod] = []
    for period, following in zip_longest(periods, periods[1:]):
        _improve(period, arrival := arrival_in(session, period), now)
        if period.outcome is None and period.deadline <= now:
            if _awaits_processing(session, period):
                break
            period.outcome = Punctuality.MISSED
        if period.outcome in (Punctuality.MISSED, Punctuality.LATE) and following:
            if following.outcome is None:
                leave_time_for(session, period, following)
            _improve(period, arrival := arrival_in(session, period, following), now)
            if newest_judged is None or period.due_at > newest_judged:
                unreported.append(period)
        if arrival is None:
            continue
        if following and following.outcome is None:
            claim(arrival, period, following)
        _report_late(session, expectation, unreported)
        if newest_judged is None or period.due_at >= newest_judged:
            _report_recovery(session, expectation, arrival)
        elif following and expectation.late_since == period.due_at:  # Others are still missing.
            expectation.late_since = following.due_at
    _report_late(session, expectation, unreported)
    session.flush()


def late_among(candidates: Select[Folder]) -> Select[Folder, Expectation]:
    """The late ones of these folders, the longest overdue first."""
    late = candidates.add_columns(Expectation).join(Expectation, Expectation.folder_id == Folder.id)
    return late.where(IS_LATE).order_by(Expectation.late_since, Folder.id)


def _improve(period: DeliveryPeriod, arrival: Arrival | None, now: datetime) -> None:
    """An outcome never gets worse, so removing an old file does not rewrite the past."""
    if arrival is None or period.deadline > now:  # Until the deadline, a file can be taken back.
        return
    if period.arrived_at is None or arrival.sent_at < period.arrived_at:
        period.arrived_at = arrival.sent_at
        is_met = arrival.sent_at < period.deadline
        period.outcome = Punctuality.ON_TIME if is_met else Punctuality.LATE


def _awaits_processing(session: Session, period: DeliveryPeriod) -> bool:
    """Whether a file came in time and is still in our hands, which is no fault of its sender."""
    waiting = exists().where(
        File.folder_id == period.folder_id,
        File.status.in_([Status.UPLOADED, Status.PROCESSING]),
        File.first_processed_at.is_(None),
        File.uploaded_at.between(period.opens_at, period.deadline),
    )
    return bool(session.scalar(select(waiting)))


def _report_late(session: Session, expectation: Expectation, periods: list[DeliveryPeriod]) -> None:
    """Empties `periods`. There are several only after downtime, and they make one event."""
    if not periods or (schedule := Schedule.of(expectation)) is None:
        return
    expectation.late_since = expectation.late_since or periods[0].due_at
    emit(
        session,
        EventType.DELIVERY_LATE,
        expectation.folder,
        dueAt=periods[-1].due_at,
        deadline=periods[-1].deadline,
        timezone=schedule.timezone,
        expected=str(schedule),
        periods=len(periods),
    )
    periods.clear()


def _report_recovery(session: Session, expectation: Expectation, arrival: Arrival) -> None:
    if expectation.late_since is None:
        return
    emit(
        session,
        EventType.DELIVERY_RECOVERED,
        session.get_one(File, arrival.file_id) if arrival.file_id else expectation.folder,
        dueAt=expectation.late_since,
        arrivedAt=arrival.sent_at,
    )
    expectation.late_since = None
