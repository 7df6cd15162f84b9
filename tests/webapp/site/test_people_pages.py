"""Admins' pages of people, tokens' limits, and forms that have gone stale."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import random_code
from tests.support.site import Html, page_url, refusal


@pytest.fixture(scope="module")
def browser(site):
    return site.admin.browser()


def version_of(page, form):
    """The `record_version` that follows this form's name."""
    inputs = Html(page).all("input")
    place = next(n for n, each in enumerate(inputs) if each.get("value") == form)
    assert inputs[place + 1]["name"] == "record_version"
    return inputs[place + 1]["value"]


def test_a_page_opened_earlier_does_not_switch_a_user_back_on(site, browser):
    person = site.person("analyst")
    url = f"/admin/people/{person.id}"
    fields = {"email": person.email, "role": "analyst", "vendor": "", "active": "y"}

    def save(page):
        version = version_of(page, "EditPersonForm")
        return browser.submit(url, "EditPersonForm", record_version=version, **fields)

    opened = browser.get(url)
    site.admin.api.patch(f"/api/users/{person.id}", json={"active": False})

    refused = save(opened)
    assert (refused.status_code, person.api.get("/api/me").status_code) == (409, 401)
    [box] = [each for each in Html(refused).all("input") if each.get("name") == "active"]
    assert "checked" not in box
    assert (save(refused).status_code, person.api.get("/api/me").status_code) == (303, 200)


STALE = {
    "RenameForm": ("settings", {"new_name": "Mine"}, "patch", "", {"json": {"name": "Theirs"}}),
    "ReadingForm": ("settings", {}, "patch", "", {"json": {"reading": {"date_order": "dmy"}}}),
    "ContractForm": (
        "contract",
        {"text": "model: {fields: [{name: a}]}", "step": "apply"},
        "put",
        "/contract",
        {"data": "model: {fields: [{name: b, type: string}]}"},
    ),
}


@pytest.mark.parametrize("form", STALE)
def test_a_folders_forms_do_not_save_over_a_newer_change(site, browser, form):
    tab, fields, method, route, change = STALE[form]
    folder = site.folder()
    version = version_of(browser.get(page_url(folder, tab)), form)
    assert getattr(site.admin.api, method)(folder.url + route, **change).status_code < 300

    answer = browser.submit(page_url(folder, tab), form, record_version=version, **fields)

    assert (answer.status_code, "nothing was saved" in answer.text) == (409, True)


def test_a_page_opened_earlier_does_not_bring_a_removed_contract_back(site, browser):
    folder, text = site.folder(), "model: {fields: [{name: a, type: string}]}"
    url = page_url(folder, "contract")
    site.admin.api.put(f"{folder.url}/contract", data=text)
    version = version_of(browser.get(url), "ContractForm")
    assert site.admin.api.delete(f"{folder.url}/contract").status_code == 202

    answer = browser.submit(url, "ContractForm", record_version=version, text=text, step="apply")

    assert answer.status_code == 409


@pytest.mark.parametrize("other", [{}, {"serviceAccount": True}])
def test_an_admin_who_cannot_sign_in_does_not_let_the_last_one_go(site, other):
    api = site.admin.api
    api.post("/api/users", json={"email": f"{random_code()}@example.com", "role": "admin", **other})
    leaving = api.patch(f"/api/users/{site.admin.id}", json={"active": False})
    assert refusal(leaving) == (409, "last_admin")


def test_a_vendors_people_are_not_those_of_a_similar_code(site, browser):
    zeta = site.folder(name="Zeta").vendor
    europe = site.folder(f"{zeta}_eu", name="Zeta").vendor
    own, other = (site.person("vendor", vendor=code) for code in (zeta, europe))
    links = [each["href"] for each in Html(browser.get(f"/admin/vendors/{zeta}")).all("a")]
    [its_people] = [link for link in links if link.startswith("/admin/people?")]

    listed = Html(browser.get(its_people)).text

    assert (own.email in listed, other.email in listed) == (True, False)
    for url in ("/admin/people/new", "/folders/new"):
        assert f"Zeta ({europe})" in Html(browser.get(url)).text


def test_a_folder_is_granted_on_the_page(site, browser):
    analyst, folder = site.person("analyst"), site.folder(name="Shop")
    site.folder(folder.vendor, code="other")
    url = f"/admin/people/{analyst.id}"
    assert f"Shop ({folder.vendor}): Shop / Shop" in Html(browser.get(url)).text

    assert browser.submit(url, "GrantForm", scope=folder.path).status_code == 303

    assert [each["path"] for each in analyst.api.get("/api/folders").json["items"]] == [folder.path]


def test_a_service_account_gets_a_narrow_token_that_expires_by_default(site, browser):
    folder = site.folder()
    fields = {"email": f"{random_code()}@example.com", "role": "vendor", "vendor": folder.vendor}
    url = browser.submit("/admin/people/new?service_account=1", "PersonForm", **fields).location

    page = Html(browser.submit(url, "TokenForm", name="Nightly", scopes=f"upload:{folder.path}"))

    assert "Service account" in page.text
    assert "set the password" not in page.text
    [token] = site.admin.api.get(f"/api/users/{url.rpartition('/')[2]}/tokens").json["items"]
    lasts = datetime.fromisoformat(token["expiresAt"]) - datetime.now(UTC)
    assert timedelta(days=89) < lasts <= timedelta(days=90)
    assert token["scopes"] == [f"upload:{folder.path}"]
    beyond = browser.submit(url, "TokenForm", name="Wider", scopes=f"read:{site.folder().table}")
    assert beyond.status_code == 422
