"""Paging, cancelling, limits and the audit log."""

import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import psutil
import pyarrow as pa
import pytest
from sqlalchemy import func, update

from lakedock.errors import NotSignedInError
from lakedock.registry.db import transaction
from lakedock.sql import queries, trino
from lakedock.sql.checks import check_plan
from lakedock.sql.errors import CancelledError, QueryError, RefusedError, TooManyQueriesError
from lakedock.sql.queries import Query
from lakedock.sql.results import gather
from lakedock.sql.rights import Rights
from lakedock.sql.statements import parse
from registry_schema import RunningQuery
from tests.support.api import checked
from tests.support.pipeline import settings_with
from tests.support.sql_world import (
    actor_of,
    all_pages,
    assert_refused,
    make_analyst,
    post_statement,
    rows_of,
    write_table,
)
from tests.support.waiting import wait_for
from webapp import create_app
from webapp.api import exports

NUMBERS = "UNNEST(sequence(1, 1000))"
MILLION = f"SELECT a * 1000 + b, rpad('x', 100, 'y') FROM {NUMBERS} s(a) CROSS JOIN {NUMBERS} t(b)"
ENDLESS = (
    "SELECT count(*) FROM {mine} CROSS JOIN "
    + " CROSS JOIN ".join(f"{NUMBERS} t{name}({name})" for name in "abcd")
    + " WHERE id + a + b + c + d = 0"
)
LONG = f"SELECT id, a, b FROM {{mine}} CROSS JOIN {NUMBERS} s(a) CROSS JOIN {NUMBERS} t(b)"


@pytest.fixture
def analyst(world, admin):
    return make_analyst(admin, world.mine.vendor)


def start_long(world, analyst):
    return checked(post_statement(analyst, world.fill(LONG)), 200)["nextUri"]


def audit_of(admin, user):
    params = {"actor": user.user["email"], "action": "query"}
    return checked(admin.get("/api/audit", params=params), 200)["items"][::-1]


def in_process(api):
    """Another web worker, which has seen none of the earlier requests."""
    client = create_app().test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {api.token}"
    return client


def test_only_its_owner_can_page_or_cancel_a_query(world, admin, analyst, stack):
    uri = start_long(world, analyst)
    assert uri.startswith(f"{stack.url}/v1/statement/")
    for other in (world.analyst, admin):
        assert other.get(uri).status_code == other.delete(uri).status_code == 404
    assert analyst.get(uri, headers={"Authorization": ""}).status_code == 401
    assert analyst.get(uri[:-5] + "AAAAA").status_code == 404

    page = in_process(analyst).get(uri).json
    assert "error" not in page
    assert stack.env["LAKEDOCK_TRINO_URL"].rpartition("/")[2] not in json.dumps(page)
    assert analyst.delete(page["nextUri"]).status_code == 204
    assert analyst.get(page["nextUri"]).json()["error"]["errorName"] == "USER_CANCELED"
    assert [entry["outcome"] for entry in audit_of(admin, analyst)] == ["cancelled"]


def test_a_page_can_be_asked_for_twice(world, analyst):
    uri = start_long(world, analyst)
    while "data" not in (page := analyst.get(uri).json()):
        uri = page["nextUri"]
    assert analyst.get(uri).json()["data"] == page["data"]
    analyst.delete(page["nextUri"])


def test_the_last_page_outlives_heartbeats_and_a_repeat_but_not_a_revocation(world, admin, analyst):
    sql = world.fill(f"SELECT rpad(city, 2000, 'y') FROM {{mine}} CROSS JOIN {NUMBERS}")
    page = checked(post_statement(analyst, sql), 200)
    count = len(page.get("data", []))
    while "nextUri" in page:
        uri = page["nextUri"]
        assert [analyst.head(uri).status_code for _ in range(2)] == [200, 200]
        page = checked(analyst.get(uri), 200)
        count += len(page.get("data", []))
    assert (count, page.get("error")) == (3000, None)
    assert analyst.head(uri).status_code == 200
    assert in_process(analyst).get(uri).json == page
    assert world.analyst.head(uri).status_code == 404
    assert checked(analyst.get("/api/query"), 200)["items"] == []
    admin.delete(f"/api/grants/{analyst.grant}")
    assert_refused([analyst.get(uri).json()])
    assert [entry["outcome"] for entry in audit_of(admin, analyst)] == ["ok"]


