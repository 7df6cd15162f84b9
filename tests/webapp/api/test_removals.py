"""Asking for a removal, a retention period or a legal hold. No job runs here."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete

from lakedock.intake import pending
from lakedock.registry.db import transaction
from lakedock.removal import retention
from lakedock.storage import raw_store
from registry_schema import Job, SharedValue, Status
from spark_jobs.steps.retention import BACKLOG_PER_PASS, delete_expired
from tests.support.built_views import built_view
from tests.support.site import Html, page_url, refusal, token_client, upload_of

LOADED = {"status": Status.PROCESSED, "loaded": True, "rows_read": 3}


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def status_of(site, file):
    return site.admin.api.get(f"/api/files/{file['id']}").json["status"]


def change(site, folder, **body):
    return site.admin.api.patch(folder.url, json=body)


def test_a_dry_run_lists_what_a_folders_removal_then_takes(site):
    folder, api, analyst = site.folder(), site.admin.api, site.person("analyst")
    other = site.folder(folder.vendor, code="data_two")
    file, _ = site.upload(folder, **LOADED), site.upload(other)
    for code in (folder.code, other.code):
        body = {"user": analyst.id, "vendor": folder.vendor, "project": "main", "folder": code}
        api.post("/api/grants", json=body)
    tokens = f"/api/users/{analyst.id}/tokens"
    narrow, wide = (
        api.post(tokens, json={"name": "job", "scopes": [f"read:{f.table}" for f in read]}).json
        for read in ([folder], [folder, other])
    )
    view = built_view(analyst.id, folder.table)
    reader, _ = built_view(analyst.id, view.table), built_view(analyst.id, other.table)

    preview = api.delete(f"{folder.url}?dryRun=true").json["result"]

    assert preview["folders"] == [{"path": folder.path, "files": 1, "bytes": 8, "rows": 3}]
    assert (preview["grants"], preview["tokens"], preview["projects"]) == (1, 2, [])
    assert preview["views"] == sorted([view.name, reader.name])
    assert status_of(site, file) == "processed"

    receipt = api.delete(folder.url)

    assert (receipt.status_code, receipt.json["result"]) == (202, preview)
    assert api.get(receipt.location).json["state"] == "queued"
    assert api.get(f"{receipt.location}/files").json["items"][0]["sha256"] == file["sha256"]
    assert site.audit(action="folder:remove")[0]["detail"]["folder"] == folder.path
    for url in (folder.url, f"/api/files/{file['id']}", f"/api/files/{file['id']}/original"):
        assert api.get(url).status_code == 404
    assert api.post(f"{folder.url}/files", data=upload_of("a.csv", b"a\n1\n")).status_code == 404
    assert api.delete(folder.url).status_code == 404
    assert token_client(site.app, narrow["token"]).get("/api/me").status_code == 401
    seen = token_client(site.app, wide["token"]).get("/api/folders").json["items"]
    assert [each["path"] for each in seen] == [other.path]
    again = {"vendor": folder.vendor, "project": "main", "code": folder.code, "name": "Again"}
    assert refusal(api.post("/api/folders", json=again)) == (409, "code_taken")


def test_a_project_goes_alone_and_a_vendor_takes_its_people(site):
    folder, api = site.folder(), site.admin.api
    stays = site.folder(folder.vendor, "main_two")
    namesake = site.folder(f"{folder.vendor}_eu")
    person = site.person("vendor", vendor=folder.vendor)
    browser = person.browser()

    went = api.delete(f"/api/projects/{folder.vendor}/main").json["result"]
    assert ([each["path"] for each in went["folders"]], went["users"]) == ([folder.path], [])
    assert person.api.get(stays.url).status_code == 200

    went = api.delete(f"/api/vendors/{folder.vendor}").json["result"]
    assert (went["projects"], went["users"]) == ([f"{folder.vendor}/main_two"], [person.email])
    assert (person.api.get("/api/me").status_code, browser.get("/").status_code) == (401, 302)
    assert api.patch(f"/api/users/{person.id}", json={"active": True}).status_code == 422
    assert api.get(namesake.url).status_code == 200


@pytest.mark.parametrize("query", ["dryrun=true", "dry-run=true", "dryRun=", "dryRun=maybe"])
def test_a_mistyped_dry_run_removes_nothing(site, query):
    folder = site.folder()
    for url in (folder.url, f"{folder.url}/contract"):
        assert site.admin.api.delete(f"{url}?{query}").status_code == 422
    assert site.admin.api.get(folder.url).status_code == 200


def test_a_removed_folders_parts_do_not_fall_to_a_wider_route(site):
    folder, api = site.folder(), site.admin.api
    other = site.folder(folder.vendor, code="rest")
    routes = [{"sheet": "Pay", "folder": folder.code}, {"sheet": "*", "folder": other.code}]
    api.put(url := f"/api/projects/{folder.vendor}/main/routes", json={"routes": routes})
    api.delete(folder.url)
    assert [route["folder"] for route in api.get(url).json["routes"]] == [None, other.code]


def test_an_upload_that_fed_two_folders_goes_with_either_unless_one_is_held(site):
    folder, api = site.folder(), site.admin.api
    other = site.folder(folder.vendor, code="rest")
    project, archive = f"/api/projects/{folder.vendor}/main", io.BytesIO()
    routes = [{"member": f"{each.code}.csv", "folder": each.code} for each in (folder, other)]
    api.put(f"{project}/routes", json={"routes": routes})
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("data.csv", "name\ngoing\n")
        zipped.writestr("rest.csv", "name\nstaying\n")
    sent = api.post(f"{project}/inbox", data=upload_of("both.zip", archive.getvalue()))
    assert sent.status_code == 202

    def inbox_objects():
        pending.discard_stale()
        return list(raw_store().list(f"{folder.vendor}/main/_inbox"))

    change(site, other, legalHold=True)
    assert api.delete(f"{folder.url}?dryRun=true").json["result"]["legalHolds"] == [other.path]
    assert refusal(api.delete(folder.url)) == (409, "legal_hold")
    change(site, other, legalHold=False)
    assert len(inbox_objects()) == 1
    assert api.delete(folder.url).json["result"]["inboxObjects"] == 1
    assert inbox_objects() == []
    (part,) = api.get(f"{other.url}/files").json["items"]
    kept = zipfile.ZipFile(io.BytesIO(api.get(f"/api/files/{part['id']}/original").data))
    assert b"name\nstaying\n" in map(kept.read, kept.namelist())


def test_a_legal_hold_stops_every_erasure(site):
    folder, api = site.folder(), site.admin.api
    profile = {"columns": [{"name": "email"}]}
    old = site.upload(folder, uploaded_at=days_ago(9), status=Status.FAILED, profile=profile)
    waiting = site.upload(folder)
    person = {"vendor": folder.vendor, "column": "email", "value": "ann@example.com"}
    change(site, folder, retentionDays=7, deleteExpired=True, legalHold=True)

    delete_expired()
    answers = [
        api.delete(f"/api/files/{old['id']}"),
        api.delete(f"/api/files/{waiting['id']}"),
        api.post("/api/erasures", json=person),
        api.delete(folder.url),
        api.delete(f"/api/projects/{folder.vendor}/main"),
        api.delete(f"/api/vendors/{folder.vendor}"),
    ]

    assert {refusal(answer) for answer in answers} == {(409, "legal_hold")}
    assert (status_of(site, old), status_of(site, waiting)) == ("failed", "uploaded")
    change(site, folder, legalHold=False)
    delete_expired()
    assert (status_of(site, old), status_of(site, waiting)) == ("deleting", "uploaded")


@pytest.mark.parametrize("state", [LOADED, {"status": Status.FAILED}, {"status": Status.ARCHIVED}])
def test_a_legal_hold_takes_back_a_deletion_that_has_not_begun(site, state):
    folder = site.folder()
    file = site.upload(folder, **state)
    assert site.admin.api.delete(f"/api/files/{file['id']}").status_code == 202
    change(site, folder, legalHold=True)
    assert status_of(site, file) == state["status"]


def test_retention_is_off_at_first_and_asks_before_it_deletes(site):
    folder = site.folder()
    vendor = site.person("vendor", vendor=folder.vendor)
    file = site.upload(folder, uploaded_at=days_ago(400), **LOADED)
    shown = site.admin.api.get(folder.url).json
    assert (shown["retentionDays"], shown["legalHold"]) == (None, False)

    assert refusal(change(site, folder, retentionDays=365)) == (409, "would_delete")
    for days in (0, -1, 36_501, "7", True):
        assert change(site, folder, retentionDays=days).status_code == 422
    for body in ({"retentionDays": 500}, {"legalHold": True}):
        assert vendor.api.patch(folder.url, json=body).status_code == 403
    assert change(site, folder, retentionDays=401).json["retentionDays"] == 401
    delete_expired()
    assert status_of(site, file) == "processed"
    assert change(site, folder, name="Renamed").json["retentionDays"] == 401
    assert change(site, folder, retentionDays=None).json["retentionDays"] is None


def test_a_backlog_expires_in_batches_and_a_longer_period_takes_them_back(site):
    folder, api = site.folder(), site.admin.api
    for age in [40, *[10] * BACKLOG_PER_PASS]:
        site.upload(folder, uploaded_at=days_ago(age), status=Status.FAILED)
    change(site, folder, retentionDays=3, deleteExpired=True)

    def deleting():
        listed = api.get(f"{folder.url}/files?limit=100").json["items"]
        return sum(file["status"] == "deleting" for file in listed)

    with transaction() as session:
        assert retention.pause(session)
    delete_expired()
    assert deleting() == 0
    with transaction() as session:
        session.execute(delete(SharedValue))
    delete_expired()
    assert deleting() == BACKLOG_PER_PASS
    change(site, folder, retentionDays=30)
    assert deleting() == 1
    assert site.audit(action="file:keep")[0]["detail"]["folder"] == folder.path


def test_an_old_dry_run_does_not_act_on_a_newer_contract(site):
    folder, api, browser = site.folder(), site.admin.api, site.admin.browser()
    url, text = f"{folder.url}/contract", "model: {fields: [{name: a, type: string, pii: %s}]}"
    api.put(url, data=text % "false")
    tried = api.delete(f"{url}?dryRun=true").json["id"]
    with transaction() as session:
        session.get_one(Job, tried).state = "done"
    page = Html(browser.get(f"/rebuilds/{tried}"))
    sent = next(i["value"] for i in page.all("input") if i.get("name") == "record_version")

    def submit(step):
        fields = {"record_version": sent, "step": step}
        return browser.submit(page_url(folder, "contract"), "RemoveContractForm", **fields)

    assert submit("dry_run").status_code == 303
    api.put(url, data=text % "true")
    refused = submit("apply")
    assert (refused.status_code, "nothing was saved" in refused.text) == (409, True)


def test_the_page_removes_only_once_the_path_is_typed(site):
    folder, browser = site.folder(), site.admin.browser()
    site.upload(folder, **LOADED)
    view, url = built_view(site.admin.id, folder.table), page_url(folder, "remove")
    assert f"1 view would break: {view.name}" in Html(browser.get(url)).text

    assert "Nothing has been removed" in browser.submit(url, "RemoveForm", path="yes").text
    receipt = browser.submit(url, "RemoveForm", path=folder.path).location

    assert f"1 view broke: {view.name}" in Html(browser.get(receipt)).text
    assert receipt in browser.get("/admin/removals").text
    for page in ("/", "/admin", "/admin/files", "/admin/services", "/admin/audit", "/views"):
        assert browser.get(page).status_code == 200
