"""Folder grants, tokens' scopes and expiry, and service accounts."""

from datetime import UTC, datetime, timedelta

import pytest

from lakedock.registry.db import transaction
from registry_schema import View
from tests.support.api import random_code
from tests.support.site import PASSWORD, Browser, refusal, upload_of
from tests.support.tokens import expire, issue


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def tables_of(api):
    return {item["table"] for item in api.get("/api/folders").json["items"]}


def grant_folder(site, person, folder, /, **changes):
    body = {"user": person.id, "vendor": folder.vendor, "project": "main", "folder": folder.code}
    return site.admin.api.post("/api/grants", json=body | changes)


@pytest.fixture
def folders(site):
    """Two folders of one project. The code of the second begins with that of the first."""
    first = site.folder()
    return first, site.folder(first.vendor, code="data_two")


def test_a_folder_grant_opens_only_that_folder(site, folders):
    (granted, other), analyst = folders, site.person("analyst")
    site.folder(granted.vendor, "other")
    hidden = site.upload(other)

    assert grant_folder(site, analyst, granted).json["folder"] == "data"

    assert tables_of(analyst.api) == {granted.table}
    assert [each["code"] for each in analyst.api.get("/api/projects").json["items"]] == ["main"]
    assert analyst.api.get(f"/api/files/{hidden['id']}").status_code == 404
    assert refusal(grant_folder(site, analyst, granted)) == (409, "duplicate_grant")


@pytest.mark.parametrize(
    ("changes", "status"),
    [({"project": None}, 422), ({"folder": ""}, 404), ({"folder": "no"}, 404)],
)
def test_a_faulty_folder_grant_does_not_become_a_wider_one(site, folders, changes, status):
    analyst = site.person("analyst")
    assert grant_folder(site, analyst, folders[0], **changes).status_code == status
    assert tables_of(analyst.api) == set()


@pytest.mark.parametrize("role", ["vendor", "admin"])
def test_an_upload_scope_sends_and_follows_files_and_reads_no_cell(site, folders, role):
    mine, other = folders
    person = site.person(role, vendor=mine.vendor if role == "vendor" else None)
    api = issue(person, scopes=[f"upload:{mine.path}"]).api

    sent = api.post(f"{mine.url}/files", data=upload_of("a.csv", b"a\n1\n"))

    file = f"/api/files/{sent.json['id']}"
    for url in (mine.url, f"{mine.url}/files", file, f"{file}/events"):
        assert api.get(url).status_code == 200
    for url in (f"{mine.url}/rows", f"{file}/original", f"{file}/as-read", "/api/users"):
        assert api.get(url).status_code == 403
    assert api.post(f"{other.url}/files", data=upload_of("a.csv", b"a\n1\n")).status_code == 404
    assert api.post(f"/api/users/{person.id}/tokens", json={"name": "wider"}).status_code == 403


def test_each_scope_holds_only_for_its_own_folder(site, folders):
    sent, read = folders
    api = issue(site.admin, scopes=[f"upload:{sent.path}", f"read:{read.table}"]).api

    assert tables_of(api) == {sent.table, read.table}
    assert api.post(f"{read.url}/files", data=upload_of("a.csv", b"a\n1\n")).status_code == 403
    assert api.get(f"{sent.url}/rows").status_code == 403


def test_a_scope_ends_with_its_users_access(site, folders):
    analyst, folder = site.person("analyst"), folders[0]
    grant = site.grant(analyst, folder.vendor)
    api = issue(analyst, scopes=[f"read:{folder.table}"]).api
    assert tables_of(api) == {folder.table}

    site.admin.api.delete(f"/api/grants/{grant['id']}")

    assert tables_of(api) == set()


