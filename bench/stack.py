"""A stack with default settings, which lasts for one run."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bench.report import BenchError
from lakedock.dispatcher.airflow import Airflow
from lakedock.settings import Settings
from lakedock_cli.stack.environment import given_settings
from lakedock_cli.stack.home import Home


@contextmanager
def running_stack(home: Home) -> Iterator[None]:
    try:
        _lakedock("up", home)
        _pause_maintenance(home)
        yield
    finally:
        _lakedock("down", home)


def _lakedock(command: str, home: Home) -> None:
    given = given_settings(os.environ)
    environment = {name: value for name, value in os.environ.items() if name not in given}
    done = subprocess.run(
        [sys.executable, "-m", "lakedock_cli.main", command],
        env={**environment, "LAKEDOCK_HOME": str(home.path)},
        stdout=sys.stderr,
    )
    if done.returncode:
        raise BenchError(f"`lakedock {command}` failed. The cause is printed above.")


def _pause_maintenance(home: Home) -> None:
    """Pause the hourly maintenance, which could otherwise run in the middle of a measurement."""
    given = home.read("environment")
    names = ("airflow_url", "airflow_user", "airflow_password")
    settings = Settings.model_validate({n: given[f"LAKEDOCK_{n.upper()}"] for n in names})
    with closing(Airflow(settings)) as airflow:
        airflow.call("PATCH", "/api/v2/dags/maintain_lake", {"is_paused": True})
