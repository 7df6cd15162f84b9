"""The transport, against a server of the test's own. tests/deployment has a real store."""

import socket
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from botocore.awsrequest import AWSRequest
from urllib3.exceptions import HTTPError

from lakedock import outbound
from lakedock.errors import UnavailableError
from lakedock.inbox.sources.config import S3Location
from lakedock.inbox.sources.s3 import PinnedTransport


@pytest.fixture
def store(tmp_path, monkeypatch):
    """It has a certificate for store.example, and the guard resolves every name to it."""
    requests, authority = [], trustme.CA()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.headers["Host"], self.path))
            self.send_response(307 if self.path == "/moved" else 200)
            self.send_header("Location", "/elsewhere")
            self.send_header("x-amz-bucket-region", "eu-west-1")
            self.end_headers()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("store.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(outbound, "resolve", lambda host, port: ["127.0.0.1"])
    look_up = socket.getaddrinfo

    def only_numbers(host, *arguments, **options):
        assert host == "127.0.0.1", "The name was looked up a second time."
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_numbers)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port, requests
        server.shutdown()


def get(host, path):
    location = S3Location(kind="s3", bucket="theirs", endpoint=f"https://{host}")
    with closing(PinnedTransport(location)) as transport:
        return transport.send(AWSRequest("GET", location.url + path).prepare())


def test_a_request_goes_to_the_resolved_address_under_the_stores_name(store):
    port, requests = store
    assert get(f"store.example:{port}", "/theirs/a%20b/../c?x=1").status_code == 200
    assert requests == [(f"store.example:{port}", "/theirs/a%20b/../c?x=1")]


def test_the_certificate_must_be_for_that_name(store):
    port, requests = store
    with pytest.raises(HTTPError, match=r"other\.example"):
        get(f"other.example:{port}", "/theirs")
    assert requests == []


def test_a_redirect_is_not_followed(store):
    port, requests = store
    with pytest.raises(UnavailableError, match="Set the region to eu-west-1"):
        get(f"store.example:{port}", "/moved")
    assert [path for _, path in requests] == ["/moved"]
