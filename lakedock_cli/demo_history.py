"""A made-up past for the demo's scorecard. It is only counts, so no job runs for it."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lakedock.access.audit import LOCAL_ACTOR
from lakedock.alerts.expectations import Schedule, set_expectation
from lakedock.alerts.expectations.judging import judge
from lakedock.alerts.expectations.periods import last_period
from lakedock.names import FolderPath
from lakedock.registry import folders
from lakedock.registry.db import transaction
from registry_schema import Event, EventType, Folder
from registry_schema.deliveries import DeliveryKind, DeliveryRecord

_SCHEDULE = Schedule("0 6 * * 1-5", "America/Chicago")
_PAST = timedelta(weeks=12)
# By the number of the working day. The vendor gets better as the weeks pass.
_LATE, _MISSED, _CORRECTED = {2, 8, 11, 23, 44}, {5, 16}, {3, 9, 12, 20, 37}


def add_history(busy: FolderPath, late: FolderPath, now: datetime) -> None:
    """Give one folder weeks of deliveries, and let the other's last two be missing."""
    two_due_ago = _SCHEDULE.time_before(_SCHEDULE.time_before(now))
    with transaction() as session:
        folder = folders.find_folder(session, busy)
        if _start_expecting(session, folder, now - _PAST):
            session.add_all(_deliveries(folder, now))
            judge(session, folder.id, now)
            # Nobody is to be told of a lateness that never was.
            made_up = Event.type.in_([EventType.DELIVERY_LATE, EventType.DELIVERY_RECOVERED])
            session.execute(delete(Event).where(Event.folder_id == folder.id, made_up))
        folder = folders.find_folder(session, late)
        if _start_expecting(session, folder, two_due_ago - timedelta(minutes=1)):
            judge(session, folder.id, now)


def _start_expecting(session: Session, folder: Folder, since: datetime) -> bool:
    """Returns False if an earlier demo or an admin has done so."""
    if last_period(session, folder.id):
        return False
    cron, zone = _SCHEDULE.cron, _SCHEDULE.timezone
    set_expectation(session, folder, schedule=cron, timezone=zone, actor=LOCAL_ACTOR, now=since)
    return True


def _deliveries(folder: Folder, now: datetime) -> Iterator[DeliveryRecord]:
    chance = random.Random(0)
    due_times = takewhile(lambda due_at: due_at <= now, _SCHEDULE.times_after(now - _PAST))
    for number, due_at in enumerate(due_times):
        sent_at = due_at + timedelta(
            minutes=chance.randint(20, 90) * (1 if number in _LATE else -1)
        )
        kinds = [DeliveryKind.NEW] * (number not in _MISSED)
        for kind in kinds + [DeliveryKind.CORRECTION] * (number in _CORRECTED):
            yield DeliveryRecord(
                folder_id=folder.id,
                kind=kind,
                sent_at=sent_at,
                day=sent_at.astimezone(_SCHEDULE.zone).date(),
                counts_at=sent_at if kind is DeliveryKind.NEW else None,
                failed=False,
                rows=chance.randint(180, 220),
                rejected=chance.randint(0, max(1, 9 - number // 7)),
            )
