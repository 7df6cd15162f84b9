"""The client against the server's own limits. A pause passes at once here."""

import time
from types import SimpleNamespace

import pytest

from lakedock_client import Client, client
from tests.support.api import random_code
from tests.support.pipeline import settings_with
from tests.webapp.test_rates import allowing, let_pass


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.csv").write_text("n\n1\n")
    return path


def pause_with(monkeypatch, action):
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        action(seconds)

    clock = SimpleNamespace(sleep=sleep, time=time.time, monotonic=time.monotonic)
    monkeypatch.setattr(client, "time", clock)
    return pauses


def test_reads_changes_and_uploads_all_wait_for_the_rate(server, source, monkeypatch):
    folder, person = server.site.folder(), server.site.person("admin")
    pauses = pause_with(monkeypatch, let_pass)
    with allowing(1), Client(server.url, person.token) as api:
        api.get("/api/me")
        assert api.post("/api/vendors", {"code": random_code(), "name": "New"})["name"] == "New"
        file = api.upload(folder.path, source)
        assert [each["id"] for each in api.items(f"{folder.url}/files")] == [file["id"]]
    assert len(pauses) == 3
    assert min(pauses) > 30


def test_an_upload_waits_for_room_in_the_queue(server, source, monkeypatch):
    folder = server.site.folder()
    first = server.site.upload(folder)
    pauses = pause_with(monkeypatch, lambda _: server.api.delete(f"/api/files/{first['id']}"))
    limit = settings_with(LAKEDOCK_MAX_WAITING_FILES_PER_VENDOR="1")
    with limit, Client(server.url, server.site.admin.token) as api:
        assert api.upload(folder.path, source)["size"] == 4
    assert [int(pause) for pause in pauses] == [10]


def test_a_folder_too_many_is_reported_as_that(server, source):
    path = f"{server.site.folder().vendor}/main/second"
    with settings_with(LAKEDOCK_MAX_FOLDERS_PER_VENDOR="1"):
        assert "limit of 1 " in server.run("upload", path, source, "--create", status=1).output
