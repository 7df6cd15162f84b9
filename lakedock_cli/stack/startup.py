"""Bringing a home's stack up."""

import os
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime

from lakedock.errors import LakedockError
from lakedock_cli.console import say
from lakedock_cli.stack import databases, ports, prepare, readiness
from lakedock_cli.stack.environment import apply_settings, given_settings, local_settings
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home, locked
from lakedock_cli.stack.install import install_for
from lakedock_cli.stack.running import RunningStack
from lakedock_cli.stack.services import SERVICES, bundled_services
from lakedock_cli.stack.shutdown import stop_everything
from lakedock_cli.stack.supervisor import Supervisor


def up(home: Home) -> RunningStack:
    """Install and start whatever is missing, and return when all of it can do real work."""
    home.create()
    with locked(home.path), _logged_failure(home):
        home.require_no_unfinished_restore()
        was_running = Supervisor(home).is_running()
        try:
            stack = _configure(home)
            _start(stack)
        except BaseException:
            if not was_running:  # A partly started stack would keep restarting its services.
                stop_everything(home)
            raise
        home.write("elsewhere", home.elsewhere(home.read("given")))
    return stack


def _configure(home: Home) -> RunningStack:
    """Work out the services' environment, and start or restart the supervisor with it."""
    supervisor = Supervisor(home)
    if not supervisor.is_running():
        stop_everything(home)  # A killed supervisor may have left processes.
    # Settings last until `down`, so that `demo` in another shell does not take a key away.
    earlier = home.read("given")
    given = {**earlier, **given_settings({**earlier, **os.environ})}
    services = [service.name for service in bundled_services(given)]
    if given.get("LAKEDOCK_BIND_ADDRESS", "0.0.0.0") not in ("127.0.0.1", "0.0.0.0"):
        raise StackError(
            "`up` reaches its services on 127.0.0.1, so LAKEDOCK_BIND_ADDRESS must be that or "
            "0.0.0.0. For one address alone, start each service as docs/production.md describes."
        )
    chosen = ports.choose_ports(home, given)
    settings = {**local_settings(home, chosen), **given, **chosen}
    apply_settings(settings)
    prepare.check_settings()
    if "spark" in services:
        prepare.check_spark_cluster(settings)
    if not supervisor.is_running():
        _require_free_ports(services, chosen)  # Fail before the downloads, which take minutes.
    environment = {**install_for(home, services, settings), **settings}
    environment["LAKEDOCK_SERVICES"] = ",".join(services)

    if supervisor.is_running() and environment != home.read("environment"):
        prepare.check_change_of_stores()
        say("The settings have changed, so the stack is restarting")
        stop_everything(home)
        _require_free_ports(services, chosen)
    if not supervisor.is_running():
        home.write("ports", chosen)
        home.write("given", given)
        # This only adds entries. They are removed once a start has succeeded without them.
        home.update("elsewhere", home.elsewhere(given))
        home.write("environment", environment)
        supervisor.launch()
    return RunningStack.attach(home)


def _require_free_ports(services: list[str], chosen: Mapping[str, str]) -> None:
    needs = {name: SERVICES[name].port_setting for name in services}
    for name, setting in {**needs, "the supervisor": ports.SUPERVISOR_PORT}.items():
        if setting:
            ports.require_free(name, setting, int(chosen[setting]))


def _start(stack: RunningStack) -> None:
    home, began = stack.home, time.monotonic()
    before = stack.supervisor.pids()
    if stopped := [name for name in stack.services if not before[name]]:
        say(f"Starting {', '.join(stopped)}")
    stack.start("spark")  # Spark is the slowest to start, and needs no other service for it.
    if "postgres" in stack.services:
        databases.create_cluster(home, stack.environment)
        stack.start("postgres")
        stack.wait_until_healthy("postgres")
        databases.create_databases(home, stack.environment)

    prepare.prepare(home)
    stack.start("trino-rules", "web")
    stack.wait_until_healthy("trino-rules")
    stack.start("trino")
    if "scheduler" in stack.services:
        databases.migrate_airflow(home, stack.environment)
    stack.start(*stack.services)

    for name in stack.services:
        stack.wait_until_healthy(name)
        if name in stopped:
            readiness.warm_up(stack, name)
            say(f"  {name} is ready ({time.monotonic() - began:.0f} s)")
    readiness.warn_of_unreachable_services(stack)


@contextmanager
def _logged_failure(home: Home) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log = home.log("up")
        with log.open("a") as stream:
            stream.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC\n{traceback.format_exc()}\n")
        first_line = str(error).partition("\n")[0]
        cause = (
            error.message
            if isinstance(error, LakedockError)
            else f"The stack could not start: {type(error).__name__}: {first_line}"
        )
        raise StackError(f"{cause}\nThe details are in {log}") from error
