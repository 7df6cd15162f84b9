"""A stack with default settings, which lasts for one run."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bench.report import BenchError
from lakedock_cli.stack.environment import given_settings
from lakedock_cli.stack.health import local_http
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
    """On the hour it would tidy every folder of the run, in the middle of some measurement."""
    settings = home.read("environment")
    sign_in = {
        "username": settings["LAKEDOCK_AIRFLOW_USER"],
        "password": settings["LAKEDOCK_AIRFLOW_PASSWORD"],
    }
    with local_http(settings["LAKEDOCK_AIRFLOW_URL"]) as airflow:
        token = airflow.post("/auth/token", json=sign_in).raise_for_status().json()
        airflow.headers["Authorization"] = f"Bearer {token['access_token']}"
        airflow.patch("/api/v2/dags/maintain_lake", json={"is_paused": True}).raise_for_status()
