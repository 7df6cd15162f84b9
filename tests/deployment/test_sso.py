"""Single sign-on in Chromium, against Keycloak."""

import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from werkzeug.serving import make_server

from tests.support.browser import chromium, click
from tests.support.keycloak import running_keycloak
from tests.support.pipeline import settings_with
from tests.support.site import PASSWORD, Site
from webapp import create_app

pytestmark = pytest.mark.deployment

PEOPLE = {
    "ann": {"email": "ann@example.com", "groups": ["data", "hr"]},
    "bob": {"email": "bob@example.com", "groups": ["platform"]},
    "cyd": {"email": "cyd@example.com", "groups": ["canteen"]},
    "dee": {"email": "dee@example.com", "groups": ["data"], "emailVerified": False},
}
MAPPING = {
    "LAKEDOCK_OIDC_ROLES": json.dumps({"platform": "admin", "data": "analyst"}),
    "LAKEDOCK_OIDC_GROUPS": json.dumps({"hr": "pii-readers"}),
}


@pytest.fixture(scope="module")
def world(registry, tmp_path_factory):
    site = Site()
    server = make_server("127.0.0.1", 0, site.app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # The provider is on another site than this one, as it is in real use.
    url = f"http://localhost:{server.port}"
    with (
        running_keycloak(tmp_path_factory.mktemp("keycloak"), url, PEOPLE) as keycloak,
        chromium() as browser,
    ):
        yield SimpleNamespace(site=site, server=server, url=url, keycloak=keycloak, browser=browser)
    server.shutdown()


@contextmanager
def visit(world, **settings):
    with (
        settings_with(**world.keycloak.settings | MAPPING | settings),
        world.browser.new_context(base_url=world.url) as context,
    ):
        world.server.app = create_app()
        yield context.new_page()


def sign_in(page, name, url="/"):
    """The site's answer once the provider has sent the browser back."""
    page.goto(url)
    click(page, "Continue with single sign-on")
    page.locator("#username").fill(name)
    page.locator("#password").fill(PASSWORD)
    with page.expect_response(lambda response: "/sso/callback?" in response.url) as answer:
        page.locator("#kc-login").click()
    page.wait_for_url("http://localhost:*/**")
    return answer.value


def me(page):
    return page.request.get("/api/me").json()


def test_a_newcomer_gets_their_role_and_groups_and_lands_where_they_were_going(world):
    with visit(world) as page:
        sign_in(page, "ann", "/views?q=a%26b")

        assert page.url == f"{world.url}/views?q=a%26b"
        user = me(page)
        assert (user["email"], user["role"]) == ("ann@example.com", "analyst")
        assert (user["groups"], user["sso"]) == (["pii-readers"], True)


def test_groups_that_come_only_as_user_information_count(world):
    with visit(world, LAKEDOCK_OIDC_CLIENT_ID="sparing") as page:
        sign_in(page, "bob")
        assert me(page)["role"] == "admin"


@pytest.mark.parametrize(("name", "reason"), [("cyd", "no role"), ("dee", "not verified")])
def test_someone_whom_the_provider_knows_can_still_be_refused(world, name, reason):
    with visit(world) as page:
        assert sign_in(page, name).status == 403
        assert reason in page.get_by_role("main").inner_text()
        assert me(page)["error"]["code"] == "not_signed_in"


def test_the_address_that_signed_one_browser_in_signs_no_other_in(world):
    with visit(world) as page:
        address = sign_in(page, "ann").url
    with visit(world) as page:
        page.goto("/sso")
        assert page.goto(address).status == 403
        assert me(page)["error"]["code"] == "not_signed_in"


def test_a_wrong_client_secret_signs_nobody_in_and_is_logged(world, caplog):
    with visit(world, LAKEDOCK_OIDC_CLIENT_SECRET="mistyped") as page:
        assert sign_in(page, "ann").status == 503
    assert "unauthorized_client" in caplog.text
    assert "mistyped" not in caplog.text


def test_a_provider_that_calls_itself_otherwise_is_not_trusted(world):
    with visit(world, LAKEDOCK_OIDC_ISSUER=f"{world.keycloak.issuer}/") as page:
        assert sign_in(page, "ann").status == 503
