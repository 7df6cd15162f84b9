"""A folder grant and a token's limits, in each of the three checks."""

import uuid
from types import SimpleNamespace

import pytest

from lakedock.access import authenticate_token
from lakedock.errors import NotSignedInError
from lakedock.registry.db import transaction
from lakedock.sql import checks, trino, trino_rules
from lakedock.sql.errors import DeniedError, RefusedError
from lakedock.sql.queries import Query
from lakedock.sql.results import gather
from lakedock.sql.trino import SYSTEM_USER, Context
from tests.support.site import Site
from tests.support.sql_world import ORDERS, write_table
from tests.support.tokens import expire, issue
from tests.support.waiting import wait_for

pytestmark = pytest.mark.xdist_group("sql")  # These run no job, so either worker may take them.

LONG = "SELECT * FROM gold.{}, UNNEST(sequence(1, 9999)) a(a), UNNEST(sequence(1, 9999)) b(b)"


def actor_with(token):
    with transaction() as session:
        return authenticate_token(session, token)


@pytest.fixture(scope="module")
def lake(stack):
    """Each caller may read `mine`, and not `other`, whose name begins alike."""
    site = Site()
    mine = site.folder()
    other = site.folder(mine.vendor, code=f"{mine.code}_two")
    for folder in (mine, other):
        write_table("gold", folder, ORDERS)
    narrow, wide = site.person("analyst"), site.person("analyst")
    site.grant(narrow, mine.vendor, mine.project, mine.code)
    site.grant(wide, mine.vendor)
    scopes = [f"read:{mine.table}"]
    callers = {
        "folder grant": narrow.token,
        "analyst's scope": issue(wide, scopes=scopes).text,
        "admin's scope": issue(site.admin, scopes=[*scopes, f"upload:{other.path}"]).text,
    }
    return SimpleNamespace(
        site=site, mine=mine.table, other=other.table, wide=wide, scopes=scopes, callers=callers
    )


@pytest.mark.parametrize("caller", ["folder grant", "analyst's scope", "admin's scope"])
@pytest.mark.parametrize(
    ("kept", "refusal"),
    [("text", "may not read it"), ("plan", "plan reads"), ("rules", "not yours")],
)
def test_each_check_alone_holds_a_caller_to_one_folder(lake, monkeypatch, caller, kept, refusal):
    actor = actor_with(lake.callers[caller])
    if kept != "text":
        monkeypatch.setattr(checks, "check_text", lambda *_, **__: None)
    if kept != "plan":
        monkeypatch.setattr(checks, "check_plan", lambda *_: None)
    if kept != "rules":
        submit = trino.submit
        monkeypatch.setattr(trino, "submit", lambda sql, _: submit(sql, Context(SYSTEM_USER)))

    assert gather(Query.start(actor, f"SELECT max(id) FROM gold.{lake.mine}")).rows == [[3]]
    with pytest.raises(RefusedError, match=refusal):
        gather(Query.start(actor, f"SELECT * FROM gold.{lake.other}"))


def test_an_admins_scope_lists_one_table_and_shows_no_history(lake):
    actor = actor_with(lake.callers["admin's scope"])
    assert gather(Query.start(actor, "SHOW TABLES FROM gold")).rows == [[lake.mine]]
    for table in (f'"{lake.mine}$snapshots"', f"{lake.mine} FOR VERSION AS OF 1"):
        with pytest.raises(RefusedError, match="Only admins"):
            Query.start(actor, f"SELECT * FROM gold.{table}")


def test_a_scoped_token_cannot_reach_its_users_other_queries(lake):
    api, query_id = issue(lake.wide, scopes=lake.scopes).api, uuid.uuid4()
    query = Query.start(actor_with(lake.wide.token), LONG.format(lake.other), query_id=query_id)
    assert api.get("/api/query").json["items"] == []
    assert api.delete(f"/api/query/{query_id}").status_code == 404
    query.close()

    next_page = lake.wide.api.post("/v1/statement", data=LONG.format(lake.mine)).json["nextUri"]
    assert api.get(next_page).status_code == 404
    assert lake.wide.api.delete(next_page).status_code == 204


def test_expiry_stops_a_running_query_and_ends_the_tokens_rule_in_trino(lake):
    token = issue(lake.wide, scopes=lake.scopes)
    actor = actor_with(token.text)
    query = Query.start(actor, LONG.format(lake.mine))
    wait_for(lambda: query.advance().body["stats"]["state"] == "RUNNING")  # Past Trino's own check.

    expire(token)

    with pytest.raises(NotSignedInError):
        wait_for(lambda: not query.advance(), 30)
    trino_rules.wait_until_loaded(token.id, "expired")
    with pytest.raises(DeniedError):
        trino.run(f"SELECT * FROM gold.{lake.mine}", Context(trino_rules.user_of(actor)))
