import pytest

from tests.support.web_server import web_server


@pytest.fixture(scope="module")
def started(site, request):
    """A server with the module's `SETTINGS`."""
    with web_server(**getattr(request.module, "SETTINGS", {})) as server:
        yield server


@pytest.fixture
def server(started):
    yield started
    started.hang_up()


@pytest.fixture
def vendor(site):
    """Makes a new vendor's user, and a folder of theirs."""

    def make():
        folder = site.folder()
        return site.person("vendor", vendor=folder.vendor), folder

    return make
