"""Security groups are offered from those in use, and their letter case does not matter."""

import pytest
from sqlalchemy import update

from lakedock.registry.db import transaction
from registry_schema import Folder
from tests.support.site import Html

CONTRACT = "model: {fields: [{name: email, type: string, pii: true, security_groups: [Support]}]}"


@pytest.fixture(scope="module")
def folder(site):
    folder = site.folder()
    assert site.admin.api.put(f"{folder.url}/contract", data=CONTRACT).status_code == 202
    with transaction() as session:
        session.execute(update(Folder).values(contract_version=1))
    return folder


def test_spellings_of_a_name_are_one_group(site, folder):
    people = [site.person("analyst", groups=names) for names in (["support", "SUPPORT"], ["typo"])]
    assert people[0].api.get("/api/me").json["groups"] == ["support"]
    assert site.admin.api.get("/api/groups").json["items"] == [
        {"name": "Support", "members": [people[0].email], "fields": [f"{folder.table}.email"]},
        {"name": "typo", "members": [people[1].email], "fields": []},
    ]
    members = Html(site.admin.browser().get("/admin/people?group=sUPPORT")).text
    assert [person.email in members for person in people] == [True, False]


def test_a_persons_page_offers_the_groups_in_use(site, folder):
    person, browser = site.person("analyst", groups=["SUPPORT"]), site.admin.browser()
    url = f"/admin/people/{person.id}"
    boxes = [box for box in Html(browser.get(url)).all("input") if box["name"] == "known_groups"]
    assert [box["value"] for box in boxes if "checked" in box] == ["Support"]

    fields = {"email": person.email, "role": "analyst", "vendor": "", "active": "y"}
    browser.submit(url, "EditPersonForm", known_groups="Support", groups="new, support", **fields)
    assert person.api.get("/api/me").json["groups"] == ["Support", "new"]
    browser.submit(url, "EditPersonForm", **fields)
    assert person.api.get("/api/me").json["groups"] == []
