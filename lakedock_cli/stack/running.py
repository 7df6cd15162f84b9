"""A stack whose supervisor is up: starting its services and waiting for them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from lakedock_cli.stack.environment import apply_settings, running_environment
from lakedock_cli.stack.errors import StartError
from lakedock_cli.stack.health import problem_of
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.ports import require_free
from lakedock_cli.stack.processes import end_processes
from lakedock_cli.stack.services import SERVICES
from lakedock_cli.stack.supervisor import Supervisor

_TIMEOUT_SECONDS = 420  # A slow machine needs long to start two JVMs and Airflow at once.
_EXITS_ALLOWED = 2


@dataclass(frozen=True)
class RunningStack:
    home: Home
    environment: dict[str, str]
    # For each service started here, the times at which it was seen to have started.
    _starts: dict[str, set[int]] = field(default_factory=dict)

    @classmethod
    def attach(cls, home: Home) -> Self:
        """Attach to the stack, and give this process its settings, which the probes need."""
        environment = running_environment(home)
        apply_settings(environment)
        return cls(home, environment)

    @property
    def supervisor(self) -> Supervisor:
        return Supervisor(self.home)

    @property
    def services(self) -> list[str]:
        return self.environment["LAKEDOCK_SERVICES"].split(",")

    def start(self, *names: str) -> None:
        """Start each named service that is part of this stack and not running. Do not wait."""
        pids = self.supervisor.pids()
        stopped = [name for name in names if name in self.services and not pids[name]]
        for service in (SERVICES[name] for name in stopped):
            if service.port_setting:
                end_processes(self.home, service.name)
                port = int(self.environment[service.port_setting])
                require_free(service.name, service.port_setting, port)
        self.supervisor.start(stopped)
        self._starts.update({name: set() for name in stopped})

    def stop(self, names: Iterable[str]) -> None:
        stopping = list(names)
        self.supervisor.stop(stopping)
        for name in stopping:
            end_processes(self.home, name)

    def wait_until_healthy(self, name: str) -> None:
        self.wait(name, lambda pid: problem_of(name, pid, self.environment))

    def wait(self, name: str, find_problem: Callable[[int | None], str | None]) -> None:
        """Return once there is no problem. Fail early if some service keeps exiting."""
        if name not in self.services:
            return
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        self._starts.setdefault(name, set())
        while problem := find_problem(self.supervisor.latest_start(name).pid):
            self._check_for_exits()
            if time.monotonic() > deadline:
                raise StartError(f"{name} did not become ready: {problem}.", self.home.log(name))
            time.sleep(0.4)

    def _check_for_exits(self) -> None:
        for name, starts in self._starts.items():
            starts.add(self.supervisor.latest_start(name).started_at)
            if len(starts) > _EXITS_ALLOWED:
                raise StartError(f"{name} will not start: it keeps exiting.", self.home.log(name))
