"""Where a folder stands with its schedule: what is missing, and what is due next."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from sqlalchemy.orm import Session

from lakedock.alerts.expectations.periods import arrival_in, last_period
from lakedock.alerts.expectations.schedule import Schedule
from registry_schema.deliveries import Expectation


@dataclass(frozen=True)
class Standing:
    schedule: Schedule
    late_since: datetime | None = None
    next_due_at: datetime | None = None  # None if the folder takes no more files.

    @classmethod
    def of(cls, session: Session, expectation: Expectation | None) -> Self | None:
        if expectation is None or (schedule := Schedule.of(expectation)) is None:
            return None
        period = last_period(session, expectation.folder_id)
        if period is None or expectation.folder.frozen_at:
            return cls(schedule)
        has_come = arrival_in(session, period) is not None
        due_at = next(schedule.times_after(period.due_at), None) if has_come else period.due_at
        return cls(schedule, expectation.late_since, due_at)
