from datetime import time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from lakedock.alerts.expectations.schedule import Pattern, Schedule
from lakedock.alerts.expectations.suggestion import suggest_from
from lakedock.errors import InvalidError
from tests.support.deliveries import utc

CHICAGO = "America/Chicago"
TIMES = {  # Chicago's clocks jumped at 08:00 UTC on 9 March, and fell back at 07:00 on 2 November.
    "skipped time": ("30 2 * * *", "03-08 00:00", ["03-08 08:30", "03-09 08:00", "03-10 07:30"]),
    "two skipped times": ("0,30 2 * * *", "03-09 00:00", ["03-09 08:00", "03-10 07:00"]),
    "repeated time": ("30 1 * * *", "11-02 00:00", ["11-02 06:30", "11-03 07:30"]),
    "from the repeated hour": ("30 1 * * *", "11-02 07:10", ["11-03 07:30"]),
    "hourly": ("0 * * * *", "11-02 05:30", ["11-02 06:00", "11-02 07:00", "11-02 08:00"]),
    "last day": ("0 6 L * *", "02-01 00:00", ["02-28 12:00", "03-31 11:00"]),
}


@pytest.mark.parametrize(("cron", "start", "times"), TIMES.values(), ids=list(TIMES))
def test_times_fall_due_once_across_changes_of_the_clocks(cron, start, times):
    schedule = Schedule(cron, CHICAGO)
    found = list(islice(schedule.times_after(utc(start)), len(times)))
    assert found == [utc(each) for each in times]
    assert [schedule.time_before(each) for each in found[1:]] == found[:-1]


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 6 * * 1-5", "weekdays by 06:00"),
        ("0 6 * * mon-fri", "weekdays by 06:00"),
        ("30 17 * * *", "every day by 17:30"),
        ("0 9 * * 7,1,4", "Mondays, Thursdays and Sundays by 09:00"),
        ("0 9 5 * *", "on day 5 of each month by 09:00"),
        ("0 9 L * *", "on the last day of each month by 09:00"),
        ("0 9 * * 1#1", "by 09:00 on the first Monday of the month"),
        ("*/15 * * * *", "every 15th minute of every hour"),
    ],
)
def test_a_schedule_in_words(cron, words):
    assert str(Schedule(cron, CHICAGO)) == f"{words}, Chicago"


@pytest.mark.parametrize("days", [[6], [0, 6], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 5, 6]])
def test_a_pattern_comes_back_from_its_cron(days):
    pattern = Pattern(time(6, 5), days)
    assert Schedule(pattern.cron, "UTC").pattern == pattern


@pytest.mark.parametrize(
    "cron",
    ["", "daily", "* * * * * *", "61 * * * *", "0 6 30 2 *", "0 6 */30 2 1#5", "0 6 * * 1#1,2/x"],
)
def test_a_bad_schedule_is_refused(cron):
    with pytest.raises(InvalidError, match="schedule"):
        Schedule(cron, "UTC").check(utc("01-01 00:00"))


def history(days, *clock):
    """Files at these times in turn, on these days after Monday 24 February, in Chicago."""
    start = utc("02-24 00:00").replace(tzinfo=ZoneInfo(CHICAGO))
    return [start + timedelta(day, hours=clock[n % len(clock)]) for n, day in enumerate(days)]


WORKING_DAYS = [day for day in range(28) if day % 7 < 5]
HISTORIES = {
    "weekdays": (history(WORKING_DAYS, 5.2, 5.6, 4.9), "0 6 * * 1-5"),
    "a day missed": (history([d for d in WORKING_DAYS if d != 9], 5.5), "0 6 * * 1-5"),
    "one straggler": (history(WORKING_DAYS, *[5.5] * 12, 11), "0 6 * * 1-5"),
    "around midnight": (history(range(14), 23.5, 24.3), "0 1 * * *"),
    "weekly": (history([0, 7, 14, 21], 9.1), "0 10 * * 1"),
    "Monday or Tuesday": (history([0, 8, 14, 22, 28, 36], 9.1), "0 10 * * 2"),
    "monthly": (history([6, 38, 67, 98], 14), "0 15 3 * *"),
    "hourly": (history([0] * 30, *(hour + 0.2 for hour in range(30))), "20 * * * *"),
    "too few": (history([0, 1], 5), None),
    "all at once": (history([0] * 9, 5), None),
    "no habit": (history([0, 1, 2, 19, 20, 45, 47, 80], 3, 15, 9), None),
}


@pytest.mark.parametrize(("arrivals", "cron"), HISTORIES.values(), ids=list(HISTORIES))
def test_a_schedule_is_suggested_only_if_the_files_have_kept_to_it(arrivals, cron):
    suggestion = suggest_from([each.astimezone(ZoneInfo("UTC")) for each in arrivals], CHICAGO)
    assert (suggestion and suggestion.schedule.cron) == cron
