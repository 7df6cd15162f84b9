"""Who sees a shared view, and what its pages say. No test here needs Trino."""

from types import SimpleNamespace

import pytest
from sqlalchemy import update

from lakedock.access import authenticate_token, readable_tables
from lakedock.registry.db import transaction
from lakedock.sql import trino_rules
from registry_schema import View
from tests.support.api import random_code
from tests.support.built_views import built_view
from tests.support.site import Html, refusal


@pytest.fixture
def team(site):
    folder, group = site.folder(), random_code("Group")
    owner, reader = site.person("analyst"), site.person("analyst", groups=[group.upper()])
    site.grant(owner, folder.vendor)
    view = built_view(owner.id, folder.table)
    return SimpleNamespace(folder=folder, owner=owner, reader=reader, view=view, group=group)


def url(view, rest=""):
    return f"/api/views/{view.name}{rest}"


def share(by, view, **reader):
    response = by.api.post(url(view, "/shares"), json=reader)
    assert response.status_code == 201, response.text
    return response.json


def change(view, **values):
    with transaction() as session:
        session.execute(update(View).filter_by(id=view.id).values(values))


def can_read(person, view):
    """The text check, Trino's rules and the API must agree."""
    with transaction() as session:
        by_text = view.table in readable_tables(session, authenticate_token(session, person.token))
        rules = trino_rules.generate(session)["tables"]
    theirs = [rule for rule in rules if rule.get("user", "").replace("\\", "") == person.email]
    assert any(view.table in rule["table"].split("|") for rule in theirs) == by_text
    shown = person.api.get(url(view))
    assert (shown.status_code == 200 and shown.json["status"] != "blocked") == by_text
    return by_text


def test_a_reader_needs_the_share_and_a_grant(site, team):
    added = share(team.owner, team.view, user=team.reader.email.upper())
    assert (added["user"], added["readers"], added["lackingGrants"]) == (team.reader.id, 0, 1)
    site.grant(team.reader, site.folder(vendor=f"{team.folder.vendor}_two").vendor)
    site.grant(team.reader, team.folder.vendor, site.folder(team.folder.vendor, "mai").project)
    assert not can_read(team.reader, team.view)

    site.grant(team.reader, team.folder.vendor, team.folder.project)
    assert can_read(team.reader, team.view)
    assert [each["name"] for each in team.reader.api.get("/api/views").json["items"]] == [
        team.view.name
    ]
    assert team.owner.api.delete(url(team.view, f"/shares/{added['id']}")).status_code == 204
    assert not can_read(team.reader, team.view)
    actions = [entry["action"] for entry in site.audit(actor=team.owner.email)]
    assert actions[:2] == ["view:unshare", "view:share"]


def test_a_group_share_follows_its_analysts(site, team):
    vendor = site.person("vendor", vendor=team.folder.vendor, groups=[team.group])
    site.grant(team.reader, team.folder.vendor)
    assert share(team.owner, team.view, group=team.group)["readers"] == 1
    assert can_read(team.reader, team.view)
    assert not can_read(vendor, team.view)
    site.admin.api.patch(f"/api/users/{team.reader.id}", json={"groups": []})
    assert not can_read(team.reader, team.view)


def test_an_admins_share_opens_only_the_folders_that_the_view_read_then(site, team):
    share(team.owner, team.view, user=team.reader.id)
    assert share(site.admin, team.view, user=team.reader.id)["folders"] == [team.folder.table]
    assert can_read(team.reader, team.view)

    other = site.folder(team.folder.vendor, code="other")
    change(team.view, holds=[team.folder.table, other.table])
    assert not can_read(team.reader, team.view)
    share(site.admin, team.view, user=team.reader.id)
    assert can_read(team.reader, team.view)


def test_an_admins_share_outlasts_an_admins_edit_but_not_an_analysts(site, team):
    added = site.folder(team.folder.vendor, code="added")
    on_top = built_view(site.admin.id, team.view.table)
    unbuilt = built_view(team.owner.id, built_at=None, runs=[])  # So that no edit needs Trino.
    for view in (team.view, on_top):
        share(site.admin, view, user=team.reader.id)
    sql = f"SELECT 1 AS a FROM {unbuilt.table}, {team.folder.table}, {added.table}"
    assert site.admin.api.patch(url(team.view), json={"sql": sql}).json["endsAdminShares"] == 0
    assert can_read(team.reader, team.view)

    page, sql = f"/views/{team.view.name}/edit", f"{sql} LIMIT 1"
    warning = team.owner.browser().submit(page, "ViewForm", sql=sql, repeats="keep")
    assert "those readers need grants" in warning.text
    assert team.owner.api.patch(url(team.view), json={"sql": sql}).json["endsAdminShares"] == 2
    assert not any(can_read(team.reader, view) for view in (team.view, on_top))


def test_a_readers_own_view_lasts_as_long_as_the_share_and_passes_nothing_on(site, team):
    private = built_view(team.owner.id, team.folder.table)
    shared = built_view(team.owner.id, private.table)
    added = share(site.admin, shared, user=team.reader.id)
    on_top, third = built_view(team.reader.id, shared.table), site.person("analyst")
    share(team.reader, on_top, user=third.id)
    assert [can_read(team.reader, each) for each in (private, shared, on_top)] == [
        False,
        True,
        True,
    ]
    assert not can_read(third, on_top)
    body = {"name": random_code(), "sql": f"SELECT * FROM {private.table}"}
    assert refusal(team.reader.api.post("/api/views", json=body)) == (403, "sql_refused")

    refused = team.owner.api.delete(url(shared))
    assert f"read by a view of {team.reader.email}" in refused.json["error"]["message"]
    assert team.reader.email in team.owner.browser().get(f"/views/{shared.name}/delete").text
    team.owner.api.delete(url(shared, f"/shares/{added['id']}"))
    assert not can_read(team.reader, on_top)
    assert team.owner.api.delete(url(shared)).status_code == 204

    change(on_top, sources=[], version=2)  # An edit must not reopen the rows that it holds.
    assert refusal(team.reader.api.get(url(on_top, "/rows"))) == (503, "view_blocked")


