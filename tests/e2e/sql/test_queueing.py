"""One analyst's queries, however heavy, leave the others served."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from lakedock.sql import trino
from lakedock.sql.queries import Query
from lakedock.sql.results import gather
from tests.support.api import checked, random_code
from tests.support.pipeline import settings_with
from tests.support.sql_world import (
    actor_of,
    all_pages,
    make_analyst,
    post_statement,
    rows_of,
    write_table,
)
from tests.support.waiting import wait_for

NUMBERS = "UNNEST(sequence(1, 1000))"
# It fills Trino's buffers and then uses no processor, for as long as nobody reads it.
LONG = f"SELECT id, a, b, c FROM gold.{{mine}}, {NUMBERS} x(a), {NUMBERS} y(b), {NUMBERS} z(c)"
# Its result is too large for it to pass the queue as a small query.
WIDE = f"SELECT rpad(city, 3000, 'y') FROM gold.{{mine}}, {NUMBERS}"
SMALL = "SELECT sum(amount) FROM gold.{mine}"


@pytest.fixture
def analysts(world, admin):
    return lambda count: [make_analyst(admin, world.mine.vendor) for _ in range(count)]


def ask(api, sql):
    return api.post("/api/query", json={"sql": sql}, timeout=600)


def in_trino(api):
    return trino.queries_of(api.user["email"])


def read_to_rows(api, page):
    while not page.get("data"):
        assert "error" not in page, page["error"]
        page = checked(api.get(page["nextUri"]), 200)
    return page


def read_to_end(api, page):
    pages = [page]
    while "nextUri" in pages[-1]:
        pages.append(checked(api.get(pages[-1]["nextUri"]), 200))
    return pages


@contextmanager
def every_slot_held(world, first, second):
    """Three results that are left half read. Gives each one's reader and last page."""
    with ExitStack() as stack:
        held = []
        for api in (first, first, second):
            page = read_to_rows(api, checked(post_statement(api, world.fill(LONG)), 200))
            stack.callback(api.delete, page["nextUri"])
            held.append((api, page))
        yield held


def test_a_query_that_would_fill_the_heap_is_refused_and_trino_lives(world, stack, analysts):
    [author], pid = analysts(1), stack.pid("trino")
    sql = world.fill(
        "SELECT cardinality(transform(sequence(1,10000), x -> transform(sequence(1,10000), "
        "y -> concat(city, cast(x+y AS varchar))))) AS n FROM gold.{mine}"
    )
    assert checked(ask(author, sql), 422)["error"]["code"] == "value_too_large"
    assert all_pages(author, sql)[-1]["error"]["errorName"] == "VALUE_TOO_LARGE"
    saved = author.post("/api/views", json={"name": random_code(), "sql": sql})
    assert checked(saved, 422)["error"]["code"] == "value_too_large"
    assert in_trino(author) == []
    assert rows_of(world.analyst, world.fill(SMALL)) == [[6.0]]
    assert stack.pid("trino") == pid


def test_a_client_chooses_neither_its_queue_nor_its_limits(world, analysts):
    [analyst] = analysts(1)
    wishes = "query_max_execution_time=99d,query_max_memory_per_node=9GB,query_priority=9"
    headers = {"Source": "lakedock-builds", "Client_Tags": "health", "Session": wishes}
    page = checked(post_statement(analyst, world.fill(LONG), **headers), 200)
    [query] = [query for query in in_trino(analyst) if query["queryId"] == page["id"]]
    analyst.delete(page["nextUri"])
    assert query["resourceGroupId"] == ["queries", analyst.user["email"]]
    assert query["session"]["systemProperties"] == {"query_max_execution_time": "1800.000s"}


@pytest.mark.disruptive
def test_a_full_queue_passes_small_queries_and_its_wait_is_no_run_time(world, stack, analysts):
    first, second, other = analysts(3)
    with every_slot_held(world, first, second) as held:
        with settings_with(LAKEDOCK_QUERY_MAX_SECONDS="10"):
            waiting = Query.start(actor_of(other), world.fill(WIDE))
        with closing(waiting):
            wait_for(lambda: waiting.advance().is_queued)
            assert rows_of(other, world.fill(SMALL)) == [[6.0]]
            assert checked(ask(first, world.fill(SMALL)), 200)["rows"] == [[6.0]]
            trino.check()
            wait_for(lambda: waiting.advance().body["stats"]["queuedTimeMillis"] > 11_000)
            second.delete(held[-1][1]["nextUri"])
            assert len(gather(waiting, 3000).rows) == 3000


