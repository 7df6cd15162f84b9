import pytest

from tests.support.pipeline import settings_with
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(registry, tmp_path_factory):
    """On a registry and a raw bucket of its own. No job runs unless a test runs it."""
    with settings_with(LAKEDOCK_RAW_URL=f"file://{tmp_path_factory.mktemp('raw')}"):
        yield Site()
