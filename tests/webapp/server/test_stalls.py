"""A client that stalls is dropped, and one that is only slow is not. Pauses here are the input."""

import http.client
import time

import pytest

from tests.support.waiting import wait_for
from tests.support.web_server import multipart, web_server

STALL = 1.5
SETTINGS = {"workers": 1, "transfer_stall_seconds": STALL, "max_transfers_per_user": 1}


def test_a_trickling_upload_is_ended_and_leaves_nothing(server, vendor):
    person, folder = vendor()
    line = server.begin_upload(f"{folder.url}/files", person)
    line.sendall(multipart(b"1" * 400_000)[:300_000])
    wait_for(lambda: line.sendall(b"1111") or line.has_answer(), 30)
    error = line.error()
    assert (error["code"], "stalled" in error["message"]) == ("broken_off", True)
    assert server.get(f"{folder.url}/files", person).json()["items"] == []
    assert server.upload(person, folder).status_code == 202


def test_a_slow_upload_finishes(server, vendor):
    person, folder = vendor()
    body = multipart(b"a\n" + b"1\n" * 2**16)
    line = server.begin_upload(f"{folder.url}/files", person, len(body))
    for start in range(0, len(body), 4096):
        line.sendall(body[start : start + 4096])
        time.sleep(STALL / 15)
    assert line.answer().status == 202


@pytest.mark.soak
def test_an_unread_download_is_ended_and_a_slow_one_finishes(site, server, vendor):
    (idle, folder), content = vendor(), b"1234567\n" * 2**21
    url = f"/api/files/{site.upload(folder, content=content)['id']}/original"
    unread, slow = (server.begin("GET", url, each).answer() for each in (idle, site.admin))
    received = bytearray()

    def is_ended():
        received.extend(slow.read(2**18))
        return server.upload(idle, folder).status_code == 202

    wait_for(is_ended, 60)
    assert received + slow.read() == content
    with pytest.raises(http.client.IncompleteRead):
        unread.read()


def test_slow_headers_and_bodies_are_ended(server):
    header = server.connect(b"GET /sign-in HTTP/1.1\r\nX-")
    body = server.begin("POST", "/api/vendors", Content_Length=100)
    assert header.recv(1) == b""
    assert body.error()["code"] == "broken_off"


def test_headers_have_a_limit_in_all(server):
    headers = {f"X_{number}": "a" * 900_000 for number in range(3)}
    assert server.begin("GET", "/sign-in", **headers).answer().status == 431


@pytest.mark.soak
def test_a_full_server_drops_its_slowest_strangers_and_no_transfer(site, vendor):
    person, folder = vendor()
    body = multipart(b"a\n1\n")
    with web_server(workers=1) as server:
        upload = server.begin_upload(f"{folder.url}/files", person, len(body))
        assert server.upload(person, folder).status_code == 202
        for _ in range(600):
            server.connect(b"GET /sign-in HTTP/1.1\r\nX-")
        assert server.get("/sign-in").status_code == 200
        upload.sendall(body)
        assert upload.answer().status == 202
