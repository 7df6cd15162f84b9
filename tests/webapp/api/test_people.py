import pytest
from sqlalchemy import text

from lakedock.access import authenticate_token, readable_tables
from lakedock.registry.db import transaction
from tests.support.api import random_code
from tests.support.site import PASSWORD, refusal, token_client


def tables_of(person):
    listed = {item["table"] for item in person.api.get("/api/folders").json["items"]}
    with transaction() as session:
        assert readable_tables(session, authenticate_token(session, person.token)) == listed
    return listed


def test_a_vendor_wide_grant_covers_later_projects_and_no_similar_vendor(site):
    first, analyst = site.folder(), site.person("analyst")
    similar = site.folder(f"{first.vendor}_two")
    assert tables_of(analyst) == set()

    grant = site.grant(analyst, first.vendor)
    later = site.folder(first.vendor, "later")
    assert tables_of(analyst) == {first.table, later.table}
    assert analyst.api.get(similar.url).status_code == 404

    assert site.admin.api.delete(f"/api/grants/{grant['id']}").status_code == 204
    assert analyst.api.get(first.url).status_code == 404
    actions = [entry["action"] for entry in site.audit(q=analyst.email)]
    assert actions == ["grant:revoke", "grant:add", "token:issue", "user:create"]


def test_a_project_grant_opens_only_that_project(site):
    granted, analyst = site.folder(), site.person("analyst")
    site.folder(granted.vendor, "other")
    site.folder(project="main")

    site.grant(analyst, granted.vendor, "main")

    assert tables_of(analyst) == {granted.table}
    assert [each["code"] for each in analyst.api.get("/api/projects").json["items"]] == ["main"]
    assert len(analyst.api.get("/api/vendors").json["items"]) == 1


def test_a_grant_is_for_an_analyst_and_is_given_once(site):
    folder, analyst, api = site.folder(), site.person("analyst"), site.admin.api
    body = {"user": analyst.id, "vendor": folder.vendor}
    site.grant(analyst, folder.vendor)
    assert refusal(api.post("/api/grants", json=body)) == (409, "duplicate_grant")
    # An empty project must not pass for "the whole vendor".
    assert api.post("/api/grants", json=body | {"project": ""}).status_code == 404
    assert api.post("/api/grants", json=body | {"projet": "main"}).status_code == 422

    api.patch(f"/api/users/{analyst.id}", json={"role": "vendor", "vendor": site.folder().vendor})
    assert refusal(api.post("/api/grants", json=body)) == (422, "not_an_analyst")
    api.patch(f"/api/users/{analyst.id}", json={"role": "analyst"})
    assert tables_of(analyst) == set()


def test_a_revoked_token_and_a_user_who_is_switched_off_stop_at_once(site):
    person = site.person("analyst")
    url, browser = f"/api/users/{person.id}", person.browser()
    issued = person.api.post(f"{url}/tokens", json={"name": "laptop"}).json
    laptop = token_client(site.app, issued["token"])
    assert laptop.get("/api/me").json["email"] == person.email
    assert issued["token"] not in person.api.get(f"{url}/tokens").text

    person.api.delete(f"{url}/tokens/{issued['id']}")
    assert refusal(laptop.get("/api/me")) == (401, "not_signed_in")
    assert person.api.get("/api/me").status_code == 200

    site.admin.api.patch(url, json={"active": False})
    assert person.api.get("/api/me").status_code == 401
    assert browser.get("/").status_code == 302
    assert browser.sign_in(person.email, PASSWORD).status_code == 422


def test_nobody_revokes_anothers_token_through_their_own_address(site):
    owner, other = site.person("analyst"), site.person("analyst")
    [token] = owner.api.get(f"/api/users/{owner.id}/tokens").json["items"]
    assert other.api.delete(f"/api/users/{other.id}/tokens/{token['id']}").status_code == 404
    assert owner.api.get("/api/me").status_code == 200


def test_the_registry_holds_no_secret_in_clear(site):
    person = site.person("analyst")
    link = site.admin.api.post(f"/api/users/{person.id}/invitation").json["url"]
    person.browser().sign_in("my password in the wrong box", "x")
    tables = ("users", "tokens", "invitations", "browser_sessions", "password_attempts")
    with transaction() as session:
        rows = (f"SELECT t::text FROM {table} t" for table in (*tables, "audit_log"))
        dump = " ".join(session.scalars(text(" UNION ALL ".join(rows))))

    assert "$argon2id$" in dump
    for secret in (PASSWORD, person.token, link.rpartition("/")[2], "wrong box"):
        assert secret not in dump


BAD_USERS = {
    "address": ({"email": "no at sign"}, "invalid_email"),
    "line break in the address": ({"email": "a@b\nc"}, "invalid_email"),
    "short password": ({"password": "short"}, "invalid_password"),
    "vendor without a vendor": ({"role": "vendor"}, "invalid_vendor"),
    "analyst with a vendor": ({"vendor": "acme"}, "invalid_vendor"),
    "empty group": ({"groups": [" "]}, "invalid_groups"),
    "role": ({"role": "root"}, "invalid"),
}


@pytest.mark.parametrize(("fields", "code"), BAD_USERS.values(), ids=list(BAD_USERS))
def test_a_faulty_user_is_refused(site, fields, code):
    body = {"email": f"{random_code()}@example.com", "role": "analyst"} | fields
    assert refusal(site.admin.api.post("/api/users", json=body)) == (422, code)


def test_an_address_is_one_user_in_any_letter_case(site):
    taken, other = site.person("analyst").email.upper(), site.person("analyst")
    added = site.admin.api.post("/api/users", json={"email": taken, "role": "admin"})
    changed = site.admin.api.patch(f"/api/users/{other.id}", json={"email": taken})
    assert refusal(added) == refusal(changed) == (409, "duplicate_email")


def test_a_change_keeps_the_fields_that_it_leaves_out(site):
    vendor = site.folder().vendor
    person = site.person("vendor", vendor=vendor, groups=["pii"])
    changed = site.admin.api.patch(f"/api/users/{person.id}", json={"password": "another phrase"})
    assert (changed.json["vendor"], changed.json["groups"]) == (vendor, ["pii"])


@pytest.mark.parametrize("change", [{"active": False}, {"role": "analyst"}])
def test_the_last_admin_stays(site, change):
    response = site.admin.api.patch(f"/api/users/{site.admin.id}", json=change)
    assert refusal(response) == (409, "last_admin")
