"""Finding and ending the processes of one home, also those whose parent has died.

Each inherits LAKEDOCK_HOME and LAKEDOCK_SERVICE, which a user's own shell never has together.
"""

import os
import time
from contextlib import suppress

import psutil

from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home

_TIMEOUT_SECONDS = 30
# The variables of another Airflow, Spark or PostgreSQL would override this stack's configuration.
_FOREIGN = ("AIRFLOW", "HADOOP_", "LAKEDOCK_", "LAKELOGIC_PII_", "PG", "PYSPARK_", "SPARK_")


def marked_environment(home: Home, service: str) -> dict[str, str]:
    """The environment in which to start a process of this home."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    return {**inherited, "LAKEDOCK_HOME": str(home.path), "LAKEDOCK_SERVICE": service}


def service_of(process: psutil.Process, home: Home) -> str | None:
    """The service of this home that the process belongs to, if any."""
    with suppress(psutil.Error, OSError):
        # PostgreSQL writes its titles over its environment, but always works in its data directory.
        if process.name().startswith("postgres") and process.cwd() == str(home.database):
            return "postgres"
        environment = process.environ()
        if environment.get("LAKEDOCK_HOME") == str(home.path):
            return environment.get("LAKEDOCK_SERVICE")
    return None


def find_processes(home: Home, service: str | None = None) -> list[psutil.Process]:
    return [
        process
        for process in map(_process, psutil.pids())
        if process
        and process.pid != os.getpid()
        and (found := service_of(process, home))
        and service in (None, found)
    ]


def end_processes(home: Home, service: str | None = None) -> None:
    """Kill what is left of one service, or of all, and return once it is gone."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    killed: list[psutil.Process] = []
    # A dying process loses its environment before it frees its ports, so keep tracking it.
    while killed := [*find_processes(home, service), *filter(_is_alive, set(killed))]:
        if time.monotonic() > deadline:
            pids = ", ".join(sorted({str(process.pid) for process in killed}))
            raise StackError(f"These processes of the stack would not end: {pids}.")
        for process in killed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)


def _process(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False
