"""The real services that tests share. A run starts only those that its tests ask for.

With LAKEDOCK_TEST_HOME, the stack that is already running there is used instead.
"""

import fcntl
import os
from functools import cache

import pytest

from lakedock_cli.stack.environment import apply_settings
from lakedock_cli.stack.home import Home, locked
from lakedock_cli.stack.supervisor import Supervisor
from tests.support.api import Api
from tests.support.stack import Stack, lakedock

BORROWED_HOME = os.environ.get("LAKEDOCK_TEST_HOME")
SLOW_MARKERS = ("soak", "deployment", "upgrade", "clients")


def pytest_configure(config):
    # A `-m` on the command line replaces the default one, and would let the slow tests in.
    for slow in SLOW_MARKERS:
        if (chosen := config.option.markexpr) and slow not in chosen:
            config.option.markexpr = f"({chosen}) and not {slow}"
    config.addinivalue_line("markers", "stack: needs a running service (set automatically)")
    config.addinivalue_line("markers", "disruptive: kills or restarts services, so it runs alone")


def pytest_xdist_auto_num_workers(config):
    """Two for the usual suite. A few tests would gain nothing, and slow ones need the machine."""
    option = config.option
    is_narrowed = option.file_or_dir or option.keyword or option.lf
    has_slow = any(slow in option.markexpr.replace(f"not {slow}", "") for slow in SLOW_MARKERS)
    is_unfiltered = not option.markexpr  # `-m ""` lets every slow test in.
    return 0 if is_narrowed or has_slow or is_unfiltered or option.capture == "no" else 2


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    may_disrupt = not BORROWED_HOME or os.environ.get("LAKEDOCK_TEST_DISRUPT") == "1"
    for item in items:
        if "services" in item.fixturenames:
            item.add_marker("stack")
        # Tests of the whole stack share one worker, since they watch its jobs and processes.
        if not item.get_closest_marker("xdist_group"):
            group = "stack" if "stack" in item.fixturenames else str(item.path)
            is_alone = item.get_closest_marker("disruptive")
            item.add_marker(pytest.mark.xdist_group("disruptive" if is_alone else group))
        if item.get_closest_marker("disruptive") and not may_disrupt:
            reason = "would disturb the stack in LAKEDOCK_TEST_HOME; set LAKEDOCK_TEST_DISRUPT=1"
            item.add_marker(pytest.mark.skip(reason=reason))
    items.sort(key=running_order)


def running_order(item):
    """Tests without services come last, so that one worker has them while the other disrupts."""
    if item.get_closest_marker("disruptive"):
        return 2 if "spark" in item.fixturenames else 3  # A restart ends that session.
    return 0 if "stack" in item.fixturenames else 1 if "services" in item.fixturenames else 4


@pytest.hookimpl(wrapper=True, tryfirst=True)  # Outside the test's time limit.
def pytest_runtest_protocol(item, nextitem):
    """A disruptive test waits until no other worker has a test in hand that uses a service."""
    lock = services_lock(item.config)
    if "services" in item.fixturenames:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("disruptive") else fcntl.LOCK_SH)
    try:
        return (yield)
    finally:
        if not (nextitem and "services" in nextitem.fixturenames):
            fcntl.flock(lock, fcntl.LOCK_UN)


@pytest.hookimpl(trylast=True)  # After the fixtures have closed their connections.
def pytest_sessionfinish(session):
    home = shared_directory(session.config) / "home"
    if home.exists() and not hasattr(session.config, "workerinput"):
        lakedock("down", home=home)


def shared_directory(config):
    """The run's temporary directory. Each worker has its own inside it."""
    own = config._tmp_path_factory.getbasetemp()
    return own.parent if hasattr(config, "workerinput") else own


@cache
def services_lock(config):
    return os.open(shared_directory(config) / "services.lock", os.O_CREAT | os.O_RDWR)


@pytest.fixture(scope="session")
def services(request):
    """Starts what the selected tests need. This process reaches it through the usual settings."""
    shared = shared_directory(request.config)
    asked = {name for item in request.session.items for name in item.fixturenames}
    home = BORROWED_HOME or shared / "home"
    with locked(shared):  # The first worker starts them, and the other waits.
        if not (BORROWED_HOME or Supervisor(Home(home)).is_running()):
            Stack.start(home, only=() if "stack" in asked else asked & {"postgres", "spark"})
    running = Stack.attach(home)
    apply_settings(running.env)
    return running


@pytest.fixture(scope="session")
def postgres(services):
    """PostgreSQL, with the registry and the Iceberg catalog."""


@pytest.fixture(scope="session")
def spark(services):
    """A session on the Spark Connect server, so that no test starts a JVM of its own."""
    from pyspark.sql import SparkSession

    session = SparkSession.builder.remote(services.env["LAKEDOCK_SPARK_URL"]).create()
    yield session
    session.client.set_retry_policies([])  # The other worker may have killed the server.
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
