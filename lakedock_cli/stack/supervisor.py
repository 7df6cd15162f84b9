"""supervisord runs the services, keeps their logs, and restarts one that dies."""

import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xmlrpc.client import Fault, ServerProxy

import psutil

from lakedock_cli.stack.errors import StartError
from lakedock_cli.stack.home import Home, write_private
from lakedock_cli.stack.ports import SUPERVISOR_PORT
from lakedock_cli.stack.processes import marked_environment, service_of
from lakedock_cli.stack.services import SERVICES
from lakedock_cli.stack.templates import CONF, escape_percent, render

_STOPPED_STATES = ("STOPPED", "FATAL")


@dataclass(frozen=True)
class ServiceStart:
    """The latest start of a service."""

    pid: int | None
    started_at: int


@dataclass(frozen=True)
class Supervisor:
    home: Home

    def is_running(self) -> bool:
        # The pid in an old file may now belong to another process.
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self._directory / "supervisord.pid").read_text()))
            return service_of(process, self.home) == "supervisor"
        return False

    def launch(self) -> None:
        """Start supervisord, with no service running yet."""
        conf = self._directory / "supervisord.conf"
        write_private(conf, self._configuration())
        log = self.home.log("supervisor")
        with log.open("ab") as output:
            done = subprocess.run(
                [sys.executable, "-m", "supervisor.supervisord", "--configuration", str(conf)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._directory,
                env=marked_environment(self.home, "supervisor"),
            )
        deadline = time.monotonic() + 30
        while not self.is_running():
            if done.returncode or time.monotonic() > deadline:
                raise StartError("The supervisor would not start.", log)
            time.sleep(0.05)

    def pids(self) -> dict[str, int | None]:
        return {info["name"]: info["pid"] or None for info in self._api.getAllProcessInfo()}

    def latest_start(self, name: str) -> ServiceStart:
        info = self._api.getProcessInfo(name)
        return ServiceStart(info["pid"] or None, info["start"])

    def start(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(Fault):  # It is running or failing. The health check will tell which.
                self._api.startProcess(name, False)

    def stop(self, names: Iterable[str]) -> None:
        """Stop these side by side, and return when all have exited."""
        waiting = set(names)
        while waiting:
            for info in self._api.getAllProcessInfo():
                if info["name"] not in waiting or info["statename"] in _STOPPED_STATES:
                    waiting.discard(info["name"])
                elif info["statename"] != "STOPPING":
                    with suppress(Fault):  # It has just exited, and the next pass stops it.
                        self._api.stopProcess(info["name"], False)
            time.sleep(0.1)

    def shut_down(self) -> None:
        self.stop(name for name in self.pids() if name != "postgres")
        self.stop(["postgres"])
        self._api.shutdown()
        deadline = time.monotonic() + 10
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.05)

    @property
    def _directory(self) -> Path:
        return self.home.path / "run"

    @property
    def _api(self) -> Any:
        # This uses a port, because a home's path may be too long for a Unix socket.
        address = f"127.0.0.1:{self.home.read('ports')[SUPERVISOR_PORT]}"
        url = f"http://lakedock:{self.home.secret('supervisor')}@{address}/RPC2"
        return ServerProxy(url).supervisor

    def _configuration(self) -> str:
        values = {
            "port": self.home.read("ports")[SUPERVISOR_PORT],
            "password": self.home.secret("supervisor"),
            "launch": shlex.join([sys.executable, "-m", "lakedock_cli.stack.launch"]),
            "services": SERVICES.values(),
        }
        return render(CONF / "supervisord.conf", values, escape_percent)