def test_a_heartbeat_reaches_trino(world, analyst):
    first = checked(post_statement(analyst, world.fill(LONG)), 200)

    def last_heard():
        signed = trino._auth_header(analyst.user["email"])
        about = trino._request("GET", f"/v1/query/{first['id']}", signed).json()
        return about["queryStats"]["lastHeartbeat"]

    for _ in range(2):
        before = last_heard()
        analyst.head(first["nextUri"])
        assert last_heard() > before
    analyst.delete(first["nextUri"])


def test_a_running_query_is_listed_without_its_literals_and_can_be_cancelled(world, analyst):
    uri = start_long(world, analyst)
    [found] = checked(analyst.get("/api/query"), 200)["items"]
    assert (found["action"], found["tables"]) == ("query", [f"lake.gold.{world.mine.table}"])
    assert "sequence(?, ?)" in found["sql"]
    assert found["id"] not in world.analyst.get("/api/query").text
    assert analyst.delete(f"/api/query/{found['id']}").status_code == 204
    assert analyst.get(uri).json()["error"]["errorName"] == "USER_CANCELED"


def test_the_id_of_a_finished_query_is_free_again(world):
    body = {"sql": "SELECT 1", "id": str(uuid.uuid4())}
    assert [world.analyst.post("/api/query", json=body).status_code for _ in "ab"] == [200, 200]
    assert world.analyst.delete(f"/api/query/{body['id']}").status_code == 404


def test_tools_can_ask_for_the_version_and_test_a_connection(world):
    anonymous = {"Authorization": ""}
    info = checked(world.analyst.get("/v1/info", headers=anonymous), 200)
    assert (info["nodeVersion"]["version"][:3], info["starting"]) == ("434", False)
    assert world.analyst.head("/v1/statement").status_code == 200
    assert world.analyst.head("/v1/statement", headers=anonymous).status_code == 401


def test_show_create_table_gives_the_columns_and_no_location(world, admin):
    folder = admin.make_folder(world.theirs.vendor, code="named")
    write_table("gold", folder, pa.table({"id": [1], "order": ["a"], 'a "b"': [1.5]}))
    columns = '   id bigint,\n   "order" varchar,\n   "a ""b""" double'
    assert rows_of(admin, f"SHOW CREATE TABLE {folder.table}") == [
        [f"CREATE TABLE lake.gold.{folder.table} (\n{columns}\n)"]
    ]
    missing = all_pages(admin, "SHOW CREATE TABLE no__such__table")[-1]
    assert "does not exist" in missing["error"]["message"]
    # Our own query is under Trino's rules too.
    context = trino.Context(world.analyst.user["email"], schema="gold")
    with pytest.raises(QueryError, match="does not exist"):
        trino.run(parse(f"SHOW CREATE TABLE {folder.table}", context).trino_text, context)


@pytest.mark.parametrize("options", ["", "(TYPE IO)", "(TYPE LOGICAL, FORMAT JSON)"])
def test_explain_gives_a_plan_that_names_no_storage(world, stack, options):
    [[plan]] = rows_of(world.analyst, world.fill(f"EXPLAIN {options} SELECT * FROM {{mine}}"))
    assert world.mine.table in plan
    assert str(stack.home) not in plan


def test_the_plan_check_sees_the_query_of_an_explain(world):
    context = trino.Context(trino.SYSTEM_USER, schema="gold")
    statement = parse(world.fill("EXECUTE IMMEDIATE 'EXPLAIN TABLE {theirs}'"), context)
    with pytest.raises(RefusedError, match="plan reads"):
        check_plan(statement, Rights(frozenset()), context)


def test_a_revocation_stops_a_query_at_its_next_page(world, admin, analyst):
    uri = start_long(world, analyst)
    admin.delete(f"/api/grants/{analyst.grant}")
    assert_refused([analyst.get(uri).json()])


def test_a_revoked_token_stops_a_download_and_an_export(world, analyst, monkeypatch):
    for module in (queries, exports):
        monkeypatch.setattr(module, "_RECHECK_SECONDS", 0)
    query = Query.start(actor_of(analyst), "SELECT 1")
    query.advance()
    batches = exports._while_readable(iter("ab"), actor_of(analyst), world.mine.table)
    next(batches)

    tokens = f"/api/users/{analyst.user['id']}/tokens"
    [token] = checked(analyst.get(tokens), 200)["items"]
    assert analyst.delete(f"{tokens}/{token['id']}").status_code == 204
    with pytest.raises(NotSignedInError):
        query.advance()
    with pytest.raises(NotSignedInError):
        next(batches)


@pytest.mark.parametrize("header", ["User", "Original_User"])
@pytest.mark.parametrize("user", ["boss@example.com", "boss%40example.com", trino.SYSTEM_USER])
def test_a_forged_user_is_refused(world, header, user):
    assert_refused(all_pages(world.analyst, "SELECT 1", **{header: user}))


