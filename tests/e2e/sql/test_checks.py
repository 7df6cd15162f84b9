"""The three checks together through the proxy, and then each with the other two out of the way."""

import time

import httpx
import jwt
import pytest

from lakedock.sql import checks, trino
from lakedock.sql.errors import DeniedError, RefusedError
from lakedock.sql.queries import Query
from lakedock.sql.results import gather
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.statements import Statement
from lakedock.sql.trino import SYSTEM_USER, Context
from tests.support import sql_cases as cases
from tests.support.sql_world import (
    ORDERS,
    actor_of,
    all_pages,
    assert_refused,
    grant,
    make_analyst,
    rows_of,
    write_table,
)

pytestmark = pytest.mark.xdist_group("sql")  # These run no job, so either worker may take them.


def each(table):
    return pytest.mark.parametrize("case", table.values(), ids=list(table))


@each(cases.FORBIDDEN_QUERIES | cases.FORBIDDEN_WITHOUT_PLAN | cases.FORBIDDEN_TEXT | cases.WRITES)
def test_the_proxy_refuses_and_shows_nothing(world, case):
    assert_refused(all_pages(world.analyst, world.fill(case)))


@each(cases.ORDINARY)
def test_ordinary_sql_runs(world, case):
    assert rows_of(world.analyst, world.fill(case[0])) == case[1]


def test_a_table_of_others_answers_as_one_that_does_not_exist(world):
    def message(table):
        pages = all_pages(world.analyst, f"SELECT * FROM {table}")
        return pages[-1]["error"]["message"].replace(table, "")

    assert message(world.theirs.table) == message("no_such__main__data")


LISTINGS = (
    "SHOW TABLES FROM gold",
    "SELECT table_name FROM information_schema.tables WHERE table_schema <> 'information_schema'",
    "SELECT table_name FROM information_schema.columns WHERE table_schema = 'gold'",
    "SELECT table_name FROM system.jdbc.tables WHERE table_cat <> 'system' "
    "AND table_schem <> 'information_schema'",
    "SELECT table_name FROM system.jdbc.columns WHERE table_name IN ('{mine}', '{theirs}')",
    "SELECT table_name FROM system.metadata.table_comments WHERE schema_name = 'gold'",
)


@pytest.mark.parametrize("sql", LISTINGS)
def test_listings_show_only_ones_own_tables(world, sql):
    assert {name for [name] in rows_of(world.analyst, world.fill(sql))} == {world.mine.table}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM information_schema.columns WHERE table_schema = 'gold' "
        "AND table_name = '{theirs}'",
        "SELECT * FROM information_schema.columns WHERE table_schema = 'gold' "
        "AND table_name = '{theirs}$partitions'",
        "SELECT * FROM information_schema.columns WHERE table_schema = 'staging'",
        "SELECT * FROM system.jdbc.columns WHERE table_cat = 'pipeline'",
        "SELECT * FROM system.jdbc.tables WHERE table_schem = 'runtime'",
    ],
)
def test_listings_find_nothing_when_asked_for_it_by_name(world, sql):
    assert rows_of(world.analyst, world.fill(sql)) == []


def test_admins_may_read_history(world, admin):
    [[snapshot]] = rows_of(admin, world.fill('SELECT snapshot_id FROM "{mine}$snapshots"'))
    assert rows_of(admin, world.fill(f"SELECT max(id) FROM {{mine}} FOR VERSION AS OF {snapshot}"))


def test_a_grant_and_its_revocation_tell_on_the_next_request(world, admin):
    analyst = admin.make_user("analyst")
    count = world.fill("SELECT count(*) FROM {mine}")
    for _ in range(2):
        assert rows_of(analyst, "SHOW TABLES") == []
        assert_refused(all_pages(analyst, count))
        granted = grant(admin, analyst, world.mine.vendor, world.mine.project)
        assert rows_of(analyst, count) == [[3]]
        assert rows_of(analyst, "SHOW TABLES") == [[world.mine.table]]
        assert admin.delete(f"/api/grants/{granted}").is_success


def test_a_grant_given_again_works_at_once_in_a_worker_that_missed_its_absence(world, admin):
    analyst = make_analyst(admin, world.mine.vendor)
    actor, sql = actor_of(analyst), world.fill("SELECT count(*) FROM gold.{mine}")
    assert gather(Query.start(actor, sql)).rows == [[3]]
    admin.delete(f"/api/grants/{analyst.grant}")
    assert rows_of(analyst, "SHOW TABLES") == []  # Now Trino holds rules without the grant.
    grant(admin, analyst, world.mine.vendor)
    assert gather(Query.start(actor, sql)).rows == [[3]]


