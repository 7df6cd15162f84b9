import threading

import pytest
from werkzeug import Response
from werkzeug.serving import make_server, make_ssl_devcert

from lakedock_client import Client, ClientError


@pytest.fixture
def site(tmp_path):
    certificate, key = make_ssl_devcert(str(tmp_path / "site"), "localhost")
    server = make_server("127.0.0.1", 0, Response('{"a": 1}'), ssl_context=(certificate, key))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"https://localhost:{server.port}", certificate
    server.shutdown()


def test_a_private_certificate_is_trusted_only_when_named(site, monkeypatch):
    url, certificate = site
    with Client(url, "token") as client, pytest.raises(ClientError, match="set SSL_CERT_FILE"):
        client.get("/")
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    with Client(url, "token") as client:
        assert client.get("/") == {"a": 1}
