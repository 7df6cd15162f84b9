import hashlib

import pytest

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File
from tests.support.pipeline import settings_with
from tests.support.site import refusal, upload_of


def stored(site, folder):
    files = site.admin.api.get(f"{folder.url}/files").json["items"]
    return [file["name"] for file in files], len(list(raw_store().list(folder.path)))


def test_an_upload_answers_with_the_file_and_keeps_its_bytes(site):
    folder, content = site.folder(), b"a,b\r\n1,2\r"
    vendor = site.person("vendor", vendor=folder.vendor)

    response = vendor.api.post(f"{folder.url}/files", data=upload_of("Ærø ../x.csv", content))

    file = response.json
    assert response.status_code == 202
    assert (file["name"], file["status"], file["size"]) == ("Ærø ../x.csv", "uploaded", 9)
    assert file["sha256"] == hashlib.sha256(content).hexdigest()
    assert file["counts"] == {"read": 0, "silver": 0, "duplicates": 0, "rejected": 0}
    assert vendor.api.get(f"/api/files/{file['id']}").json == file
    assert vendor.api.get(folder.url).json["busy"]
    assert vendor.api.get(f"/api/files/{file['id']}/original", buffered=True).data == content
    assert site.audit(actor=vendor.email)[0]["action"] == "download:original"
    [event] = vendor.api.get(f"/api/files/{file['id']}/events").json["items"]
    assert (event["actor"], event["status"]) == (vendor.email, "uploaded")
    assert site.upload(folder, content=content)["duplicateOf"] == file["id"]


REFUSED = {
    "empty": ("a.csv", b"", (422, "empty_file")),
    "a program": ("setup.EXE", b"MZ", (422, "forbidden_extension")),
    "nothing chosen": ("", b"", (422, "no_file")),
    "a byte over the limit": ("a.csv", b"x" * (1024**2 + 1), (413, "too_large")),
    "far over the limit": ("a.csv", b"x" * 3 * 1024**2, (413, "too_large")),
}


@pytest.mark.parametrize(("name", "content", "expected"), REFUSED.values(), ids=list(REFUSED))
def test_a_refused_upload_stores_nothing(site, name, content, expected):
    folder = site.folder()
    with settings_with(UPLOAD_MAX_MB="1"):
        response = site.admin.api.post(f"{folder.url}/files", data=upload_of(name, content))
    assert refusal(response) == expected
    assert stored(site, folder) == ([], 0)


def test_a_file_of_exactly_the_limit_is_accepted(site):
    with settings_with(UPLOAD_MAX_MB="3"):
        assert site.upload(site.folder(), content=b"x" * 3 * 1024**2)["size"] == 3 * 1024**2


def test_the_name_of_a_download_cannot_add_a_header_or_a_path(site):
    file = site.upload(site.folder())
    with transaction() as session:
        session.get_one(File, file["id"]).name = '../é"\r\nSet-Cookie: a=b.html'

    response = site.admin.api.get(f"/api/files/{file['id']}/original", buffered=True)

    assert response.headers["Content-Disposition"] == (
        'attachment; filename="e___Set-Cookie_ a_b.html"; '
        "filename*=UTF-8''%C3%A9%22__Set-Cookie%3A%20a%3Db.html"
    )
    assert response.mimetype == "application/octet-stream"


MOVES = {
    "reprocess": ("POST", "/reprocess", "failed", "processing"),
    "archive": ("POST", "/archive", "processed", "archiving"),
    "restore": ("POST", "/restore", "archived", "processing"),
    "delete": ("DELETE", "", "archived", "deleting"),
}


@pytest.mark.parametrize(("method", "path", "before", "after"), MOVES.values(), ids=list(MOVES))
def test_a_move_is_accepted_once(site, method, path, before, after):
    url = f"/api/files/{site.upload(site.folder(), status=before)['id']}{path}"

    first, second = (site.admin.api.open(url, method=method) for _ in range(2))

    assert (first.status_code, first.json["status"]) == (202, after)
    assert refusal(second) == (409, "wrong_status")


def test_a_deleted_file_has_no_original(site):
    file = site.upload(site.folder(), status="deleting")
    assert refusal(site.admin.api.get(f"/api/files/{file['id']}/original")) == (404, "erased")
