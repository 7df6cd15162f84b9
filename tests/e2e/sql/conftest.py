import threading
from types import SimpleNamespace

import pytest
from werkzeug.serving import make_server, make_ssl_devcert

from tests.support.sql_world import shared_world
from webapp import create_app


@pytest.fixture
def world(admin):
    return shared_world(admin)


@pytest.fixture(scope="module")
def tls_site(stack, tmp_path_factory):
    """The site over HTTPS, without which some clients send no token."""
    certificate = make_ssl_devcert(str(tmp_path_factory.mktemp("tls") / "site"), "localhost")
    server = make_server("127.0.0.1", 0, create_app(), threaded=True, ssl_context=certificate)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield SimpleNamespace(port=server.port, certificate=certificate[0])
    server.shutdown()
