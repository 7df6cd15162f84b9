import uuid

import pytest

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File
from tests.support.site import refusal, upload_of


def send(site, folder, name="a.csv", **query):
    data = upload_of(name, b"a\n1\n")
    return site.admin.api.post(f"{folder.url}/files", data=data, query_string=query)


def statuses(site, folder):
    return [file["status"] for file in site.admin.api.get(f"{folder.url}/files").json["items"]]


def test_an_upload_takes_a_date_and_the_file_that_it_corrects(site):
    folder = site.folder()
    old = site.upload(folder)
    new = send(site, folder, replaces=old["id"], asOf="2025-03-01").json
    assert (old["asOf"], old["replaces"], old["replacedBy"]) == (None, None, None)
    assert (new["asOf"], new["replaces"]) == ("2025-03-01", old["id"])


def test_the_settings_date_and_replace_a_file_by_its_name(site):
    folder, name = site.folder(), "roster March 2025.csv"
    first = site.upload(folder, name)
    with transaction() as session:
        session.get_one(File, first["id"]).folder.reading = {
            "as_of": "name",
            "same_name": "replace",
        }

    second = send(site, folder, name).json
    third = send(site, folder, name, replaces="none").json

    assert (second["asOf"], second["replaces"], third["replaces"]) == (
        "2025-03-01",
        first["id"],
        None,
    )
    for asked, found in ((name, [third["id"]]), ("roster", [])):
        answer = site.admin.api.get(f"{folder.url}/namesake", query_string={"name": asked})
        assert [file["id"] for file in answer.json["items"]] == found


REFUSED = {
    "no such day": ({"asOf": "2025-02-30"}, (422, "invalid_date")),
    "day or month first": ({"asOf": "01/02/2025"}, (422, "invalid_date")),
    "a number": ({"asOf": "0"}, (422, "invalid_date")),
    "an unset variable": ({"asOf": ""}, (422, "invalid_date")),
    "a mistyped year": ({"asOf": "0025-03-01"}, (422, "invalid_date")),
    "a name for an id": ({"replaces": "a.csv"}, (422, "invalid")),
    "an unknown id": ({"replaces": str(uuid.UUID(int=1))}, (404, "not_found")),
}


@pytest.mark.parametrize(("query", "expected"), REFUSED.values(), ids=list(REFUSED))
def test_a_bad_parameter_stores_nothing(site, query, expected):
    folder = site.folder()
    assert refusal(send(site, folder, **query)) == expected
    assert (statuses(site, folder), list(raw_store().list(folder.path))) == ([], [])


def test_another_folders_file_cannot_be_replaced(site):
    other = site.upload(site.folder())
    assert refusal(send(site, site.folder(), replaces=other["id"])) == (404, "not_found")


def test_only_a_failed_file_is_given_a_date(site):
    folder, patch = site.folder(), site.admin.api.patch
    failed, loaded = (site.upload(folder, status=each)["id"] for each in ("failed", "processed"))
    body = {"asOf": "2025-03-01"}

    for unclear in ({}, body | {"reading": {}}):
        assert refusal(patch(f"/api/files/{failed}", json=unclear)) == (422, "invalid")
    assert refusal(patch(f"/api/files/{loaded}", json=body)) == (409, "wrong_status")
    dated = patch(f"/api/files/{failed}", json=body).json
    assert (dated["status"], dated["asOf"]) == ("processing", "2025-03-01")


def test_an_admin_lets_a_held_file_in_once(site):
    folder = site.folder()
    held = site.upload(folder, status="failed", error_code="shrinks_too_much")
    url = f"/api/files/{held['id']}/accept"

    assert site.person("vendor", vendor=folder.vendor).api.post(url).status_code == 403
    assert site.admin.api.post(url).json["status"] == "processing"
    assert refusal(site.admin.api.post(url)) == (409, "wrong_status")
    assert len(site.audit(action="file:accept", q=held["id"])) == 1


def test_waiting_files_are_cancelled_one_some_or_all(site):
    folder, elsewhere = site.folder(), site.folder()
    vendor, url = site.person("vendor", vendor=folder.vendor).api, f"{folder.url}/cancel"
    done, one, some, doomed, _ = (
        site.upload(folder, status=each)["id"] for each in ("processed", *["uploaded"] * 4)
    )
    foreign = site.upload(elsewhere)["id"]

    assert vendor.post(f"/api/files/{one}/archive").json["status"] == "archived"
    assert vendor.post(url, json={"ids": []}).json["items"] == []
    cancelled = vendor.post(url, json={"ids": [done, some, foreign]}).json["items"]
    assert [file["id"] for file in cancelled] == [some]
    assert refusal(vendor.post(url, json={"delete": True})) == (403, "forbidden")
    site.admin.api.post(url, json={"ids": [doomed], "delete": True})
    vendor.post(url, json={})

    assert statuses(site, folder) == ["processed", "archived", "archived", "deleted", "archived"]
    assert statuses(site, elsewhere) == ["uploaded"]
    assert len(site.audit(action="file:cancel", q=folder.path)) == 3


def test_changes_and_rows_as_of_a_day_need_a_key(site):
    folder, get = site.folder(), site.admin.api.get
    file = site.upload(folder, status="processed")
    assert refusal(get(f"/api/files/{file['id']}/changes")) == (409, "no_key")
    assert refusal(get(f"{folder.url}/rows?asOf=2025-03-01")) == (409, "no_key")
    assert refusal(get(f"{folder.url}/rows?asOf=March")) == (422, "invalid_date")
    assert refusal(get(f"{folder.url}/rows?asOf=2025-03-01&layer=silver")) == (422, "invalid")