def test_a_vendor_grant_covers_a_later_project_and_a_project_grant_does_not(admin):
    first = admin.make_folder()
    whole, part = make_analyst(admin, first.vendor), admin.make_user("analyst")
    grant(admin, part, first.vendor, first.project)
    later = admin.make_folder(first.vendor, f"{first.project}_two")
    write_table("gold", later, ORDERS)
    sql = f"SELECT count(*) FROM gold.{later.table}"
    assert rows_of(whole, sql) == [[3]]
    assert_refused(all_pages(part, sql))
    with pytest.raises(DeniedError):
        trino.run(sql, Context(part.user["email"]))


# The text alone is in tests/lakedock/sql, with every case.


@each(cases.FORBIDDEN_QUERIES)
def test_the_plan_alone_refuses(world, case):
    # Trino's rules let this user read everything in the lake.
    context = Context(SYSTEM_USER, schema="gold")
    statement = Statement(world.fill(case), is_query=True)
    expected = "not yours" if "system.runtime" in case else "plan reads"
    with pytest.raises(RefusedError, match=expected):
        checks.check_plan(statement, Rights(frozenset({world.mine.table})), context)


@each(cases.FORBIDDEN_QUERIES | cases.FORBIDDEN_WITHOUT_PLAN)
def test_trinos_rules_alone_refuse(world, case):
    with pytest.raises(DeniedError):
        trino.run(world.fill(case), Context(world.analyst.user["email"], schema="gold"))


@each(cases.WRITES)
def test_trino_alone_refuses_writes(world, case):
    with pytest.raises(DeniedError):
        trino.run(world.fill(case), Context(world.analyst.user["email"], schema="gold"))


@pytest.mark.parametrize(
    ("kept", "refusal"),
    [("text", "may not read it"), ("plan", "plan reads"), ("rules", "not yours")],
)
def test_a_running_query_meets_each_check(world, monkeypatch, kept, refusal):
    """With the other two taken out, so that this fails if the one that is left is not called."""
    if kept != "text":
        monkeypatch.setattr(checks, "check_text", lambda *_, **__: None)
    if kept != "plan":
        monkeypatch.setattr(checks, "check_plan", lambda *_: None)
    if kept != "rules":
        submit = trino.submit
        monkeypatch.setattr(trino, "submit", lambda sql, _: submit(sql, Context(SYSTEM_USER)))
    with pytest.raises(RefusedError, match=refusal):
        gather(Query.start(actor_of(world.analyst), world.fill("SELECT * FROM gold.{theirs}")))


def test_a_plan_is_asked_for_once_and_judged_each_time(world, monkeypatch):
    asked, submit = [], trino.submit
    monkeypatch.setattr(trino, "submit", lambda *given: asked.append(given) or submit(*given))
    statement = Statement(world.fill("SELECT max(day) FROM gold.{mine}"), is_query=True)
    context = Context(SYSTEM_USER)
    inputs = checks.check_plan(statement, Rights(frozenset({world.mine.table})), context)
    with pytest.raises(RefusedError):
        checks.check_plan(statement, Rights(frozenset()), context)
    assert inputs == {TableName("lake", "gold", world.mine.table)}
    assert len(asked) == 1


def test_trino_refuses_a_client_that_the_proxy_has_not_signed_for(stack):
    claims = {"sub": SYSTEM_USER, "exp": int(time.time()) + 60}
    wrong = jwt.encode(claims, "not the key of this stack" * 3, "HS256")
    for scheme in ("http", "https"):
        for token in (None, wrong, jwt.encode(claims, None, "none"), stack.token):
            headers = {"X-Trino-User": SYSTEM_USER, "X-Forwarded-Proto": scheme}
            headers |= {"Authorization": f"Bearer {token}"} if token else {}
            url = f"{stack.env['LAKEDOCK_TRINO_URL']}/v1/statement"
            response = httpx.post(url, content="SELECT 1", headers=headers, trust_env=False)
            assert response.status_code in (401, 403)


def test_the_rules_are_served_only_at_their_secret_path(stack):
    url = httpx.URL(stack.env["LAKEDOCK_TRINO_RULES_URL"])
    assert "tables" in httpx.get(url, trust_env=False).json()
    assert httpx.get(url.copy_with(path="/"), trust_env=False).status_code == 404