def test_a_reader_cannot_change_the_view(site, team):
    added, api = share(site.admin, team.view, user=team.reader.id), team.reader.api
    answers = [
        api.patch(url(team.view), json={"autoRefresh": True}),
        api.delete(url(team.view)),
        api.post(url(team.view, "/rebuild")),
        api.get(url(team.view, "/shares")),
        api.post(url(team.view, "/shares"), json={"group": "all"}),
        api.delete(url(team.view, f"/shares/{added['id']}")),
        *(team.reader.browser().get(f"/views/{team.view.name}/{t}") for t in ("edit", "sharing")),
    ]
    assert {answer.status_code for answer in answers} == {403}


def test_a_bad_share_is_refused(site, team):
    def post(**body):
        return refusal(team.owner.api.post(url(team.view, "/shares"), json=body))

    vendor = site.person("vendor", vendor=team.folder.vendor)
    share(team.owner, team.view, group=team.group)
    assert post(group=team.group.lower()) == (409, "duplicate_share")
    assert post() == post(user=team.reader.id, group="a") == (422, "invalid_share")
    assert post(user=team.owner.id) == (422, "invalid_share")
    assert post(user="nobody@example.com") == post(user=vendor.id) == (422, "invalid_user")
    assert post(group=" ") == (422, "invalid_groups")


def test_a_new_owner_reopens_the_view_of_someone_who_has_left(site, team):
    heir = {"owner": team.reader.email}
    assert team.owner.api.patch(url(team.view), json=heir).status_code == 403
    site.admin.api.patch(f"/api/users/{team.owner.id}", json={"active": False})
    for tab in ("", "/rows", "/connect", "/sharing", "/edit"):
        assert (
            "This view is blocked" in site.admin.browser().get(f"/views/{team.view.name}{tab}").text
        )
    query = site.admin.api.post("/api/query", json={"sql": f"TABLE gold.{team.view.table}"})
    assert "owner is switched off" in query.json["error"]["message"]

    assert refusal(site.admin.api.patch(url(team.view), json=heir)) == (422, "invalid_owner")
    site.grant(team.reader, team.folder.vendor)
    given = site.admin.api.patch(url(team.view), json=heir).json
    assert (given["owner"], given["status"]) == (team.reader.email, "queued")
    assert can_read(team.reader, team.view)


def test_a_change_of_owner_names_the_views_that_it_would_block(site, team):
    on_top = built_view(team.owner.id, team.view.table)
    site.grant(team.reader, team.folder.vendor)
    tried = site.admin.api.patch(url(team.view), json={"owner": team.reader.id, "dryRun": True})
    assert (tried.json["owner"], tried.json["breaks"]) == (team.owner.email, [on_top.name])

    browser, page = site.admin.browser(), f"/views/{team.view.name}/sharing"
    warning = Html(browser.submit(page, "OwnerForm", owner=team.reader.email))
    assert f"This would break {on_top.name}" in warning.text
    assert can_read(team.owner, on_top)
    browser.submit(page, "OwnerForm", owner=team.reader.email, warned=warning.value_of("warned"))
    assert not can_read(team.owner, on_top)


def test_views_downstream_show_a_failure_and_dropped_repeats(team):
    first = built_view(team.owner.id, team.folder.table, run={"repeats_dropped": 118})
    last = built_view(team.owner.id, built_view(team.owner.id, first.table).table)
    assert team.owner.api.get(url(last)).json["stale"] is False
    change(first, error="The query failed.")
    shown = team.owner.api.get(url(last)).json
    assert (shown["status"], shown["stale"], shown["staleBecause"]) == ("ready", True, [first.name])
    rows = team.owner.api.get(url(last, "/rows"))
    assert (rows.json["stale"], rows.headers["Lakedock-Stale"]) == (True, "true")

    browser = team.owner.browser()
    for tab in ("", "/rows"):
        text = Html(browser.get(f"/views/{last.name}{tab}")).text
        assert f"This view is stale. It reads {first.name}" in text
        assert f"118 repeated rows dropped by {first.name}" in text
    assert "118 repeated rows dropped." in Html(browser.get(f"/views/{first.name}")).text
    assert "Stale" in browser.get("/views").text
    change(
        first, runs=[first.runs[0] | {"repeats_dropped": 0}]
    )  # The last has not been built since.
    assert "118 repeated rows dropped by" in browser.get(f"/views/{last.name}").text


def test_an_unbuilt_view_says_so(team):
    view = built_view(team.owner.id, team.folder.table, built_at=None, runs=[])
    for tab in ("", "/rows", "/connect"):
        assert "no tables yet" in team.owner.browser().get(f"/views/{view.name}{tab}").text
    query = team.owner.api.post("/api/query", json={"sql": f"TABLE gold.{view.table}"})
    assert "no tables yet" in query.json["error"]["message"]
