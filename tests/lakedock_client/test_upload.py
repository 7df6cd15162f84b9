import io
import time
import zipfile
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from werkzeug import Request, Response

from lakedock_client import Client, ConflictError, ForbiddenError, UnavailableError, client

CSV = b"sku,qty\nA1,2\nB2,3\n"


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "märz 2025.csv").write_bytes(CSV)
    return path


@pytest.fixture
def faults(server, monkeypatch):
    """Each of these statuses replaces the answer to one upload, which the site still takes."""
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.001)
    statuses = []

    @Request.application
    def gateway(request):
        response = Response.from_app(server.site.app, request.environ, buffered=True)
        return Response("", statuses.pop(0)) if request.method == "POST" and statuses else response

    monkeypatch.setattr(server, "front", gateway)
    return statuses


def files_of(server, folder):
    return [(f["name"], f["size"]) for f in server.api.get(f"{folder.url}/files").json["items"]]


def test_an_upload_whose_answers_are_lost_makes_one_file(server, faults, source):
    folder = server.site.folder()
    faults += [502, 504, 429]
    printed = server.run("upload", folder.path, source, "--wait").stdout
    assert not faults
    assert printed == "märz 2025.csv: processed. Rows: 2 read, 2 kept, 0 duplicates, 0 rejected.\n"
    assert files_of(server, folder) == [(source.name, len(CSV))]


def test_a_key_of_ones_own_makes_a_job_safe_to_run_again(server, source):
    folder = server.site.folder()
    with Client(server.url, server.site.admin.token) as api:
        ids = [api.upload(folder.path, source, idempotency_key="march")["id"] for _ in range(2)]
        source.write_bytes(CSV + b"C3,4\n")
        with pytest.raises(ConflictError) as refusal:
            api.upload(folder.path, source, idempotency_key="march")
    assert (ids[0], refusal.value.code) == (ids[1], "idempotency_key_reused")
    assert len(files_of(server, folder)) == 1
    server.api.post(f"{folder.url}/cancel", json={"ids": ids[:1]})


@pytest.mark.parametrize(
    ("status", "seconds", "error"), [(403, 60, ForbiddenError), (503, 0, UnavailableError)]
)
def test_a_refusal_or_the_end_of_its_time_stops_the_retries(
    server, faults, tmp_path, status, seconds, error
):
    (empty := tmp_path / "empty.csv").touch()
    faults += [status, status]
    api = Client(server.url, server.site.admin.token, retry_seconds=seconds)
    with api, pytest.raises(error):
        api.upload(server.site.folder().path, empty)
    assert faults == [status]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, monkeypatch, status):
    pauses, now = [], 1_700_000_000
    clock = SimpleNamespace(sleep=pauses.append, time=lambda: now, monotonic=time.monotonic)
    monkeypatch.setattr(client, "time", clock)
    asked = ["20", formatdate(now + 40, usegmt=True), "soon", "3600", "1"]

    @Request.application
    def gateway(request):
        return Response("", status, {"Retry-After": asked.pop(0)})

    monkeypatch.setattr(server, "front", gateway)
    with Client(server.url, "token") as api, pytest.raises(UnavailableError) as refusal:
        api.get("/api/me")
    assert [int(pause) for pause in pauses] == [20, 40, 1]
    assert (refusal.value.retry_after, asked) == (3600, ["1"])


def test_a_token_that_only_uploads_can_follow_its_file(server, source):
    folder = server.site.folder()
    person = server.site.person("vendor", vendor=folder.vendor)
    body = {"name": "job", "scopes": [f"upload:{folder.path}"]}
    token = person.api.post(f"/api/users/{person.id}/tokens", json=body).json["token"]
    assert "processed" in server.run("upload", folder.path, source, "--wait", token=token).stdout


def test_a_zip_goes_to_the_inbox_once_and_its_parts_are_followed(server, faults, tmp_path):
    folder = server.site.folder()
    routes = {"routes": [{"member": "orders*", "folder": folder.code}]}
    project = f"{folder.vendor}/{folder.project}"
    assert server.api.put(f"/api/projects/{project}/routes", json=routes).status_code == 200
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("orders.csv", CSV)
        archive.writestr("other.csv", "a\n1\n")
    (source := tmp_path / "month.zip").write_bytes(content.getvalue())

    faults += [502]
    result = server.run("upload", project, source, "--wait", status=1)
    assert "processed. Rows: 2 read" in result.stdout
    assert "other.csv: waits in the inbox" in result.stderr
    assert len(files_of(server, folder)) == 1