def test_a_login_name_and_other_session_properties_change_nothing(world):
    headers = {"User": "root", "Session": "no_such_property=1", "Role": "system=ROLE{admin}"}
    assert rows_of(world.analyst, "SELECT current_user", **headers) == [
        [world.analyst.user["email"]]
    ]


@pytest.mark.parametrize("sql", ["EXECUTE q", "DESCRIBE OUTPUT q"])
@pytest.mark.parametrize("prepared", ["SELECT+*+FROM+{theirs}", "DELETE+FROM+{mine}"])
def test_a_prepared_statement_in_a_header_is_checked(world, sql, prepared):
    assert_refused(all_pages(world.analyst, sql, Prepared_Statement=f"q={world.fill(prepared)}"))


def test_a_prepared_statement_may_end_in_a_semicolon_and_its_faults_are_no_outage(world):
    def execute(sql):
        context = trino.Context("", prepared={"q": sql})
        return gather(Query.start(actor_of(world.analyst), "EXECUTE q", context)).rows

    assert execute("SELECT 1;") == [[1]]
    with pytest.raises(QueryError, match="prepared statement"):
        execute("SELECT")


def test_vendors_have_no_sql(world, admin):
    vendor = admin.make_user("vendor", vendor=world.mine.vendor)
    assert post_statement(vendor, "SELECT 1").status_code == 403
    assert vendor.post("/api/query", json={"sql": "SELECT 1"}).status_code == 403


def test_values_arrive_exactly(world):
    sql = (
        "SELECT 9223372036854775807 AS n, DECIMAL '12345678901234567890.10' AS d, nan() AS x, "
        "-infinity() AS y, 1e-1 + 2e-1 AS f, TIMESTAMP '2024-01-05 10:00:00.123456' AS t, NULL AS z"
    )
    result = checked(world.analyst.post("/api/query", json={"sql": sql}), 200)
    assert result["columns"][:2] == [
        {"name": "n", "type": "bigint"},
        {"name": "d", "type": "decimal(22, 2)"},
    ]
    moment = "2024-01-05 10:00:00.123456"
    assert result["rows"] == [
        [2**63 - 1, "12345678901234567890.10", "NaN", "-Infinity", 0.1 + 0.2, moment, None]
    ]


@pytest.mark.parametrize(("limit", "truncated"), [(0, True), (2, True), (3, False)])
def test_a_limit_says_whether_it_cut(world, limit, truncated):
    body = {"sql": world.fill("SELECT id FROM {mine}"), "limit": limit, "schema": "gold"}
    result = checked(world.analyst.post("/api/query", json=body), 200)
    assert (len(result["rows"]), result["truncated"]) == (limit, truncated)


@pytest.mark.parametrize(
    ("sql", "status", "said"),
    [
        ("SELECT * FROM gold.{theirs}", 403, "may not read"),
        ("SELECT 1 +", 403, "line 1"),
        ("SELECT 1,\n nope FROM gold.{mine}", 422, "line 2:2: Column 'nope'"),
        ("SELECT 1 / (id - 1) FROM gold.{mine}", 422, "Division by zero"),
        ("SELECT 1" + " " * 200_000, 413, "longer than"),
    ],
    ids=["refused", "unparsed", "unknown column", "fails midway", "too long"],
)
def test_errors_say_what_is_wrong(world, sql, status, said):
    response = world.analyst.post("/api/query", json={"sql": world.fill(sql)})
    assert said in checked(response, status)["error"]["message"]
    assert said in all_pages(world.analyst, world.fill(sql))[-1]["error"]["message"]


def test_the_audit_log_has_each_outcome_and_no_literal(world, admin, analyst):
    for sql in (
        "SELECT id FROM {mine} WHERE city = 'Ann Lee' -- Ann Lee",
        "SELECT id FROM {theirs} WHERE id = 4711",
        "SELECT CAST(city AS int) FROM {mine}",
        "EXECUTE IMMEDIATE 'SELECT ?, ''Ann Lee''' USING 'Ann Lee'",
        "SELECT 'Ann Lee",
    ):
        all_pages(analyst, world.fill(sql))
    entries = audit_of(admin, analyst)
    mine, theirs = [f"lake.gold.{world.mine.table}"], [f"lake.gold.{world.theirs.table}"]
    assert [(e["outcome"], e["detail"]["tables"], e["detail"]["sql"]) for e in entries] == [
        ("ok", mine, world.fill("SELECT id FROM {mine} WHERE city = ?")),
        ("refused", theirs, world.fill("SELECT id FROM {theirs} WHERE id = ?")),
        ("failed", mine, world.fill("SELECT CAST(city AS int) FROM {mine}")),
        ("ok", [], "EXECUTE IMMEDIATE ? USING ?; SELECT ?, ?"),
        ("refused", [], "SELECT ?"),
    ]
    assert "Oslo" not in json.dumps(entries)


