"""SQL on masked columns gives what it gives on their unmasked twins, or is refused."""

import re
import secrets
from datetime import date
from types import SimpleNamespace
from urllib.parse import quote_plus, unquote_plus, urlsplit

import pytest
import trino
from sqlalchemy import select, update

from lakedock.registry.db import transaction
from lakedock.sql import trino as engine
from lakedock.storage.catalog import find_table
from registry_schema import View
from tests.support.api import checked, random_code
from tests.support.dispatching import jobs_in_process
from tests.support.markers import find_marker
from tests.support.personal import set_contract
from tests.support.personal_queries import CONTRACT, EQUAL, REFUSED, ROWS, VIEWS
from tests.support.sql_world import all_pages, grant, post_statement, rows_of
from tests.support.views import SavedView


@pytest.fixture(scope="module")
@jobs_in_process()
def lake(admin):
    masked = admin.make_folder(code="masked")
    twin = admin.make_folder(masked.vendor, code="twin")
    member, outsider = (admin.make_user("analyst", groups=[each]) for each in ("SUPPORT", "sales"))
    for user in (member, outsider):
        grant(admin, user, masked.vendor)
    for folder, contract in ((masked, CONTRACT), (twin, re.sub(", pii: .*]", "", CONTRACT))):
        set_contract(admin, folder, contract)
        admin.upload(folder, "people.csv", ROWS, wait=False)
    names, views = [], []
    for folder in (masked, twin):
        admin.wait_idle(folder)
        names.append({"t": folder.table})
        # The second is saved before the first has a build to say which columns are masked.
        for key, sql in zip(("v", "vv"), VIEWS, strict=True):
            views.append(SavedView(member, sql.format(**names[-1])))
            names[-1][key] = views[-1].table
    for view in views:
        view.settle()
    return SimpleNamespace(
        folder=masked, member=member, outsider=outsider, masked=names[0], twin=names[1], views=views
    )


def post(user, sql, names):
    return user.post("/api/query", json={"sql": sql.format(**names), "schema": "gold"})


def rows(user, sql, names):
    return sorted(checked(post(user, sql, names), 200)["rows"], key=repr)


def refusal(response):
    error = checked(response, 403)["error"]
    assert error["code"] == "sql_refused"
    return error["message"]


@pytest.mark.parametrize("sql", EQUAL.values(), ids=list(EQUAL))
def test_a_member_gets_the_twins_rows(lake, sql):
    expected = rows(lake.member, sql, lake.twin)
    assert expected
    assert rows(lake.member, sql, lake.masked) == expected


@pytest.mark.parametrize(
    ("said", "sql"),
    [
        pytest.param(said, sql, id=f"{said}: {name}")
        for said, queries in REFUSED.items()
        for name, sql in queries.items()
    ],
)
def test_what_would_be_wrong_is_refused(lake, said, sql):
    assert said in refusal(post(lake.member, sql, lake.masked))


@pytest.mark.parametrize(
    "sql",
    [
        *(EQUAL[name] for name in ("=", "NOT IN", "NULLIF", "CASE", "parameters", "an array")),
        "EXPLAIN SELECT id FROM {t} WHERE tax_id = 'T1'",
        "SELECT id FROM {t} WHERE contact = 'ann@x.org' AND email <> 'b'",
    ],
)
def test_nobody_else_can_test_a_guess(lake, admin, sql):
    for user in (lake.outsider, admin):
        assert "only members" in refusal(post(user, sql, lake.masked))


def test_anyone_can_match_a_mask_that_they_were_shown(lake):
    first = "SELECT email, tax_id, name, login, contact FROM {t} WHERE id = 1"
    [[email, tax_id, name, login, _]] = rows(lake.outsider, first, lake.masked)
    same = f"SELECT id FROM {{t}} WHERE (email, tax_id) = ('{email}', '{tax_id}') "
    same += f"AND name = '{name}' AND login IN ('{login}')"
    assert rows(lake.outsider, same, lake.masked) == [[1], [6]]
    other = f"SELECT id FROM {{t}} WHERE contact = '{email}'"
    assert "can never equal" in refusal(post(lake.outsider, other, lake.masked))
    grouped = "SELECT name, split_part(login, '@', 2), count(*) FROM {t} GROUP BY 1, 2"
    assert [name, "a.no", 3] in rows(lake.outsider, grouped, lake.masked)


@pytest.mark.parametrize("legacy", [False, True])
def test_a_clients_parameters_are_compared(lake, legacy):
    address = urlsplit(str(lake.member.base_url))
    with trino.dbapi.connect(
        host=address.hostname,
        port=address.port,
        user=lake.member.user["email"],
        auth=trino.auth.JWTAuthentication(lake.member.token),
        allow_insecure_auth=True,
        legacy_prepared_statements=legacy,
        timezone="Europe/Oslo",
    ) as connection:
        sql = (
            f"SELECT id FROM gold.{lake.folder.table} WHERE tax_id = 'T2' AND email <> ? "
            "AND pay = ? AND dob = ? AND contains(?, boss) AND seen = TIMESTAMP '2024-01-05 11:00'"
        )
        values = ["o'neil@x.org", 50, date(1985, 2, 1), ["ann@x.org"]]
        assert connection.cursor().execute(sql, values).fetchall() == [[2]]


