import pytest

from tests.support.pipeline import settings_with
from tests.support.sftp import VendorServer
from tests.webapp.conftest import site  # noqa: F401


@pytest.fixture
def loopback_allowed():
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW="127.0.0.1"):
        yield


@pytest.fixture
def server(tmp_path, loopback_allowed):
    with VendorServer(tmp_path).running() as running:
        yield running
