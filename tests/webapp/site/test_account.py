from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, update

from lakedock.access import find_user, reload_actor, sign_in
from lakedock.access.sign_in import TRIES_FROM_ANYWHERE, TRIES_FROM_ONE_ADDRESS
from lakedock.errors import NotSignedInError
from lakedock.registry.db import transaction
from registry_schema import BrowserSession, Invitation, PasswordAttempt
from tests.support.pipeline import settings_with
from tests.support.site import PASSWORD, Browser, Html, token_client
from webapp import create_app

NEW = {"password": "a new phrase", "again": "a new phrase"}


def at(app, address):
    browser = Browser(app)
    browser.client.environ_base["REMOTE_ADDR"] = address
    return browser


def age(column):
    with transaction() as session:
        session.execute(update(column.class_).values({column: func.now() - timedelta(days=30)}))


def test_a_visitor_signs_in_and_lands_where_they_were_going(site):
    person, browser = site.person("analyst"), Browser(site.app)
    door = browser.get("/views?q=a%26b").location

    response = browser.sign_in(f" {person.email.upper()}", PASSWORD, door)

    assert response.location == "/views?q=a%26b"
    assert {"HttpOnly", "SameSite=Lax"} <= set(response.headers["Set-Cookie"].split("; "))
    assert [(e["action"], e["outcome"]) for e in site.audit(actor=person.email)] == [
        ("sign_in", "ok")
    ]


@pytest.mark.parametrize(
    "target", ["https://example.org", "//example.org", "/\\example.org", "/%09/example.org"]
)
def test_signing_in_never_leads_to_another_site(site, target):
    response = Browser(site.app).sign_in(site.admin.email, PASSWORD, f"/sign-in?next={target}")
    assert response.location == "/"


def test_a_wrong_password_and_an_unknown_address_look_alike(site):
    browser = Browser(site.app)
    wrong = browser.sign_in(site.person("analyst").email, "not the password")
    unknown = browser.sign_in("stranger@example.com", "not the password")

    page = Html(wrong)
    assert (wrong.status_code, page.text) == (unknown.status_code, Html(unknown).text)
    assert page.text.startswith("Error: Sign in")
    assert page.text.count("The email address or password is not right.") == 2
    assert {"href": "#password"} in page.all("a")
    assert "not the password" not in wrong.text


def test_guessing_is_throttled_across_processes_and_in_parallel(site):
    person = site.person("analyst")
    with ThreadPoolExecutor(8) as pool:
        guesses = pool.map(lambda _: at(site.app, "192.0.2.1").sign_in(person.email, "x"), range(8))
        statuses = [guess.status_code for guess in guesses]
    assert statuses.count(422) == TRIES_FROM_ONE_ADDRESS
    assert statuses.count(429) == 8 - TRIES_FROM_ONE_ADDRESS

    another_replica = create_app()
    assert at(another_replica, "192.0.2.1").sign_in(person.email, PASSWORD).status_code == 429
    assert at(another_replica, "192.0.2.2").sign_in(person.email, PASSWORD).status_code == 303
    age(PasswordAttempt.at)
    assert at(another_replica, "192.0.2.1").sign_in(person.email, PASSWORD).status_code == 303


def test_guessing_from_many_addresses_is_throttled_too(site):
    person = site.person("analyst")
    for number in range(TRIES_FROM_ANYWHERE):
        at(site.app, f"192.0.2.{number}").sign_in(person.email, "x")
    assert at(site.app, "192.0.2.200").sign_in(person.email, PASSWORD).status_code == 429


def test_forwarded_headers_count_only_behind_a_trusted_proxy(site):
    with settings_with(LAKEDOCK_TRUSTED_PROXIES="1"):
        proxied = create_app()
    cookies = [
        app.test_client().get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers
        for app in (site.app, proxied)
    ]
    assert ["Secure" in headers["Set-Cookie"] for headers in cookies] == [False, True]


