"""Suggesting a schedule from when a folder's files have come."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.alerts.expectations.schedule import EVERY_DAY, LAST_DAY, Pattern, Schedule
from registry_schema import Folder
from registry_schema.deliveries import DeliveryRecord

_STUDIED_FILES = 200
_STUDIED_DAYS = 30
_FEWEST_PERIODS = 3
_MOSTLY = 0.8
_MARGIN = timedelta(minutes=15)


class Suggestion(NamedTuple):
    schedule: Schedule
    met: int  # Of the periods that it would have had.
    periods: int


def suggest(session: Session, folder: Folder, timezone: str) -> Suggestion | None:
    counted = select(DeliveryRecord.counts_at).where(
        DeliveryRecord.folder_id == folder.id, DeliveryRecord.counts_at.is_not(None)
    )
    newest = session.scalars(
        counted.order_by(DeliveryRecord.counts_at.desc()).limit(_STUDIED_FILES)
    )
    return suggest_from(sorted(filter(None, newest)), timezone)


def suggest_from(arrivals: Sequence[datetime], timezone: str) -> Suggestion | None:
    """The most frequent of the usual kinds of schedule that the files have mostly kept to."""
    if len(arrivals) < _FEWEST_PERIODS:
        return None
    for cron in _candidates([each.astimezone(ZoneInfo(timezone)) for each in arrivals]):
        schedule = Schedule(cron, timezone)
        met = _replay(schedule, arrivals)[-_STUDIED_DAYS:]
        if sum(met) >= max(_FEWEST_PERIODS, _MOSTLY * len(met)):
            return Suggestion(schedule, sum(met), len(met))
    return None


def _candidates(arrivals: Sequence[datetime]) -> Iterator[str]:
    if len({each.hour for each in arrivals}) == 24 and arrivals[-1] - arrivals[0] < timedelta(14):
        yield f"{(_latest((each.minute for each in arrivals), 60) // 5 * 5 + 10) % 60} * * * *"
    hour = (_latest(((each + _MARGIN).hour for each in arrivals), 24) + 1) % 24
    at = time(hour)
    # A file that comes after that hour is the next day's.
    days = sorted({each.date() + timedelta(each.hour >= hour) for each in arrivals})
    days = days[-_STUDIED_DAYS:]
    if len(days) < _FEWEST_PERIODS:
        return
    gap = median((later - earlier).days for earlier, later in pairwise(days))
    if gap > 20:
        day = _latest((each.day - 1 for each in days), 31) + 1
        yield Pattern(at, day_of_month=str(day) if day <= 28 else LAST_DAY).cron
        return
    if weekdays := _usual_weekdays(days):
        yield Pattern(at, weekdays).cron
    if gap > 4:
        yield Pattern(at, [_latest((each.weekday() for each in days), 7)]).cron


def _usual_weekdays(days: Sequence[date]) -> list[int]:
    span = [days[0] + timedelta(n) for n in range((days[-1] - days[0]).days + 1)]
    if len(span) < 7:  # Nothing shows yet what happens on the other days.
        return []
    came, could = (Counter(day.weekday() for day in each) for each in (days, span))
    usual = [day for day in EVERY_DAY if came[day] >= 0.6 * could[day]]
    return usual if sum(came[day] for day in usual) >= _MOSTLY * len(days) else []


def _latest(values: Iterable[int], cycle: int) -> int:
    """The last of values that lie together on a dial, leaving out the tenth that are latest."""
    ordered = sorted(values)
    gaps = [(value - ordered[place - 1]) % cycle for place, value in enumerate(ordered)]
    start = gaps.index(max(gaps))
    return (ordered[start:] + ordered[:start])[-1 - len(ordered) // 10]


def _replay(schedule: Schedule, arrivals: Sequence[datetime]) -> list[bool]:
    """Whether each period from the first file's to the last file's had one."""
    end = next(schedule.times_after(arrivals[-1]))
    times = takewhile(lambda due_at: due_at <= end, schedule.times_after(arrivals[0]))
    come_by = [0, *(bisect_left(arrivals, due_at) for due_at in times)]
    return [after > before for before, after in pairwise(come_by)]
