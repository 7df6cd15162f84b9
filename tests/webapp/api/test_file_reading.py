"""Reading settings of one file, and those that a folder keeps for files to come."""

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Job
from tests.support.site import refusal

PERSONAL = "model: {fields: [{name: email, type: string, pii: true}]}"


def url_of(file):
    return f"/api/files/{file['id']}"


def jobs_of(folder):
    with transaction() as session:
        return session.scalars(select(Job).filter_by(target=folder.table).order_by(Job.seq)).all()


def test_a_change_queues_that_file_alone_and_is_audited_without_its_values(site):
    folder = site.folder()
    api = site.person("vendor", vendor=folder.vendor).api
    file = site.upload(folder, status="failed", reading={"decimal": ",", "header_row": 2})
    body = {"reading": {"nullValues": ["hush"], "decimal": None}, "forNewFiles": True}

    response = api.patch(url_of(file), json=body)

    assert (response.status_code, response.json["status"]) == (202, "processing")
    assert response.json["reading"] == {"header_row": 2, "null_values": ["hush"]}
    first, second = jobs_of(folder)
    assert (second.kind, second.file_id) == (first.kind, first.file_id)
    assert second.request["for_new_files"] == {"null_values": ["hush"]}
    assert api.get(folder.url).json["reading"] == {}
    detail = site.audit(action="file:reading")[0]["detail"]
    assert (detail["file"], detail["settings"]) == (file["id"], ["decimal", "null_values"])
    assert "hush" not in str(detail)
    assert refusal(api.patch(url_of(file), json=body)) == (409, "wrong_status")


WRONG = [{"date_order": "ymd"}, {"dateordr": None}, {"repeats": "keep"}, {"types": {"a": "date"}}]


@pytest.mark.parametrize("reading", WRONG)
def test_a_wrong_or_folder_wide_setting_is_named_and_changes_nothing(site, reading):
    folder, api = site.folder(), site.admin.api
    url = url_of(site.upload(folder, status="failed"))
    for response in (
        api.patch(url, json={"reading": reading}),
        api.patch(folder.url, json={"newFileReading": reading}),
    ):
        assert response.status_code == 422
        assert next(iter(reading)) in response.json["error"]["message"]
    assert api.get(url).json["status"] == "failed"
    assert api.get(folder.url).json["newFileReading"] == {}


def test_settings_for_files_to_come_change_at_once_and_queue_nothing(site):
    folder, api = site.folder(), site.admin.api

    api.patch(folder.url, json={"newFileReading": {"dateOrder": "dmy", "first_year": 1950}})
    changed = api.patch(folder.url, json={"newFileReading": {"date_order": None}}).json

    assert (changed["newFileReading"], changed["job"]) == ({"first_year": 1950}, None)
    assert jobs_of(folder) == []
    assert site.audit(action="folder:reading")[0]["detail"]["settings"] == ["date_order"]


def test_only_an_admin_answers_for_a_file_of_a_folder_with_personal_fields(site):
    folder, reading = site.folder(), {"aliases": {"email": "note"}}
    api = site.person("vendor", vendor=folder.vendor).api
    url = url_of(site.upload(folder, status="failed"))
    site.admin.api.put(f"{folder.url}/contract", data=PERSONAL)

    assert refusal(api.patch(url, json={"reading": reading})) == (403, "forbidden")
    assert refusal(api.patch(folder.url, json={"newFileReading": reading})) == (403, "forbidden")
    assert site.admin.api.patch(url, json={"reading": reading}).status_code == 202
