import base64

import pytest
from sqlalchemy import func, select

from lakedock.registry.db import transaction
from registry_schema import Folder, Job
from tests.support.api import random_code
from tests.support.site import page_url, refusal

PERSONAL = "model: {fields: [{name: email, type: string, pii: true}]}"


def requested_reading(response):
    with transaction() as session:
        return session.get_one(Job, response.json["job"]).request["reading"]


def test_a_vendor_makes_and_renames_a_folder(site):
    vendor = site.folder().vendor
    api = site.person("vendor", vendor=vendor).api
    body = {"vendor": vendor, "project": "main", "code": "2024_sales", "name": " Sales "}

    made = api.post("/api/folders", json=body)
    renamed = api.patch(f"/api/folders/{vendor}/main/2024_sales", json={"name": "Orders"})

    assert made.status_code == 201
    assert (made.json["table"], made.json["name"]) == (f"{vendor}__main__2024_sales", "Sales")
    assert (made.json["columns"], made.json["reading"], made.json["busy"]) == ([], {}, False)
    assert (renamed.json["name"], renamed.json["job"]) == ("Orders", None)
    assert refusal(api.post("/api/folders", json=body)) == (409, "code_taken")
    assert refusal(api.post("/api/folders", json=body | {"code": "a__b"})) == (422, "invalid_code")


def test_a_change_may_repeat_what_cannot_be_changed(site):
    folder, api = site.folder(), site.admin.api
    vendor, shown = folder.vendor, api.get(folder.url).json
    fixed = {
        f"/api/vendors/{vendor}": {"code": vendor},
        f"/api/projects/{vendor}/main": {"vendor": vendor, "code": "main"},
        folder.url: shown,
    }
    for url, body in fixed.items():
        assert api.patch(url, json=body | {"name": "New"}).json["name"] == "New"
        assert api.patch(url, json=body | {"name": "New", "code": "other"}).status_code == 422


def test_a_frozen_folder_keeps_its_name(site):
    folder = site.folder(code="frozen")
    with transaction() as session:
        session.scalars(select(Folder).filter_by(code="frozen")).one().frozen_at = func.now()
    page = site.admin.browser().submit(page_url(folder, "settings"), "RenameForm", new_name="New")
    assert page.status_code == 409
    assert refusal(site.admin.api.patch(folder.url, json={"name": "New"})) == (409, "frozen")


def test_a_cursor_may_be_larger_than_its_column(site):
    cursor = base64.urlsafe_b64encode(b"[%d]" % 2**40).decode()
    url = f"{site.folder().url}/contract/versions"
    assert site.admin.api.get(url, query_string={"cursor": cursor}).json["items"] == []


def test_a_cursor_walks_a_list_once_while_it_grows(site):
    vendor = random_code()
    for project, code in [("bbb", "one"), ("aaa", "two"), ("aaa", "one"), ("ccc", "one")]:
        site.folder(vendor, project, code)
    query = {"vendor": vendor, "limit": 2}

    first = site.admin.api.get("/api/folders", query_string=query).json
    site.folder(vendor, "aaa", "early")
    second = site.admin.api.get("/api/folders", query_string=query | {"cursor": first["next"]}).json

    paths = [item["path"].removeprefix(vendor) for item in first["items"] + second["items"]]
    assert paths == ["/aaa/one", "/aaa/two", "/bbb/one", "/ccc/one"]
    assert second["next"] is None


@pytest.mark.parametrize("url", ["/api/vendors", "/api/audit", "/api/grants"])
@pytest.mark.parametrize(
    "forged", [b"{", b"7", b"[]", b"[null]", b'["\\u0000"]', b"[1e99]", b"[[1]]", b'["a","b"]']
)
def test_a_forged_cursor_is_refused(site, url, forged):
    cursor = base64.urlsafe_b64encode(forged).decode()
    response = site.admin.api.get(url, query_string={"cursor": cursor})
    assert refusal(response) == (422, "invalid_cursor")


def test_a_search_takes_wildcards_literally(site):
    vendor = site.folder(code="full", name="100% cotton").vendor
    site.folder(vendor, code="other", name="100 percent cotton")
    found = site.admin.api.get("/api/folders", query_string={"vendor": vendor, "q": "COTTON 0%"})
    assert [item["code"] for item in found.json["items"]] == ["full"]


def test_changes_of_reading_settings_add_up_even_before_they_are_applied(site):
    url, api = site.folder().url, site.admin.api

    first = api.patch(url, json={"reading": {"date_order": "dmy", "decimal": ","}})
    second = api.patch(url, json={"reading": {"nullValues": ["N/A"], "decimal": None}})

    assert (first.status_code, first.json["busy"], first.json["reading"]) == (200, True, {})
    assert requested_reading(second) == {"date_order": "dmy", "null_values": ["N/A"]}


