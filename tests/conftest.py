"""One real stack for the whole run, started by the first test that needs it.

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
    config.addinivalue_line("markers", "stack: needs the running stack (set automatically)")
    config.addinivalue_line("markers", "disruptive: kills or restarts services, so it runs last")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    borrowed = os.environ.get("LAKEDOCK_TEST_HOME")
    may_disrupt = not borrowed or os.environ.get("LAKEDOCK_TEST_DISRUPT") == "1"
    for item in items:
        if "stack" in item.fixturenames:
            item.add_marker("stack")
        if item.get_closest_marker("disruptive") and not may_disrupt:
            reason = "would disturb the stack in LAKEDOCK_TEST_HOME; set LAKEDOCK_TEST_DISRUPT=1"
            item.add_marker(pytest.mark.skip(reason=reason))
    items.sort(key=lambda item: [bool(item.get_closest_marker(m)) for m in ("disruptive", "stack")])


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The running stack. Code in this process reaches it too, through the usual settings."""
    borrowed = os.environ.get("LAKEDOCK_TEST_HOME")
    home = borrowed or tmp_path_factory.mktemp("home")
    try:
        running = Stack.attach(home) if borrowed else Stack.start(home)
        apply_settings(running.env)
        yield running
    finally:
        if not borrowed:
            lakedock("down", home=home)


@pytest.fixture(scope="session")
def spark(stack):
    """A session on the stack's Spark Connect server, so that no test starts a JVM of its own."""
    from pyspark.sql import SparkSession

    session = SparkSession.builder.remote(stack.env["LAKEDOCK_SPARK_URL"]).create()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def admin(stack):
    with Api(stack.url, stack.token) as api:
        yield api


@pytest.fixture(scope="module")
def pipeline(stack):
    """Runs jobs in this process, from a registry of its own that no dispatcher watches."""
    from tests.support.pipeline import own_pipeline

    with own_pipeline() as own:
        yield own