def test_a_scope_ends_with_its_view_whose_name_can_be_used_again(site, folders):
    name, kept = random_code(), f"read:{folders[0].table}"
    with transaction() as session:
        view = View(
            name=name, owner_id=site.admin.id, sql="SELECT 1", sources=[], auto_refresh=False
        )
        session.add(view)
    only, both = (issue(site.admin, scopes=[f"read:view__{name}", *more]) for more in ([], [kept]))

    assert site.admin.api.delete(f"/api/views/{name}").status_code == 204

    tokens = site.admin.api.get(f"/api/users/{site.admin.id}/tokens").json["items"]
    assert [each["scopes"] for each in tokens if each["id"] == both.id] == [[kept]]
    assert only.api.get("/api/me").status_code == 401


BAD_TOKENS = {
    "no scopes": ({"scopes": []}, "invalid_scope"),
    "unknown kind": ({"scopes": ["write:{table}"]}, "invalid_scope"),
    "a layer": ({"scopes": ["read:gold.{table}"]}, "invalid_scope"),
    "a pattern": ({"scopes": ["read:.*"]}, "invalid_scope"),
    "not granted": ({"scopes": ["read:{table}_two"]}, "invalid_scope"),
    "beyond the role": ({"scopes": ["upload:{path}"]}, "invalid_scope"),
    "in the past": ({"expiresAt": "2020-01-01T00:00:00Z"}, "invalid_expiry"),
    "past the calendar": ({"expiresAt": "9999-12-31T23:00:00-12:00"}, "invalid_expiry"),
    "no time zone": ({"expiresAt": "2999-01-01T00:00:00"}, "invalid"),
}


def test_a_faulty_token_is_refused(site, folders):
    analyst, folder = site.person("analyst"), folders[0]
    grant_folder(site, analyst, folder)
    for name, (body, code) in BAD_TOKENS.items():
        if "scopes" in body:
            body = {
                "scopes": [s.format(table=folder.table, path=folder.path) for s in body["scopes"]]
            }
        answer = analyst.api.post(f"/api/users/{analyst.id}/tokens", json={"name": name, **body})
        assert refusal(answer) == (422, code), name


def test_a_token_shows_its_last_use_and_stops_when_it_expires(site):
    person = site.person("analyst")
    token = issue(person, expiresAt=in_days(1))

    def listed():
        return person.api.get(f"/api/users/{person.id}/tokens").json["items"][-1]

    assert listed()["lastUsedAt"] is None
    assert token.api.get("/api/me").status_code == 200
    used = datetime.fromisoformat(listed()["lastUsedAt"])
    assert abs(datetime.now(UTC) - used) < timedelta(minutes=1)

    expire(token)
    answer = token.api.get("/api/me")
    assert (answer.status_code, "expired on" in answer.text) == (401, True)
    assert listed()["id"] == token.id


def test_a_token_cannot_make_one_that_outlives_it(site):
    person = site.person("analyst")
    token, url = issue(person, expiresAt=in_days(1)), f"/api/users/{person.id}/tokens"

    assert token.api.post(url, json={"name": "a", "expiresAt": in_days(2)}).status_code == 403
    assert token.api.post(url, json={"name": "b"}).json["expiresAt"] == token.expires_at


def test_a_service_account_has_tokens_and_no_way_to_sign_in(site):
    api, email = site.admin.api, f"{random_code()}@example.com"
    body = {"email": email, "role": "analyst", "serviceAccount": True}
    no_password = (409, "no_password")
    assert refusal(api.post("/api/users", json=body | {"password": PASSWORD})) == no_password

    url = f"/api/users/{api.post('/api/users', json=body).json['id']}"

    assert refusal(api.patch(url, json={"password": PASSWORD})) == no_password
    assert refusal(api.post(f"{url}/invitation")) == no_password
    assert Browser(site.app).sign_in(email, PASSWORD).status_code == 422
    token = api.post(f"{url}/tokens", json={"name": "nightly"}).json["token"]
    me = site.app.test_client().get("/api/me", headers={"Authorization": f"Bearer {token}"})
    assert me.json["serviceAccount"] is True
