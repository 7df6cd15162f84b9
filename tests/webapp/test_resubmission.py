"""Each form is sent twice, as a double click or a reload sends it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from lakedock.registry.db import transaction
from registry_schema import FormSubmission
from tests.support.api import random_code
from tests.support.site import PASSWORD, Browser, Html, token_client

NEW = {"password": "a new phrase", "again": "a new phrase"}


def filled(browser, page, form=None, /, **fields):
    """What a form of a newly loaded page would send."""
    inputs = {each.get("name"): each.get("value") for each in Html(browser.get(page)).all("input")}
    return {name: inputs[name] for name in ("csrf_token", "form_id")} | {"form": form} | fields


def twin(site, browser):
    """The browser with the cookie that it has now, as if it dropped the next answer."""
    copy, name = Browser(site.app), site.app.config["SESSION_COOKIE_NAME"]
    copy.client.set_cookie(name, browser.client.get_cookie(name).value)
    return copy


def token_count(browser):
    return browser.get("/account").text.count("/revoke")


def test_clicks_at_the_same_time_make_one_folder_and_each_is_told_so(site):
    vendor, browser = site.folder().vendor, site.admin.browser()
    fields = {"project": f"{vendor}/main", "name": "Orders", "code": "orders"}
    data = filled(browser, "/folders/new", "FolderForm", **fields)

    def click(each):
        return each.client.post("/folders/new", data=data, follow_redirects=True)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(click, [twin(site, browser) for _ in range(4)]))

    assert [each.text.count("The folder is ready for files.") for each in answers] == [1] * 4
    anew = filled(browser, "/folders/new", "FolderForm", **fields)
    assert browser.client.post("/folders/new", data=anew).status_code == 409


@pytest.mark.parametrize("move", ["reprocess", "archive"])
def test_a_files_button_is_confirmed_once(site, move):
    url = f"/files/{site.upload(site.folder(), status='processed')['id']}"
    browser = site.admin.browser()
    data = filled(browser, url)
    answers = [browser.client.post(f"{url}/{move}", data=data) for _ in range(2)]
    assert [(each.status_code, each.location) for each in answers] == [(303, url)] * 2
    assert browser.get(url).text.count("data-confirmation") == 1


@pytest.mark.parametrize("kept_cookie", [True, False])
@pytest.mark.parametrize("form", ["SignInForm", "NewPasswordForm", "ChangePasswordForm"])
def test_a_form_that_replaces_the_cookie_leaves_its_sender_signed_in(site, form, kept_cookie):
    person = site.person("analyst")
    browser = person.browser() if form == "ChangePasswordForm" else Browser(site.app)
    link = site.admin.api.post(f"/api/users/{person.id}/invitation").json["url"]
    url, fields = {
        "SignInForm": ("/sign-in", {"email": person.email, "password": PASSWORD}),
        "NewPasswordForm": (link, NEW),
        "ChangePasswordForm": ("/account", NEW | {"current": PASSWORD}),
    }[form]
    data = filled(browser, url, form, **fields)
    second = browser if kept_cookie else twin(site, browser)

    answers = [each.client.post(url, data=data) for each in (browser, second)]

    assert [each.status_code for each in answers] == [303, 303]
    assert second.get("/api/me").json["email"] == person.email
    stranger = Browser(site.app)
    stranger.get("/sign-in")
    assert stranger.client.post(url, data=data).status_code in (302, 403)
    assert stranger.get("/api/me").status_code == 401


def test_a_reload_shows_the_same_token_which_is_not_stored_in_clear(site):
    browser = site.person("analyst").browser()
    data, before = filled(browser, "/account", "TokenForm", name="Notebook"), token_count(browser)

    [token] = {Html(browser.client.post("/account", data=data)).value_of("secret") for _ in "12"}

    assert token_client(site.app, token).get("/api/me").status_code == 200
    assert token_count(browser) == before + 1
    with transaction() as session:
        stored = str(session.execute(select(*FormSubmission.__table__.columns)).all())
    assert token not in stored
    assert data["form_id"] not in stored

    copy = twin(site, browser)
    browser.submit("/sign-out")
    assert copy.client.post("/account", data=data).status_code == 302


def test_a_late_reload_shows_no_secret_and_makes_none(site, monkeypatch):
    browser = site.person("analyst").browser()
    data = filled(browser, "/account", "TokenForm", name="Notebook")
    token = Html(browser.client.post("/account", data=data)).value_of("secret")
    before = token_count(browser)
    monkeypatch.setattr("webapp.resubmission._SECRET_SECONDS", 0)

    page = browser.client.post("/account", data=data, follow_redirects=True).text

    assert ("already done" in page, token in page, token_count(browser)) == (True, False, before)


def test_a_reload_shows_the_same_invitation_which_still_works(site):
    browser, url = site.admin.browser(), "/admin/people/new"
    fields = {"email": f"{random_code()}@example.com", "role": "analyst", "vendor": ""}
    data = filled(browser, url, "PersonForm", **fields)
    [link] = {Html(browser.client.post(url, data=data)).value_of("secret") for _ in "12"}
    assert Browser(site.app).get(link).status_code == 200


def test_other_entries_in_the_same_form_are_no_repeat(site):
    browser = site.person("analyst").browser()
    data, before = filled(browser, "/account", "TokenForm"), token_count(browser)
    answers = [browser.client.post("/account", data=data | {"name": n}) for n in ("", "a", "b")]
    assert [each.status_code for each in answers] == [422, 200, 200]
    assert token_count(browser) == before + 2


def test_old_answers_are_removed(site):
    browser = site.person("analyst").browser()
    for name in ("old", "new"):
        with transaction() as session:
            session.execute(update(FormSubmission).values(expires_at=func.now()))
        browser.client.post("/account", data=filled(browser, "/account", "TokenForm", name=name))
    with transaction() as session:
        assert session.scalar(select(func.count()).select_from(FormSubmission)) == 1