def test_no_plan_or_error_shows_the_hash_of_a_value(lake):
    [[hashed]] = rows(lake.member, "SELECT tax_id FROM {t} WHERE id = 1", lake.masked)
    plan = post(lake.member, "EXPLAIN SELECT id FROM {t} WHERE tax_id = 'T1'", lake.masked)
    error = post(lake.member, "SELECT tax_id = 'T1' FROM {t} GROUP BY id", lake.masked)
    assert (plan.status_code, error.status_code) == (200, 422)
    assert hashed not in plan.text + error.text


def test_the_rows_route_filters_and_pages(lake):
    def get(user, **params):
        return user.get(f"{lake.folder.url}/rows", params=params)

    page = checked(get(lake.member, filter="email:eq:ann@x.org", limit=1), 200)
    later = checked(get(lake.member, filter="email:eq:ann@x.org", cursor=page["next"]), 200)
    assert [row[0] for row in page["rows"] + later["rows"]] == [1, 6]
    typed = checked(get(lake.member, filter=["dob:ne:1990-01-31", "email:filled"]), 200)
    assert [row[0] for row in typed["rows"]] == [2, 5]
    assert len(checked(get(lake.member, filter="pay:eq:1,200"), 200)["rows"]) == 1
    assert (
        "exact time"
        in checked(get(lake.member, filter="seen:eq:2024-01-05"), 422)["error"]["message"]
    )
    assert get(lake.outsider, filter="email:eq:ann@x.org").status_code == 403
    assert get(lake.member, filter="email:contains:ann").status_code == 403


def test_time_travel_compares_too(lake, admin):
    reader = admin.make_user("admin", groups=["support"])
    version = find_table("gold", lake.folder.table).current_snapshot().snapshot_id
    for travel in (f"VERSION AS OF {version}", "TIMESTAMP AS OF now() - INTERVAL '0.1' SECOND"):
        sql = f"SELECT id FROM {{t}} FOR {travel} WHERE email = 'bob@x.org'"
        assert rows(reader, sql, lake.masked) == [[2]]
    checked(admin.patch(f"/api/users/{reader.user['id']}", json={"active": False}), 200)


def test_a_view_keeps_its_values_sealed_and_only_a_member_can_use_them(lake, admin):
    first, second = (view.get()["sql"] for view in lake.views[:2])
    assert "åsa" not in first
    assert "'T1'" not in second
    assert len(rows(lake.member, first, {})) == 4
    assert "only members" in refusal(post(lake.outsider, first, {}))
    on_twin = first.replace(lake.masked["t"], lake.twin["t"])
    assert "write the value again" in refusal(post(lake.member, on_twin, {}))
    guess = {"sql": VIEWS[0].format(**lake.masked)}
    assert "only members" in refusal(admin.patch(lake.views[0].url, json=guess))


def test_a_shared_view_opens_and_compares_by_its_readers_groups(lake, admin):
    colleague = admin.make_user("analyst", groups=["support"])
    for reader in (colleague, lake.outsider):
        checked(admin.post(f"{lake.views[0].url}/shares", json={"user": reader.user["id"]}), 201)
    address = "SELECT address FROM {v} WHERE id = 1"
    assert rows(colleague, f"{address} AND tax_id = 'T1'", lake.masked) == [["ann@x.org"]]
    assert rows(lake.outsider, address, lake.masked)[0][0].startswith("enc:")
    assert "only members" in refusal(post(lake.outsider, EQUAL["view"], lake.masked))


@jobs_in_process()
def test_a_view_of_the_first_release_is_followed_by_its_sql_and_sealed_when_it_builds(lake):
    view = lake.views[0]
    with transaction() as session:
        runs = session.scalar(select(View.runs).filter_by(name=view.name))
        old = [{key: run[key] for key in run.keys() - {"masks"}} for run in runs]
        sql = VIEWS[0].format(**lake.masked)
        session.execute(update(View).filter_by(name=view.name).values(runs=old, sql=sql))
    assert rows(lake.member, EQUAL["view"], lake.masked) == rows(
        lake.member, EQUAL["view"], lake.twin
    )
    assert "åsa" not in view.rebuild().settle().get()["sql"]
    lake.views[1].settle()


@jobs_in_process()
def test_a_compared_value_is_kept_nowhere(lake, admin, stack):
    value, member = f"m{secrets.token_hex(8)}", lake.member
    sql = f"SELECT id FROM {lake.folder.table} WHERE email = '{value}'"
    added = post_statement(member, f"PREPARE q FROM {sql} OR tax_id = ?").headers
    assert unquote_plus(added["X-Trino-Added-Prepare"]) == f"q={sql} OR tax_id = ?"
    prepared = {"Prepared_Statement": f"q={quote_plus(f'{sql} OR tax_id = ?')}"}
    assert rows_of(member, f"EXECUTE q USING '{value}'", **prepared) == []
    for statement in ("DESCRIBE OUTPUT q", "DEALLOCATE PREPARE q", f"EXPLAIN {sql}"):
        assert "error" not in all_pages(member, statement, **prepared)[-1]
    member.get(f"{lake.folder.url}/rows", params={"filter": f"email:eq:{value}"})
    refusal(post(lake.outsider, sql, {}))
    SavedView(member, sql).settle()
    body = {"name": random_code(), "sql": f"{sql} AND email LIKE '{value}%'"}
    refusal(member.post("/api/views", json=body))

    assert value not in str(engine.queries_of(member.user["email"]))
    assert find_marker(stack, value) == []
    wanted = {"actor": member.user["email"], "action": "pii:compare"}
    latest = checked(admin.get("/api/audit", params=wanted), 200)["items"][0]
    assert latest["detail"] == {"fields": [f"{lake.folder.table}.email"]}
