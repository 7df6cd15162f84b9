"""Lateness, by a clock that the tests give. Unless they say otherwise, files are due at 06:00."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lakedock.alerts.expectations import judge_all, remove_expectation
from lakedock.registry.db import transaction
from registry_schema import Folder, Status
from tests.support.deliveries import Timeline, utc


@pytest.fixture
def daily(registry):
    return Timeline(registry).expect("03-02 12:00")


def set_folder(timeline, **values):
    with transaction() as session:
        folder = session.get_one(Folder, timeline.folder.id)
        for name, value in values.items():
            setattr(folder, name, value)


def test_a_period_is_late_once_and_recovers_when_its_file_comes(daily):
    daily.judge("03-03 05:59:59")
    assert daily.told == []
    daily.judge("03-03 06:00", "03-03 06:01", "03-03 08:00")
    assert (daily.told, daily.late_since) == (["late"], utc("03-03 06:00"))
    assert daily.events[0].data["expected"] == "every day by 06:00, UTC"

    file = daily.send("03-03 09:00")
    daily.send("03-03 09:01")
    assert (daily.told, daily.late_since) == (["late", "recovered"], None)
    assert daily.events[1].file_id == file.id

    daily.judge("03-04 06:00")  # The late files do not stand for the next day's too.
    assert daily.outcomes == ["late", "missed"]


@pytest.mark.parametrize("usual", ["05:30", "17:00", "08:00"])
def test_a_skipped_day_does_not_make_the_following_days_late(daily, usual):
    days = (3, 4, 6, 7) if usual < "06" else (2, 3, 5, 6)
    daily.expect("03-02 07:00", grace_minutes=1)
    for day in days:
        daily.send(f"03-0{day} {usual}")
    daily.judge("03-07 07:00")
    assert daily.outcomes == ["on_time", "on_time", "missed", "on_time", "on_time"]
    assert daily.told == ["late", "recovered"]


def test_a_file_within_the_grace_is_on_time(daily):
    daily.expect("03-02 12:00", grace_minutes=30).judge("03-03 06:29")
    daily.send("03-03 06:29")
    daily.judge("03-03 06:30", "03-04 06:29")
    assert (daily.outcomes, daily.told) == (["on_time"], [])


@pytest.mark.parametrize("hours", [24, 72])
def test_a_long_grace_does_not_make_a_punctual_vendor_late(registry, hours):
    weekdays = Timeline(registry).expect("03-02 12:00", "0 6 * * 1-5", grace_minutes=hours * 60)
    for day in range(3, 8):
        weekdays.send(f"03-0{day} 05:30")
    weekdays.judge("03-10 06:00")
    assert (weekdays.outcomes, weekdays.told) == (["on_time"] * 5, [])


def test_a_file_in_a_long_grace_fills_one_period_only(daily):
    daily.expect("03-02 12:00", "0 6 * * 1-5", grace_minutes=24 * 60).judge("03-03 06:00")
    daily.send("03-03 23:00")
    daily.judge("03-04 06:00", "03-05 06:00")
    assert daily.outcomes == ["on_time", "missed"]


@pytest.mark.parametrize(("error", "outcome"), [(None, "on_time"), ("bad_file", "missed")])
def test_a_file_that_came_in_time_is_waited_for(daily, error, outcome):
    file = daily.upload("03-03 05:59")
    daily.judge("03-03 07:00")
    assert daily.outcomes == []
    daily.finish(file, "03-03 08:00", error=error)
    assert (daily.outcomes, daily.told) == ([outcome], ["late"] if error else [])


def test_a_held_file_that_is_let_in_counts_from_when_it_was_sent(daily):
    held = daily.send("03-03 05:00", error="unusual_size")
    daily.judge("03-03 06:00", "03-04 06:00")
    daily.finish(held, "03-04 10:00")
    assert (daily.outcomes, daily.told) == (["on_time", "missed"], ["late", "late"])
    assert daily.late_since == utc("03-04 06:00")


def test_a_reprocess_and_a_correction_deliver_nothing(daily):
    first = daily.send("03-03 05:00")
    daily.finish(daily.change(first, status=Status.PROCESSING), "03-04 05:10")
    daily.send("03-04 05:20", replaces=first.id)
    daily.judge("03-04 06:00")
    assert daily.outcomes == ["on_time", "missed"]


def test_a_list_that_has_not_changed_is_a_delivery(daily):
    for day in (3, 4):
        daily.send(f"03-0{day} 05:00", content="a\n1\n")
    daily.judge("03-04 06:00")
    assert daily.outcomes == ["on_time", "on_time"]


def test_a_correction_of_a_failed_file_fills_that_files_period(daily):
    failed = daily.send("03-03 05:00", error="bad_file")
    daily.judge("03-03 06:00")
    daily.send("03-04 05:00", replaces=failed.id)
    daily.judge("03-04 06:00")
    assert (daily.outcomes, daily.told) == (["late", "missed"], ["late", "recovered", "late"])


@pytest.mark.parametrize(
    ("name", "second"), [("stock.csv", "on_time"), ("2025-03-03.csv", "missed")]
)
def test_a_namesake_is_a_new_edition_unless_its_name_has_a_date(daily, name, second):
    set_folder(daily, reading={"same_name": "replace"})
    for day in (3, 4):
        daily.send(f"03-0{day} 05:00", name=name)
    daily.judge("03-04 06:00")
    assert daily.outcomes == ["on_time", second]


@pytest.mark.parametrize(("at", "outcome"), [("03-03 05:30", "missed"), ("03-03 06:30", "on_time")])
def test_a_deleted_file_counts_only_if_it_was_there_at_the_deadline(daily, at, outcome):
    daily.take_back(daily.send("03-03 05:00"), at)
    daily.judge("03-03 07:00")
    assert daily.outcomes == [outcome]


def test_restoring_the_missing_file_ends_the_lateness(daily):
    file = daily.send("03-03 05:00")
    daily.take_back(file, "03-03 05:30")
    daily.judge("03-03 06:00")
    daily.finish(file, "03-03 07:00")
    assert (daily.told, daily.late_since) == (["late", "recovered"], None)


def test_downtime_makes_one_event_and_judges_every_period(daily):
    judge_all(utc("03-06 07:00"))
    judge_all(utc("03-06 07:01"))
    (event,) = daily.events
    assert (event.data["periods"], event.data["dueAt"]) == (4, "2025-03-06T06:00:00Z")
    assert (daily.outcomes, daily.late_since) == (["missed"] * 4, utc("03-03 06:00"))


def test_files_that_waited_through_downtime_count_for_their_own_days(daily):
    waiting = [daily.upload(at) for at in ("03-03 05:00", "03-04 09:00", "03-05 05:00")]
    daily.judge("03-05 12:00")
    for file in waiting:
        daily.finish(file, "03-05 12:01")
    assert daily.outcomes == ["on_time", "late", "on_time"]
    assert (daily.told, daily.late_since) == (["late", "recovered"], None)


def test_two_judges_report_once(daily):
    with ThreadPoolExecutor() as pool:
        list(pool.map(daily.judge, ["03-03 06:00"] * 4))
    assert daily.told == ["late"]


def test_a_new_expectation_starts_at_the_next_time_and_counts_a_file_that_has_come(registry):
    timeline = Timeline(registry)
    timeline.send("03-03 07:00")
    timeline.expect("03-03 12:00").judge("03-03 12:00", "03-04 06:00")
    assert (timeline.outcomes, timeline.told) == (["on_time"], [])
    within_grace = Timeline(registry).expect("03-03 06:10", grace_minutes=30)
    within_grace.judge("03-03 07:00")
    assert within_grace.outcomes == []


def test_a_new_schedule_leaves_the_past_as_it_was(daily):
    daily.send("03-03 05:00")
    daily.expect("03-04 12:00", "0 6 * * 1")  # Before anyone has judged the 4th.
    daily.judge("03-09 12:00")
    assert daily.outcomes == ["on_time", "missed"]
    with transaction() as session:
        folder = session.get_one(Folder, daily.folder.id)
        remove_expectation(session, folder, actor="ann", now=utc("03-09 12:00"))
    daily.judge("03-20 12:00")
    daily.expect("04-01 12:00").judge("04-01 13:00")
    assert (daily.outcomes, daily.late_since) == (["on_time", "missed"], None)


def test_a_later_time_of_day_takes_the_file_that_has_come(daily):
    daily.send("03-03 06:30")
    daily.expect("03-03 07:00", "0 8 * * *").judge("03-03 08:00")
    assert (daily.outcomes[-1], daily.late_since) == ("on_time", None)


def test_the_deadline_follows_the_clocks_when_they_change(registry):
    timeline = Timeline(registry).expect("03-07 18:00", timezone="America/Chicago")
    for at in ("03-08 11:30", "03-09 11:30"):  # At 05:30, and then at 06:30.
        timeline.send(at)
    assert timeline.outcomes == ["on_time", "late"]


@pytest.mark.parametrize("column", ["frozen_at", "removed_at"])
def test_a_folder_that_takes_no_files_is_not_late(daily, column):
    set_folder(daily, **{column: utc("03-02 13:00")})
    daily.judge("03-03 07:00")
    assert daily.told == []