def test_a_query_is_cancelled_by_the_id_that_it_was_given(world, admin, analyst):
    body = {"sql": world.fill(ENDLESS), "schema": "gold", "id": str(uuid.uuid4())}
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(analyst.post, "/api/query", json=body)
        assert admin.delete(f"/api/query/{body['id']}").status_code == 404
        wait_for(lambda: analyst.delete(f"/api/query/{body['id']}").status_code == 204)
        assert checked(answer.result(), 422)["error"]["code"] == "query_cancelled"


def test_a_download_that_fails_midway_breaks_off_and_no_log_quotes_the_cell(world, stack):
    cell = uuid.uuid4().hex
    sql = MILLION.replace("a * 1000 + b", f"CAST(if(a < 400, '1', '{cell}') AS int)")
    with pytest.raises(httpx.TransportError):
        world.analyst.post("/api/query?format=csv", json={"sql": sql})
    for service in ("web", "trino"):
        assert cell not in (stack.home / "logs" / f"{service}.log").read_text()


def test_a_query_has_a_time_limit(world):
    with settings_with(LAKEDOCK_QUERY_MAX_SECONDS="1"), pytest.raises(QueryError) as caught:
        gather(Query.start(actor_of(world.analyst), world.fill(ENDLESS.replace("{m", "gold.{m"))))
    assert caught.value.name == "EXCEEDED_TIME_LIMIT"


def test_a_user_has_a_limit_on_queries_at_once_and_abandoned_ones_leave_it(world, admin, analyst):
    actor = actor_of(analyst)
    with settings_with(LAKEDOCK_MAX_QUERIES_PER_USER="1"):
        first = Query.start(actor, "SELECT 1")
        with pytest.raises(TooManyQueriesError):
            Query.start(actor, "SELECT 1")
        assert gather(Query.start(actor_of(world.analyst), "SELECT 1")).rows == [[1]]
        with transaction() as session:
            long_ago = func.now() - timedelta(minutes=6)
            session.execute(update(RunningQuery).filter_by(id=first.id).values(seen_at=long_ago))
        assert gather(Query.start(actor, "SELECT 1")).rows == [[1]]
    with pytest.raises(CancelledError):
        Query.resume(actor, first.id, first.execution.position).advance()
    assert [e["outcome"] for e in audit_of(admin, analyst)] == ["refused", "abandoned", "ok"]


def test_the_answer_is_503_when_trino_is_down(world):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # Ours, and not listening.
        with settings_with(LAKEDOCK_TRINO_URL=f"http://127.0.0.1:{unused.getsockname()[1]}"):
            client = in_process(world.analyst)
            answers = [
                client.post("/v1/statement", data="SELECT 1"),
                client.post("/api/query", json={"sql": "SELECT 1"}),
                client.get(f"{world.mine.url}/rows"),
            ]
    for answer in answers:
        assert (answer.status_code, answer.json["error"]["code"]) == (503, "trino_unavailable")


@pytest.mark.disruptive
def test_queries_fail_closed_while_trino_cannot_get_its_rules(world, stack):
    def status():
        return world.analyst.post("/api/query", json={"sql": "SELECT 1"}).status_code

    stack.supervisor.stop(["trino-rules"])
    try:
        wait_for(lambda: status() == 503, timeout=10)
    finally:
        stack.supervisor.start(["trino-rules"])
    wait_for(lambda: status() == 200)


def test_a_million_rows_stream_with_level_memory(world, stack):
    workers = psutil.Process(stack.pid("web")).children()

    def memory():
        return [worker.memory_info().rss for worker in workers]

    before = memory()
    count = total = growth = 0
    page = checked(post_statement(world.analyst, MILLION), 200)
    while True:
        count += len(page.get("data", []))
        total += sum(row[0] for row in page.get("data", []))
        growth = max(growth, *(now - then for now, then in zip(memory(), before, strict=True)))
        if "nextUri" not in page:
            break
        page = checked(world.analyst.get(page["nextUri"]), 200)
    assert (count, total) == (10**6, sum(range(1001, 1_001_001)))
    assert growth < 60 * 2**20  # The result is over 100 MB as JSON, and thrice that as objects.
