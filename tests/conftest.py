"""The real services that tests share. A run starts only those that its tests ask for.

With LAKEDOCK_TEST_HOME, the stack that is already running there is used instead.
"""

import os

import pytest

from lakedock_cli.stack.environment import apply_settings
from tests.support.api import Api
from tests.support.stack import Stack, lakedock


def pytest_configure(config):
    # A `-m` on the command line replaces the default one, and would let the slow tests in.
    for slow in ("soak", "deployment", "upgrade"):
        if (chosen := config.option.markexpr) and slow not in chosen:
            config.option.markexpr = f"({chosen}) and not {slow}"
    config.addinivalue_line("markers", "stack: needs a running service (set automatically)")
    config.addinivalue_line("markers", "disruptive: kills or restarts services, so it runs last")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    borrowed = os.environ.get("LAKEDOCK_TEST_HOME")
    may_disrupt = not borrowed or os.environ.get("LAKEDOCK_TEST_DISRUPT") == "1"
    for item in items:
        if "services" in item.fixturenames:
            item.add_marker("stack")
        if item.get_closest_marker("disruptive") and not may_disrupt:
            reason = "would disturb the stack in LAKEDOCK_TEST_HOME; set LAKEDOCK_TEST_DISRUPT=1"
            item.add_marker(pytest.mark.skip(reason=reason))
    items.sort(key=lambda item: [bool(item.get_closest_marker(m)) for m in ("disruptive", "stack")])


@pytest.fixture(scope="session")
def services(request, tmp_path_factory):
    """Starts what the selected tests need. This process reaches it through the usual settings."""
    asked = {name for item in request.session.items for name in item.fixturenames}
    only = () if "stack" in asked else asked & {"postgres", "spark"}
    borrowed = os.environ.get("LAKEDOCK_TEST_HOME")
    home = borrowed or tmp_path_factory.mktemp("home")
    try:
        running = Stack.attach(home) if borrowed else Stack.start(home, only)
        apply_settings(running.env)
        yield running
    finally:
        if not borrowed:
            lakedock("down", home=home)


@pytest.fixture(scope="session")
def postgres(services):
    """PostgreSQL, with the registry and the Iceberg catalog."""


@pytest.fixture(scope="session")
def spark(services):
    """A session on the Spark Connect server, so that no test starts a JVM of its own."""
    from pyspark.sql import SparkSession

    session = SparkSession.builder.remote(services.env["LAKEDOCK_SPARK_URL"]).create()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def stack(services):
    """Every service, as `lakedock up` starts them."""
    return services


@pytest.fixture(scope="session")
def admin(stack):
    with Api(stack.url, stack.token) as api:
        yield api


@pytest.fixture(scope="module")
def registry(postgres):
    """A registry of the module's own. No dispatcher watches it, so its jobs stay queued."""
    from tests.support.pipeline import Registry, own_registry

    with own_registry():
        yield Registry()


@pytest.fixture(scope="module")
def pipeline(registry, spark):
    """Runs that registry's jobs in this process."""
    from tests.support.pipeline import Pipeline

    return Pipeline()