@pytest.mark.parametrize("reading", [{"date_order": "ymd"}, {"dateordr": None}, {"quote": "ab"}])
def test_a_wrong_reading_setting_is_named_and_changes_nothing(site, reading):
    url = site.folder().url
    response = site.admin.api.patch(url, json={"name": "New", "reading": reading})
    assert response.status_code == 422
    assert next(iter(reading)) in response.json["error"]["message"]
    folder = site.admin.api.get(url).json
    assert (folder["name"], folder["busy"]) == ("Folder", False)


def test_only_an_admin_changes_how_a_folder_with_personal_fields_is_read(site):
    folder, body = site.folder(), {"reading": {"aliases": {"email": "note"}}}
    vendor = site.person("vendor", vendor=folder.vendor)
    assert vendor.api.patch(folder.url, json=body).status_code == 200

    site.admin.api.put(f"{folder.url}/contract", data=PERSONAL)
    # The contract would be in effect by the time that these settings were applied.
    assert refusal(vendor.api.patch(folder.url, json=body)) == (403, "forbidden")

    with transaction() as session:
        job = session.scalars(select(Job).filter_by(target=folder.table).order_by(Job.seq.desc()))
        job = job.first()
        job.state = "done"
        session.get_one(Folder, job.folder_id).contract_version = 1
    assert refusal(vendor.api.patch(folder.url, json=body)) == (403, "forbidden")
    assert site.admin.api.patch(folder.url, json=body).status_code == 200


def test_every_version_of_a_contract_is_kept_and_a_dry_run_is_not_one(site):
    url, api = f"{site.folder().url}/contract", site.admin.api

    tried = api.put(f"{url}?dryRun=true", data=PERSONAL)
    first = api.put(url, data=PERSONAL + "\nlinks: []")
    api.put(url, data=PERSONAL)

    assert (tried.status_code, tried.json["dryRun"], tried.json["version"]) == (202, True, None)
    assert "links" in " ".join(first.json["warnings"])
    assert api.get(first.location).json["state"] == "queued"
    versions = api.get(f"{url}/versions").json["items"]
    assert [(each["version"], each["inEffect"]) for each in versions] == [(2, False), (1, False)]
    assert api.get(f"{url}?version=1").text == PERSONAL + "\nlinks: []"
    assert refusal(api.get(url)) == (404, "no_contract")
    assert [each["state"] for each in versions] == ["waiting", "waiting"]


def test_what_is_unchanged_makes_no_version_and_no_rebuild(site):
    folder, api = site.folder(), site.admin.api
    url = f"{folder.url}/contract"
    assert refusal(api.delete(url)) == (404, "no_contract")
    same = api.patch(folder.url, json={"reading": {"decimal": None, "repeats": "drop"}}).json
    assert (same["job"], same["busy"]) == (None, False)

    first, again = api.put(url, data=PERSONAL).json, api.put(url, data=PERSONAL + "\r\n").json
    assert (first["unchanged"], again["unchanged"]) == (False, True)
    assert (again["id"], again["version"]) == (first["id"], 1)

    assert api.delete(url).json["id"] == api.delete(url).json["id"] != first["id"]
    assert api.put(url, data=PERSONAL).json["version"] == 2
    changes = [api.patch(folder.url, json={"reading": {"decimal": ","}}) for _ in range(2)]
    assert changes[0].json["job"] == changes[1].json["job"] is not None


def test_a_folder_can_be_rebuilt_with_the_settings_that_it_has(site):
    folder, api = site.folder(), site.admin.api
    first, again = (api.post(f"{folder.url}/rebuild") for _ in range(2))
    assert (first.status_code, first.json["id"]) == (202, again.json["id"])
    assert api.get(first.location).json["kind"] == "rebuild"


def test_a_faulty_contract_gets_every_problem_with_its_line(site):
    text = "model:\n  fields:\n    - {name: a, type: strng}\n    - {name: b, pi: true}\n"
    response = site.admin.api.put(f"{site.folder().url}/contract", data=text)
    assert response.status_code == 422
    assert [problem["line"] for problem in response.json["error"]["problems"]] == [3, 4]


def test_a_contract_that_was_cut_short_is_not_set(site):
    cut = {"CONTENT_LENGTH": str(len(PERSONAL) + 50), "wsgi.input_terminated": True}
    response = site.admin.api.put(
        f"{site.folder().url}/contract", data=PERSONAL, environ_overrides=cut
    )
    assert refusal(response) == (422, "broken_off")
