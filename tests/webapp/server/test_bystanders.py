"""Whatever slow clients do under the default settings, everyone else is served."""

import pytest
from sqlalchemy import text

from lakedock.registry.db import transaction
from tests.support.site import page_url
from tests.support.waiting import wait_for
from tests.support.web_server import MULTIPART, multipart, split_answered

FORM = "application/x-www-form-urlencoded"


@pytest.fixture
def check_served(server, vendor):
    person, folder = vendor()

    def check():
        assert server.get("/sign-in").status_code == 200
        assert server.get("/healthz?only=registry,raw").status_code == 200
        assert server.request("HEAD", "/v1/statement").status_code == 401
        sent = server.upload(person, folder, b"a\n7\n")
        assert sent.status_code == 202
        assert server.get(f"/api/files/{sent.json()['id']}/original", person).text == "a\n7\n"

    return check


def busy_registry_connections():
    others = "datname = current_database() AND pid <> pg_backend_pid() AND state <> 'idle'"
    with transaction() as session:
        return session.scalar(text(f"SELECT count(*) FROM pg_stat_activity WHERE {others}"))


def test_a_vendor_with_64_uploads_open_shuts_nobody_out(server, vendor, check_served):
    person, folder = vendor()
    body = multipart(b"a\n" + b"1\n" * 200_000)
    lines = [server.begin_upload(f"{folder.url}/files", person, len(body)) for _ in range(64)]
    sent = 300_000  # Past the first read, so that storing has begun.
    for line in lines:
        line.sendall(body[:sent])
    for _ in range(3):
        for line in lines:
            line.sendall(body[sent : sent + 4])
        sent += 4
        check_served()

    refused, admitted = split_answered(lines, 48)
    assert len(admitted) == 16
    for answer in (line.answer() for line in refused):
        assert (answer.status, answer.headers["Retry-After"]) == (429, "5")
        assert b"You have 16 uploads and downloads under way" in answer.read()
    wait_for(lambda: busy_registry_connections() == 0, 30)
    for line in admitted:
        line.sendall(body[sent:])
        assert line.answer().status == 202


def test_downloads_that_are_not_read_shut_nobody_out(site, server, vendor, check_served):
    person, folder = vendor()
    content = b"a\n" + b"1234567\n" * 2**21
    url = f"/api/files/{site.upload(folder, content=content)['id']}/original"
    answers = [line.answer() for line in [server.begin("GET", url, person) for _ in range(40)]]
    assert sorted(answer.status for answer in answers) == [200] * 16 + [429] * 24
    check_served()
    wait_for(lambda: busy_registry_connections() == 0, 30)
    assert next(answer for answer in answers if answer.status == 200).read() == content
    assert len(site.audit(actor=person.email, action="download:original")) == 16


STRANGERS = {
    "says nothing": lambda server: server.connect(),
    "half a header": lambda server: server.connect(b"GET /sign-in HTTP/1.1\r\nHost: x\r\nX-"),
    "half a form": lambda server: server.begin(
        "POST", "/sign-in", Content_Type=FORM, Content_Length=100
    ),
    "a form as multipart": lambda server: server.begin(
        "POST", "/sign-in", Content_Type=MULTIPART, Content_Length=100
    ),
    "chunks that never come": lambda server: server.begin(
        "POST", "/sign-in", Content_Type=FORM, Transfer_Encoding="chunked"
    ),
    "an upload": lambda server: server.begin_upload("/api/folders/a/b/c/files"),
    "never closes": lambda server: server.begin("GET", "/api/me", Connection="close"),
}


@pytest.mark.parametrize("stranger", STRANGERS.values(), ids=list(STRANGERS))
def test_slow_strangers_shut_nobody_out(server, check_served, stranger):
    for _ in range(100):
        stranger(server)
    check_served()
    wait_for(lambda: busy_registry_connections() == 0, 30)


def test_every_way_to_upload_is_counted(site, server, vendor):
    person, folder = vendor()
    name = site.app.config["SESSION_COOKIE_NAME"]
    cookie = f"{name}={person.browser().client.get_cookie(name).value}"
    project = f"/projects/{folder.vendor}/main/inbox"
    paths = [f"{folder.url}/files", f"/api{project}", page_url(folder, "files"), project]
    lines = [server.begin_upload(path, person, Cookie=cookie) for path in paths * 5]
    refused, admitted = split_answered(lines, 4)
    assert [line.answer().status for line in refused] == [429] * 4
    assert len(admitted) == 16
