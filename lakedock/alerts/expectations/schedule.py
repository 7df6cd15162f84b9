"""A cron schedule in a time zone: when it falls due, and how to say so."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cache
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from lakedock.errors import InvalidError
from registry_schema.deliveries import Expectation

EVERY_DAY, WEEKDAYS = tuple(range(7)), tuple(range(5))
LAST_DAY = "L"
_MAX_LENGTH = 200
_PLAIN = re.compile(r"(\d+) (\d+) (\*|\d+|L) \* ([^#L]+)")


@cache
def timezones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


@dataclass(frozen=True)
class Pattern:
    """A schedule that can be said without cron: one time, on some weekdays or once a month."""

    at: time
    weekdays: Sequence[int] = EVERY_DAY  # Monday is 0.
    day_of_month: str | None = None  # A number, or LAST_DAY.

    @property
    def cron(self) -> str:
        days = ",".join(str(day) for day in sorted((day + 1) % 7 for day in self.weekdays))
        days = {EVERY_DAY: "*", WEEKDAYS: "1-5"}.get(tuple(self.weekdays), days)
        return f"{self.at.minute} {self.at.hour} {self.day_of_month or '*'} * {days}"

    def __str__(self) -> str:
        if self.day_of_month:
            day = "the last day" if self.day_of_month == LAST_DAY else f"day {self.day_of_month}"
            return f"on {day} of each month by {self.at:%H:%M}"
        *others, last = (f"{calendar.day_name[day]}s" for day in self.weekdays)
        days = f"{', '.join(others)} and {last}" if others else last
        days = {EVERY_DAY: "every day", WEEKDAYS: "weekdays"}.get(tuple(self.weekdays), days)
        return f"{days} by {self.at:%H:%M}"


@dataclass(frozen=True)
class Schedule:
    """A time that the clocks skip is due when they jump. One that they repeat is due once."""

    cron: str
    timezone: str

    @classmethod
    def of(cls, expectation: Expectation | None) -> Self | None:
        if expectation is None or expectation.schedule is None:
            return None
        return cls(expectation.schedule, expectation.timezone)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        # Times in one zone compare by the wall clock, which repeats an hour, so these are in UTC.
        times = (each.astimezone(UTC) for each in CronSim(self.cron, moment.astimezone(self.zone)))
        return (each for each in times if each > moment)

    def time_before(self, moment: datetime) -> datetime:
        earlier = CronSim(self.cron, moment.astimezone(self.zone), reverse=True)
        return next(at for each in earlier if (at := each.astimezone(UTC)) < moment)

    def check(self, now: datetime) -> None:
        example = "such as 0 6 * * 1-5 for weekdays by 06:00"
        if len(self.cron.split()) != 5 or len(self.cron) > _MAX_LENGTH:
            raise InvalidError(
                "A schedule has the five fields of cron: minute, hour, day of the month, month "
                f"and day of the week, {example}."
            )
        try:
            first = next(self.times_after(now), None)
        except (CronSimError, ValueError, TypeError) as error:
            # Some mixes of L and # with a range or a step get past the library's own checks.
            why = f" ({str(error).lower()})" if isinstance(error, CronSimError) else ""
            raise InvalidError(f"The schedule is not cron{why}. Write one {example}.") from None
        if first is None:
            raise InvalidError("The schedule never falls due. Check its days and months.")

    @property
    def pattern(self) -> Pattern | None:
        if not (found := _PLAIN.fullmatch(self.cron.upper())):
            return None
        minute, hour, day, weekdays = found.groups()
        at = time(int(hour), int(minute))
        if day != "*":
            has_it = day == LAST_DAY or int(day) <= 28  # Cron skips the months that are too short.
            return Pattern(at, day_of_month=day.lstrip("0")) if has_it and weekdays == "*" else None
        chosen = self._parsed().weekdays
        return Pattern(at, [n for n in EVERY_DAY if n + 1 in chosen or (n + 1) % 7 in chosen])

    def __str__(self) -> str:
        """Such as "weekdays by 06:00, Chicago"."""
        words = str(self.pattern or re.sub("^at ", "by ", _lowered(self._parsed().explain())))
        return f"{words}, {place_of(self.timezone)}"

    def _parsed(self) -> CronSim:
        return CronSim(self.cron, datetime.fromtimestamp(0, UTC))


def place_of(timezone: str) -> str:
    # Etc/GMT+5 is five hours behind, so its last part alone would mislead.
    return timezone if timezone.startswith("Etc/") else timezone.split("/")[-1].replace("_", " ")


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