@pytest.mark.disruptive
def test_the_result_that_lay_unread_longest_gives_up_its_slot(world, stack, analysts):
    first, second, other = analysts(3)
    with every_slot_held(world, first, second) as held:
        first.head(held[0][1]["nextUri"])  # A heartbeat does not count as reading.
        with settings_with(LAKEDOCK_QUERY_PAUSE_SECONDS="1"):
            result = gather(Query.start(actor_of(other), world.fill(WIDE)), 3000)
        assert len(result.rows) == 3000
        later = [api.get(page["nextUri"]).json() for api, page in held]
    assert "not read in time" in later[0]["error"]["message"]
    assert ["error" in page for page in later] == [True, False, False]


@pytest.mark.soak
@pytest.mark.disruptive
@pytest.mark.timeout(900)
def test_ten_large_joins_take_turns_and_a_small_query_passes_them(world, admin, stack, analysts):
    folder = admin.make_folder(world.mine.vendor, code=random_code())
    ids = pa.arange(0, 2_000_000)
    emails = pc.binary_join_element_wise("person", ids.cast(pa.string()), "@example.com", "")
    notes = pc.binary_repeat(emails, 3)
    write_table("gold", folder, pa.table({"id": ids, "email": emails, "note": notes}))
    join = (
        f"SELECT count(*), count_if(a.note = b.note) FROM gold.{folder.table} a "
        f"JOIN gold.{folder.table} b USING (email)"
    )
    *ten, other = analysts(11)
    pid = stack.pid("trino")
    with ThreadPoolExecutor(10) as pool:
        joins = [pool.submit(ask, analyst, join) for analyst in ten]
        wait_for(lambda: all(len(in_trino(analyst)) > 1 for analyst in ten))
        assert checked(ask(other, world.fill(SMALL)), 200)["rows"] == [[6.0]]
        trino.check()
        assert sum(join.done() for join in joins) < 7  # It did not wait for its turn.
    assert [checked(join.result(), 200)["rows"] for join in joins] == [[[2_000_000] * 2]] * 10

    too_large = f"SELECT cardinality(array_agg(note)) FROM gold.{folder.table}, {NUMBERS}"
    assert "memory limit" in checked(ask(other, too_large), 422)["error"]["message"]
    assert stack.pid("trino") == pid


@pytest.fixture
def hidden_size(world, admin):
    """A query whose text looks harmless, since a table gives the width."""
    folder = admin.make_folder(world.mine.vendor, code=random_code())
    write_table("gold", folder, pa.table({"width": [2_147_000_000]}))
    return f"SELECT length(rpad('', width, 'x')) AS n FROM gold.{folder.table}"


@contextmanager
def bystander_reading(world, bystander):
    """Starts a query that gives its one row after some seconds, and checks that it gets it."""
    sql = world.fill(
        f"SELECT count(*) FROM gold.{{mine}}, {NUMBERS} x(a), {NUMBERS} y(b), "
        "UNNEST(sequence(1, 100)) z(c) WHERE id + a + b + c > 0"
    )
    page = checked(post_statement(bystander, sql), 200)
    assert "data" not in page
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read_to_end, bystander, page)
        yield
    pages = reading.result()
    assert [row for page in pages for row in page.get("data", [])] == [[300_000_000]], pages[-1]
    assert pages[-1]["id"] != page["id"]


@pytest.mark.soak
@pytest.mark.disruptive
def test_the_query_that_stops_trino_is_named_and_the_others_go_on(
    world, stack, analysts, hidden_size
):
    author, bystander = analysts(2)
    pid = stack.pid("trino")
    with bystander_reading(world, bystander):
        assert checked(ask(author, hidden_size), 422)["error"]["code"] == "query_stopped_trino"
    assert pid != (pid := stack.pid("trino"))
    again = ask(bystander, f"-- Once more\n{hidden_size.lower()}")
    assert checked(again, 422)["error"]["code"] == "query_stopped_trino"
    assert rows_of(author, world.fill(SMALL)) == [[6.0]]
    assert stack.pid("trino") == pid


@pytest.mark.soak
@pytest.mark.disruptive
def test_a_view_that_stops_trino_fails_and_is_not_built_again(stack, analysts, hidden_size):
    [author], name = analysts(1), random_code()
    checked(author.post("/api/views", json={"name": name, "sql": hidden_size}), 201)

    def failure():
        view = checked(author.get(f"/api/views/{name}"), 200)
        return view["status"] == "failed" and view["error"]

    assert "likely cause" in wait_for(failure, timeout=180)
    stack.wait_healthy()
    pid = stack.pid("trino")
    checked(author.post(f"/api/views/{name}/rebuild"), 202)
    assert "likely cause" in wait_for(failure, timeout=180)
    assert stack.pid("trino") == pid


@pytest.mark.soak
@pytest.mark.disruptive
def test_a_kill_is_blamed_on_nobody(world, stack, analysts):
    with bystander_reading(world, *analysts(1)):
        os.kill(stack.pid("trino"), signal.SIGKILL)
    stack.wait_healthy()