def test_a_copied_cookie_ends_with_the_sign_out(site):
    browser, copy = site.person("analyst").browser(), Browser(site.app)
    name = site.app.config["SESSION_COOKIE_NAME"]
    copy.client.set_cookie(name, browser.client.get_cookie(name).value)
    assert copy.get("/").status_code == 200

    browser.submit("/sign-out")

    assert copy.get("/").status_code == 302


def test_a_session_expires(site):
    browser = site.person("analyst").browser()
    age(BrowserSession.expires_at)
    assert browser.get("/").status_code == 302


def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(site):
    person = site.person("analyst")
    here, there = person.browser(), person.browser()

    def change(**fields):
        return here.submit("/account", "ChangePasswordForm", **NEW | fields).status_code

    assert change(current="wrong") == change(current=PASSWORD, again="a typo") == 422
    assert change(current=PASSWORD, password="short", again="short") == 422
    assert there.get("/").status_code == 200
    assert change(current=PASSWORD) == 303
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)
    assert there.sign_in(person.email, PASSWORD).status_code == 422
    assert there.sign_in(person.email, NEW["password"]).status_code == 303


def test_a_token_made_on_the_page_is_shown_once(site):
    browser = site.person("analyst").browser()
    token = Html(browser.submit("/account", "TokenForm", name="Notebook")).value_of("secret")
    assert token_client(site.app, token).get("/api/me").status_code == 200
    later = browser.get("/account").text
    assert "Notebook" in later
    assert token not in later


def test_an_invitation_works_once(site):
    admin, guest = site.admin.browser(), Browser(site.app)
    fields = {"email": "guest@example.com", "role": "analyst", "vendor": "", "groups": "a, b"}
    link = Html(admin.submit("/admin/people/new", "PersonForm", **fields)).value_of("secret")
    assert guest.sign_in("guest@example.com", PASSWORD).status_code == 422

    assert guest.submit(link, "NewPasswordForm", password="a", again="a").status_code == 422
    assert guest.submit(link, "NewPasswordForm", **NEW).status_code == 303

    assert guest.get("/api/me").json["groups"] == ["a", "b"]
    assert Browser(site.app).submit(link, "NewPasswordForm", **NEW).status_code == 404


def test_an_invitation_page_does_not_pass_its_address_on(site):
    link = site.admin.api.post(f"/api/users/{site.person('analyst').id}/invitation").json["url"]
    assert Browser(site.app).get(link).headers["Referrer-Policy"] == "strict-origin"


def test_an_invitation_ends_when_replaced_or_old_or_its_user_is_switched_off(site):
    url, visitor = f"/api/users/{site.person('analyst').id}", Browser(site.app)

    def invite():
        return site.admin.api.post(f"{url}/invitation").json["url"]

    first, second = invite(), invite()
    assert (visitor.get(first).status_code, visitor.get(second).status_code) == (404, 200)
    age(Invitation.expires_at)
    assert visitor.get(second).status_code == 404
    third = invite()
    site.admin.api.patch(url, json={"active": False})
    assert visitor.get(third).status_code == 404


@pytest.mark.parametrize(
    ("change", "status"),
    [({"email": "right@example.com"}, 404), ({"role": "admin"}, 404), ({"groups": ["a"]}, 200)],
)
def test_an_invitation_ends_with_the_address_or_role_that_it_was_for(site, change, status):
    url = f"/api/users/{site.person('analyst').id}"
    link = site.admin.api.post(f"{url}/invitation").json["url"]
    assert site.admin.api.patch(url, json=change).status_code == 200
    assert Browser(site.app).get(link).status_code == status


def test_a_long_answer_ends_with_its_session(site):
    email = site.person("analyst").email
    with transaction() as session:
        secret = sign_in.open_session(session, find_user(session, email))
        actor = reload_actor(session, sign_in.authenticate_session(session, secret))
        sign_in.close_session(session, secret)
        with pytest.raises(NotSignedInError):
            reload_actor(session, actor)
