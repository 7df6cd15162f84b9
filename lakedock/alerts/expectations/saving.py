"""Setting and removing a folder's expectation. Periods that have ended stay as they are."""

from datetime import datetime, timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.alerts.expectations.judging import judge
from lakedock.alerts.expectations.periods import add_periods, last_period
from lakedock.alerts.expectations.schedule import Schedule, timezones
from lakedock.errors import InvalidError
from lakedock.registry import folders
from registry_schema import Folder
from registry_schema.deliveries import DeliveryPeriod, Expectation

MAX_GRACE_MINUTES = 31 * 24 * 60
MAX_ROWS_WITHIN = 4  # A larger number is a percentage that was meant as a share.


def set_expectation(
    session: Session,
    folder: Folder,
    *,
    schedule: str | None = None,
    timezone: str = "UTC",
    grace_minutes: int = 0,
    rows_within: float | None = None,
    actor: str,
    now: datetime,
) -> Expectation:
    schedule = schedule and " ".join(schedule.split())
    check_expectation(schedule, timezone, grace_minutes, rows_within, now)
    folders.check_not_frozen(folders.lock_folder(session, folder.id))
    judge(session, folder.id, now)
    expectation = session.get(Expectation, folder.id) or Expectation(folder_id=folder.id)
    had_schedule = expectation.schedule is not None
    wanted = {
        "schedule": schedule,
        "timezone": timezone,
        "grace_minutes": grace_minutes,
        "rows_within": rows_within,
    }
    changed = {name for name, value in wanted.items() if getattr(expectation, name) != value}
    if not changed:
        return expectation
    for name, value in wanted.items():
        setattr(expectation, name, value)
    session.add(expectation)
    audit.record(session, actor, "expectation:set", audit.OK, folder=folder.path, **wanted)

    if schedule is None:
        _stop_waiting(session, expectation)
    elif changed != {"rows_within"}:
        running = DeliveryPeriod.outcome.is_(None) & (DeliveryPeriod.deadline > now)
        session.execute(delete(DeliveryPeriod).filter_by(folder_id=folder.id).where(running))
        # A delivery that is within its grace is still due, unless nobody had expected it.
        after = now - timedelta(minutes=grace_minutes if had_schedule else 0)
        last = last_period(session, folder.id)
        add_periods(session, expectation, max(after, last.due_at) if last else after, now)
        judge(session, folder.id, now)
    session.flush()
    return expectation


def remove_expectation(session: Session, folder: Folder, *, actor: str, now: datetime) -> None:
    judge(session, folder.id, now)
    if expectation := session.get(Expectation, folder.id):
        _stop_waiting(session, expectation)
        session.delete(expectation)
        audit.record(session, actor, "expectation:delete", audit.OK, folder=folder.path)


def _stop_waiting(session: Session, expectation: Expectation) -> None:
    expectation.late_since = None
    session.execute(delete(DeliveryPeriod).filter_by(folder_id=expectation.folder_id, outcome=None))


def check_expectation(
    schedule: str | None, timezone: str, grace: int, rows_within: float | None, now: datetime
) -> None:
    if schedule is None and rows_within is None:
        raise InvalidError("Give a schedule, a limit on the number of rows, or both.")
    if timezone not in timezones():
        raise InvalidError(
            "There is no such time zone. Name one like America/Chicago, Europe/Berlin or UTC."
        )
    if not 0 <= grace <= MAX_GRACE_MINUTES:
        raise InvalidError(f"The grace must be from 0 to {MAX_GRACE_MINUTES:,} minutes.")
    if rows_within is not None and not 0 <= rows_within <= MAX_ROWS_WITHIN:
        raise InvalidError(
            f"rowsWithin is a share of the usual rows, from 0 to {MAX_ROWS_WITHIN}. For 50%, "
            "give 0.5."
        )
    if schedule is not None:
        Schedule(schedule, timezone).check(now)
