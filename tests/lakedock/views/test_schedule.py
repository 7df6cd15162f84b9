"""When builds are queued, held and erased, on a registry that no dispatcher watches."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import delete, func, select, update

from lakedock.access import Actor, create_user, readable_tables
from lakedock.access.grants import add_grant
from lakedock.access.users import update_user
from lakedock.access.views import sync_view_access
from lakedock.dispatcher.queue import claim_jobs
from lakedock.dispatcher.recovery import recover
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from lakedock.registry.views import request_build
from lakedock.views import builds_of, lineage_of, runs, states_of
from lakedock.views.schedule import source_changed
from registry_schema import Job, JobKind, JobState, View
from tests.support.api import random_code
from tests.support.pipeline import settings_with


@pytest.fixture
def folder(registry):
    return registry.make_folder()


@pytest.fixture
def session(folder):
    with transaction() as session:
        session.execute(delete(View))
        session.execute(update(Job).values(state=JobState.DONE))
        yield session


def user(session, role):
    return create_user(session, email=f"{random_code()}@example.com", password=None, role=role)


@pytest.fixture
def owner(session, folder):
    owner = user(session, "analyst")
    add_grant(session, owner, session.merge(folder).project, by="test")
    return owner


@pytest.fixture
def add(session, owner):
    def add(name, *sources, **fields):
        fields = {"owner": owner, "auto_refresh": True, "built_at": datetime.now(UTC)} | fields
        view = View(name=name, sql="", sources=list(sources), **fields)
        session.add(view)
        session.flush()
        return view

    return add


def statuses_of(session, actor, views):
    return [state.status for state in states_of(session, actor, views)]


def queued(session):
    waiting = select(Job.target).filter_by(state=JobState.QUEUED).order_by(Job.seq)
    return session.scalars(waiting).all()


def claim(session):
    # A test is one transaction, whose `now()` is earlier than its own jobs.
    session.execute(update(Job).values(not_before=func.now()))
    return claim_jobs(session)


def run_round(session):
    claimed = claim(session)
    for job in claimed:
        jobs.finish(session, job)
        source_changed(session, job.target)
    return [job.target for job in claimed]


def load(session, folder):
    jobs.enqueue(session, JobKind.PROCESS, folder.table, actor="test")


def test_changes_pile_up_into_one_build_of_each_view_in_order(session, folder, add):
    add("short", folder.table)
    add("long", folder.table)
    add("longer", "view__long")
    add("last", "view__short", "view__longer")
    add("manual", folder.table, auto_refresh=False)
    for _ in range(3):
        load(session, folder)
    assert list(iter(lambda: sorted(run_round(session)), [])) == [
        *[[folder.table]] * 3,
        ["view__long", "view__short"],
        ["view__longer"],
        ["view__last"],
    ]


def test_source_that_is_never_idle_does_not_hold_a_build_for_ever(session, folder, add):
    view = add("patient", folder.table)
    load(session, folder)
    request_build(session, view.table, actor="test", reason="Requested")
    load(session, folder)
    with settings_with(LAKEDOCK_VIEW_WAIT_SECONDS="0"):
        session.execute(update(Job).values(created_at=datetime(2020, 1, 1, tzinfo=UTC)))
        assert run_round(session) == [folder.table]
        assert run_round(session) == [view.table, folder.table]


def test_build_that_services_keep_failing_ends_as_failed(session, owner, add):
    view = add("unlucky")
    request_build(session, view.table, actor="test", reason="Requested")
    [job] = claim(session)
    job.failures = 100
    session.flush()
    recover(session, job.id, job.run_id)
    assert statuses_of(session, Actor.of(owner), [view]) == ["failed"]
    assert builds_of(session, view)[0].error == view.error is not None


def test_switching_the_owner_off_blocks_even_an_admins_view_on_top(session, folder, owner, add):
    admin = user(session, "admin")
    views = [add("theirs", folder.table), add("ours", "view__theirs", owner=admin)]
    tables = [view.table for view in views]
    assert lineage_of(session, Actor.of(owner), folder.table) == [(folder.table, "view__theirs")]
    update_user(session, owner, by="test", active=False)
    assert statuses_of(session, Actor.of(admin), views) == ["blocked"] * 2
    assert readable_tables(session, Actor.of(admin)).isdisjoint(tables)
    update_user(session, owner, by="test", active=True)
    assert queued(session) == tables
    assert readable_tables(session, Actor.of(admin)).issuperset(tables)


def test_erasure_reaches_views_that_no_longer_read_the_folder(session, folder, add):
    add("second", "view__first", auto_refresh=False)
    add("first", folder.table)
    add("edited", traces=[folder.table], was_blocked=True)
    add("unrelated")
    runs.mark_for_erasure(session, folder.table)
    erased = []
    while table := runs.next_to_erase(session):
        erased.append(table)
        runs.record_erased(session, table)
    assert erased == ["view__edited", "view__first", "view__second"]
    assert queued(session) == ["view__first", "view__second"]


def test_build_that_reads_a_view_awaiting_erasure_is_erased_too(session, folder, add):
    add("source", holds=[folder.table], must_erase=True)
    late = add("late", "view__source")
    runs.record_reading(session, runs.lock_graph(session), late, late.sources)
    assert (late.must_erase, late.traces) == (True, [folder.table])


def test_view_that_failed_for_want_of_another_follows_it_whatever_its_setting(session, folder, add):
    add("source", folder.table, auto_refresh=False, error="The query failed.")
    add("waiting", "view__source", auto_refresh=False, error="Mend that view.")
    add("manual", "view__source", auto_refresh=False)
    source_changed(session, folder.table)
    source_changed(session, "view__source")
    assert queued(session) == ["view__waiting"]


def test_maintenance_is_not_the_build_that_reopens_a_view(session, add):
    view = add("closed", holds=["other__main__data"])
    jobs.enqueue(session, JobKind.MAINTAIN, view.table, actor="test")
    sync_view_access(session)
    assert [build.reason for build in builds_of(session, view)] == ["Access to a kept run ended"]
