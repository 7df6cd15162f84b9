"""Who a provider's claims let in. tests/deployment/test_sso.py has the flow that brings them."""

import json

import pytest

from lakedock.access import sso
from lakedock.alerts.invitations import request_reset
from lakedock.errors import ForbiddenError
from lakedock.registry.db import transaction
from tests.support.api import random_code
from tests.support.pipeline import settings_with
from tests.support.seaweed import free_ports
from tests.support.site import PASSWORD, Browser, Html, refusal

ISSUER = f"http://127.0.0.1:{free_ports(1)[0]}"  # Nothing listens there.
ROLES = json.dumps({"platform": "admin", "data": "analyst"})


@pytest.fixture(autouse=True)
def provider(site):
    with settings_with(LAKEDOCK_OIDC_ISSUER=ISSUER, LAKEDOCK_OIDC_CLIENT_ID="lakedock"):
        yield


def claims_of(email=None, **more):
    email = email or f"{random_code()}@example.com"
    return {"iss": ISSUER, "sub": random_code(), "email": email, "email_verified": True} | more


def sign_in(claims):
    return sso.sign_in(claims, "127.0.0.1")


def refused(claims):
    with pytest.raises(ForbiddenError) as error:
        sign_in(claims)
    return error.value.code


def test_a_person_is_found_by_address_once_and_by_subject_from_then_on(site):
    person = site.person("analyst", groups=["finance"])
    claims = claims_of(person.email.upper())
    assert str(sign_in(claims).id) == person.id

    renamed = sign_in(claims | {"email": f"new.{person.email}"})

    assert (str(renamed.id), renamed.email) == (person.id, f"new.{person.email}")
    assert (renamed.role, renamed.groups) == ("analyst", ["finance"])


def test_the_next_holder_of_an_address_gets_in_only_once_an_admin_has_unlinked_it(site):
    person = site.person("analyst")
    sign_in(claims_of(person.email))
    assert refused(claims_of(person.email)) == "other_subject"
    entry = site.audit(actor=person.email)[0]
    assert (entry["outcome"], entry["detail"]["error"]) == ("refused", "other_subject")

    assert site.admin.api.delete(f"/api/users/{person.id}/sso").status_code == 204

    assert str(sign_in(claims_of(person.email)).id) == person.id


@pytest.mark.parametrize("verified", [False, "false", None])
def test_an_unverified_address_opens_no_account(site, verified):
    assert refused(claims_of(site.admin.email, email_verified=verified)) == "unverified_email"


def test_an_address_that_only_looks_like_an_accounts_does_not_open_it(site):
    site.admin.api.post("/api/users", json={"email": "kate@example.com", "role": "analyst"})
    assert refused(claims_of("\N{KELVIN SIGN}ate@example.com")) == "unverified_email"


def test_a_new_address_that_another_account_has_locks_nobody_out(site):
    claims = claims_of(site.person("analyst").email)
    sign_in(claims)
    assert sign_in(claims | {"email": site.admin.email}).email == claims["email"]


def test_an_account_that_an_admin_hands_on_is_closed_to_its_former_holder(site):
    former, successor = claims_of(site.person("analyst").email), claims_of()
    user = sign_in(former)

    site.admin.api.patch(f"/api/users/{user.id}", json={"email": successor["email"]})

    assert (refused(former), sign_in(successor).id) == ("no_account", user.id)


def test_access_ends_with_the_last_group_and_returns_with_it_unless_an_admin_ended_it(site):
    person = site.person("analyst")
    claims = claims_of(person.email, groups=["data"])
    with settings_with(LAKEDOCK_OIDC_ROLES=ROLES):
        sign_in(claims)
        assert refused(claims | {"groups": []}) == "no_role"
        assert person.api.get("/api/me").status_code == 401

        sign_in(claims)
        assert person.api.get("/api/me").status_code == 200

        site.admin.api.patch(f"/api/users/{person.id}", json={"active": False})
        assert refused(claims) == "switched_off"


def test_a_linked_person_cannot_reset_a_password_by_email(site):
    linked, other = site.person("analyst"), site.person("analyst")
    sign_in(claims_of(linked.email))
    with transaction() as session:
        for person in (linked, other):
            request_reset(session, person.email, "127.0.0.1")
    assert [entry["actor"] for entry in site.audit(action="password:forgot")] == [other.email]


def test_without_a_mapping_of_roles_a_stranger_gets_no_account(site):
    assert refused(claims_of(groups=["admin"])) == "no_account"


@pytest.mark.parametrize("fields", [{"active": False}, {"serviceAccount": True}])
def test_an_account_that_cannot_sign_in_stays_closed(site, fields):
    claims = claims_of()
    site.admin.api.post("/api/users", json={"email": claims["email"], "role": "analyst", **fields})
    assert refused(claims) == "switched_off"


def test_role_and_mapped_groups_follow_the_provider_at_each_sign_in(site):
    claims = claims_of(groups=["data", "platform", "hr"])
    with settings_with(LAKEDOCK_OIDC_ROLES=ROLES, LAKEDOCK_OIDC_GROUPS='{"hr": "pii"}'):
        user = sign_in(claims)
        assert (user.role, user.groups) == ("admin", ["pii"])
        site.admin.api.patch(f"/api/users/{user.id}", json={"groups": ["PII", "by hand"]})

        user = sign_in(claims | {"groups": "data"})
        assert (user.role, user.groups) == ("analyst", ["by hand"])
        assert refused(claims | {"groups": ["canteen"]}) == "no_role"


def test_a_nested_claim_can_name_one_vendor(site):
    vendors = [site.folder().vendor for _ in "12"]
    roles = json.dumps({code: f"vendor:{code}" for code in vendors})
    with settings_with(LAKEDOCK_OIDC_ROLES=roles, LAKEDOCK_OIDC_GROUPS_CLAIM="realm.roles"):
        assert sign_in(claims_of(realm={"roles": vendors[:1]})).vendor.code == vendors[0]
        assert refused(claims_of(realm={"roles": vendors})) == "no_role"


def test_without_staff_passwords_only_vendors_have_one(site):
    analyst, clerk = site.person("analyst"), site.person("vendor", vendor=site.folder().vendor)
    link = site.admin.api.post(f"/api/users/{analyst.id}/invitation").json["url"]
    with settings_with(LAKEDOCK_STAFF_PASSWORDS="false"):
        browser = Browser(site.app)
        assert browser.sign_in(analyst.email, PASSWORD).status_code == 422
        chosen = browser.submit(link, "NewPasswordForm", password=PASSWORD, again=PASSWORD)
        assert chosen.status_code == 409
        invitation = site.admin.api.post(f"/api/users/{analyst.id}/invitation")
        assert refusal(invitation) == (409, "no_password")
        body = {"email": f"new.{analyst.email}", "role": "analyst", "password": PASSWORD}
        assert refusal(site.admin.api.post("/api/users", json=body)) == (409, "no_password")
        assert browser.sign_in(clerk.email, PASSWORD).status_code == 303


def test_the_site_says_so_when_the_provider_is_down(site):
    browser = Browser(site.app)
    links = [link["href"] for link in Html(browser.get("/sign-in?next=/sql")).all("a")]
    assert "/sso?next=/sql" in links

    assert browser.get("/sso").status_code == 503
    assert browser.get("/sso/callback?code=a&state=b").status_code == 403
    assert "Call me" not in browser.get("/sso/callback?error=a&error_description=Call me").text
