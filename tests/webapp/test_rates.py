"""The limit on requests. The limits here are so low that nothing refills during a test."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from lakedock.registry.db import transaction
from registry_schema.sign_ins import RequestRate
from tests.support.pipeline import settings_with
from tests.support.site import Browser, refusal, token_client
from webapp import create_app


def allowing(count):
    return settings_with(LAKEDOCK_MAX_REQUESTS_PER_MINUTE=str(count))


def let_pass(seconds):
    with transaction() as session:
        earlier = RequestRate.whole_at - timedelta(seconds=seconds)
        session.execute(update(RequestRate).values(whole_at=earlier))


@pytest.fixture
def person(site):
    return site.person("admin")


def test_replicas_count_together_and_only_that_user_is_refused(site, person):
    apps = [site.app, create_app()]
    with allowing(3), ThreadPoolExecutor(8) as pool:
        calls = [token_client(apps[n % 2], person.token).get for n in range(16)]
        statuses = [each.status_code for each in pool.map(lambda get: get("/api/me"), calls)]
        assert (statuses.count(200), statuses.count(429)) == (3, 13)
        assert site.admin.api.get("/api/me").status_code == 200


def test_a_refused_request_does_nothing_and_works_after_the_time_it_names(person):
    body = {"code": f"v{uuid.uuid4().hex[:8]}", "name": "New"}
    with allowing(1):
        person.api.get("/api/me")
        refused = person.api.post("/api/vendors", json=body)
        assert refusal(refused) == (429, "too_many_requests")
        seconds = int(refused.headers["Retry-After"])
        assert 30 < seconds <= 60
        let_pass(seconds)
        assert person.api.post("/api/vendors", json=body).status_code == 201


def test_a_program_that_runs_wild_leaves_its_user_the_site_and_deleting(site, person):
    file, browser = site.upload(site.folder()), person.browser()
    with allowing(1):
        assert [person.api.get("/api/me").status_code for _ in range(2)] == [200, 429]
        assert person.api.delete(f"/api/files/{file['id']}").status_code in (200, 202)
        assert browser.get("/", headers={"X-Refresh": "1"}).status_code == 200
        assert browser.get("/account").status_code == 200
        page = browser.get("/account")
        assert (page.status_code, page.mimetype) == (429, "text/html")
        assert "Try again in" in page.text
        for path in ("/healthz?only=registry", "/metrics", "/static/site.css"):
            with person.api.get(path) as answer:
                assert answer.status_code == 200


def test_a_statement_counts_and_its_pages_do_not(person):
    with allowing(1):
        pages = [person.api.get("/v1/statement/unknown").status_code for _ in range(3)]
        assert pages == [404] * 3
        assert person.api.get("/api/me").status_code == 200
        refused = person.api.post("/v1/statement", data="SELECT 1")
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)


def test_public_forms_are_counted_by_address(site):
    def sign_in(address):
        browser = Browser(site.app)
        browser.client.environ_base["REMOTE_ADDR"] = address
        return browser.sign_in(f"{uuid.uuid4()}@example.com", "not the password").status_code

    with allowing(1):
        assert [sign_in(f"192.0.2.{n}") for n in (1, 1, 2)] == [422, 429, 422]
