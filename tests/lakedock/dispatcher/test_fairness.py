"""Whose job starts next. A target is VENDOR__FOLDER here."""

from collections import Counter

import pytest
from sqlalchemy import select

from lakedock.dispatcher.fairness import SINGLES_IN_A_ROW
from lakedock.registry.db import transaction
from registry_schema import Job, JobKind, JobState
from tests.lakedock.dispatcher.test_queue import (  # noqa: F401
    change,
    claim,
    empty_queue,
    queue,
    run_dies,
)
from tests.support.pipeline import settings_with


@pytest.fixture
def one_place():
    with settings_with(LAKEDOCK_MAX_RUNNING_JOBS="1"):
        yield


def backfill(vendor, folders, files):
    return [queue(f"{vendor}__f{n}") for _ in range(files) for n in range(folders)]


def finish(*ids):
    change(Job.id.in_(ids), state=JobState.DONE)


def run_one():
    (id,) = claim()
    finish(id)
    with transaction() as session:
        return session.scalar(select(Job.target).filter_by(id=id))


@pytest.mark.parametrize(("folders", "files"), [(1, 100), (10, 10), (100, 1)])
def test_one_file_starts_at_once_behind_another_vendors_hundred(folders, files):
    backfill("busy", folders, files)
    assert len(claim()) == min(folders, 2)
    bystander = queue("other__data")
    assert claim() == [bystander]


def test_with_every_place_taken_the_vendor_that_has_none_is_next():
    for vendor in "abc":
        backfill(vendor, 3, 3)
    running = claim()
    late = backfill("d", 1, 2)
    assert claim() == []
    finish(running[0])
    assert claim() == late[:1]


def test_vendors_and_views_take_turns_whatever_they_queued(one_place):
    backfill("a", 10, 2)
    for n in range(5):
        queue(f"b__f{n}", JobKind.REBUILD)
        queue(f"c__f{n}", JobKind.REMOVE)
        queue(f"view__v{n}", JobKind.BUILD_VIEW)
    assert [run_one().partition("__")[0] for _ in range(12)] == ["a", "b", "c", "view"] * 3


@pytest.mark.parametrize(("kind", "each"), [(JobKind.PROCESS, 3), (JobKind.REBUILD, 1)])
def test_bulk_work_gives_way_to_the_same_vendors_new_file(one_place, kind, each):
    for _ in range(each):
        for n in range(10):
            queue(f"a__f{n}", kind)
    for _ in range(2):
        assert run_one() != "a__daily"
        queue("a__daily")
        assert run_one() == "a__daily"


def test_a_backfill_of_short_queues_gives_way_too(one_place):
    backfill("a", 20, 2)
    for _ in range(7):
        run_one()
    queue("a__daily")
    assert "a__daily" in [run_one(), run_one()]


def test_a_new_file_may_take_the_last_place_from_its_own_vendors_backfill():
    backfill("a", 3, 3)
    claim()
    first, _ = queue("a__daily"), queue("a__weekly")
    assert claim() == [first]


def test_backfills_go_on_in_order_among_endless_single_files(one_place):
    jobs = backfill("a", 2, 4)
    order = []
    for n in range(4 * (SINGLES_IN_A_ROW + 1)):
        queue(f"a__single{n}")
        order.append(run_one())
    assert order[SINGLES_IN_A_ROW :: SINGLES_IN_A_ROW + 1] == ["a__f0", "a__f1"] * 2
    with transaction() as session:
        assert [session.get_one(Job, id).runs for id in jobs] == [1] * 4 + [0] * 4


def test_jobs_that_keep_failing_take_no_more_than_their_turn(one_place):
    failing = [queue(f"a__f{n}", JobKind.DELETE) for n in range(3)]
    for _ in failing:
        run_dies(*claim())
    backfill("b", 1, 10)
    turns = Counter()
    for _ in range(6):
        (id,) = claim()
        turns[id in failing] += 1
        if id in failing:
            change(Job.id == id, runs=1)  # Its retry is then due at once.
            run_dies(id)
        else:
            finish(id)
    assert turns == {True: 3, False: 3}
