"""Which query is blamed when Trino stops."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, func, update

from lakedock.registry.db import transaction
from lakedock.sql import crashes, in_trino
from lakedock.sql.errors import StoppedTrinoError
from lakedock.sql.statements import parse
from lakedock.sql.trino import Context, Lane
from registry_schema.queries import SuspectQuery, TrinoQuery

PLAIN = "SELECT count(*) FROM gold.t"
PADDED = "SELECT rpad(a, n, 'x') FROM gold.t"


@pytest.fixture(autouse=True)
def nothing_running(registry):
    with transaction() as session:
        session.execute(delete(TrinoQuery))
        session.execute(delete(SuspectQuery))


def start(sql, author="ann", lane=Lane.QUERIES):
    context = Context(author, lane=lane)
    return in_trino.add(parse(sql, context), context, author, is_user_sql=True)


def is_refused(*arguments, **options):
    try:
        in_trino.remove(start(*arguments, **options))
    except StoppedTrinoError:
        return True
    return False


def run_out_of_memory():
    with transaction() as session:
        crashes.record_out_of_memory(session)


def restart():
    for _ in range(2):  # Each query that outlived it reports the same restart.
        with transaction() as session:
            crashes.record_restart(session, timedelta(0))


def test_what_trino_does_not_count_is_blamed_before_a_large_join():
    in_trino.note_read(start(PLAIN, "bob"), is_running=True, memory=500_000_000)
    in_trino.note_cancelled(start(PADDED))
    run_out_of_memory()
    assert not is_refused(PLAIN, "bob")
    assert is_refused(f"/* Again */ {PADDED.lower()};", "bob")


def test_one_stop_counts_once_though_the_dying_trino_still_answers():
    bystander = start(PLAIN, "bob")
    start(PADDED)
    run_out_of_memory()
    in_trino.note_read(bystander, is_running=True)
    restart()
    assert not is_refused(PLAIN, "bob")


def test_a_query_that_only_waited_is_not_blamed():
    in_trino.note_read(start(PADDED), is_running=False)
    run_out_of_memory()
    assert not is_refused(PADDED)


def test_an_unexplained_stop_is_blamed_the_second_time_unless_the_query_ended_between():
    for ends_between in (True, False):
        start(PADDED)
        restart()
        assert not is_refused(PADDED)
        in_trino.remove(start(PADDED), succeeded=ends_between)
    start(PADDED), start(PLAIN)
    restart()
    assert (is_refused(PADDED), is_refused(PLAIN)) == (True, False)


def test_blame_ends_after_a_day_except_for_a_view():
    start(PADDED)
    run_out_of_memory()
    with transaction() as session:
        session.execute(update(SuspectQuery).values(stopped_at=func.now() - timedelta(hours=25)))
    assert (is_refused(PADDED), is_refused(PADDED, lane=Lane.BUILDS)) == (False, True)
    start(PADDED)
    restart()
    assert not is_refused(PADDED)


def test_three_stops_in_an_hour_end_their_authors_sql():
    for number in range(3):
        start(f"{PADDED} LIMIT {number}")
        run_out_of_memory()
    assert (is_refused(PLAIN), is_refused(PLAIN, "bob")) == (True, False)
