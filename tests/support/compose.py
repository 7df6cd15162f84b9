"""The Compose file, and its services as plain processes on loopback, since tests have no engine."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

import yaml

from lakedock_cli.stack.home import Home
from lakedock_cli.stack.ports import is_free
from lakedock_cli.stack.processes import end_processes
from tests.support.waiting import wait_for

DOCKER = Path(__file__).parents[2] / "docker"
TEXT = (DOCKER / "compose.yaml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
_PORT = re.compile(r'(?:(?<=\w:)|(?<=port=)|(?<=_PORT: "))[1-9]\d{3,4}\b')


def make_secrets(directory):
    """Run the real script on a copy, and give what it wrote."""
    for name in ("compose.yaml", "make-secrets"):
        shutil.copy(DOCKER / name, directory)
    subprocess.run([directory / "make-secrets"], check=True, capture_output=True)
    return dict(line.split("=") for line in (directory / ".env").read_text().splitlines())


def interpolate(text, values):
    def value(match):
        name, kind, default = match.groups()
        return values[name] if kind == "?" else values.get(name, default)

    return re.sub(r"\$\{(\w+):([?-])([^}]*)\}", value, text)


class Loopback:
    """Only host names, ports and the image's paths differ from the file."""

    def __init__(self, directory):
        self.directory, self.processes = directory, {}
        image = directory / "image"
        image.mkdir()
        (image / "docker").symlink_to(DOCKER)
        subprocess.run([sys.executable, DOCKER / "install_servers.py", image], check=True)

        # SeaweedFS also listens 10,000 above each of its ports.
        free = (port for port in range(11000, 12000) if is_free(port) and is_free(port + 10000))
        ports = {port: str(next(free)) for port in set(_PORT.findall(TEXT))}
        text = _PORT.sub(lambda match: ports[match[0]], TEXT)
        text = re.sub(rf"(?<=[@/])({'|'.join(SERVICES)}):(?=\d)", "127.0.0.1:", text)
        text = text.replace("0.0.0.0", "127.0.0.1").replace("/opt/lakedock", str(image))
        self.services = yaml.safe_load(interpolate(text, make_secrets(directory)))["services"]
        self._image = {
            "PATH": f"{Path(sys.executable).parent}:{image}/bin:{os.environ['PATH']}",
            "LAKEDOCK_POSTGRES_BIN": str(image / "postgres"),
            **{name: os.environ[name] for name in ("HOME", "LAKEDOCK_CACHE") if name in os.environ},
        }

    def home(self, name):
        return Home(self.directory / name)

    def log(self, name):
        return self.directory / f"{name}.log"

    def up(self):
        """Start each service once those that it depends on are ready, and wait for all."""
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        order = TopologicalSorter(needs)
        order.prepare()
        starting = set()

        def all_are_ready():
            for name in order.get_ready():
                self.start(name)
                starting.add(name)
            for name in [name for name in starting if self.is_ready(name)]:
                starting.remove(name)
                order.done(name)
            return not order.is_active()

        wait_for(all_are_ready, timeout=600, interval=3, what="every service to be ready")

    def start(self, name):
        home = self.home(name).path
        home.mkdir(exist_ok=True)
        command = self.services[name]["command"].replace("/var/lib/lakedock", str(home))
        with self.log(name).open("ab") as log:
            self.processes[name] = subprocess.Popen(
                shlex.split(command), stdout=log, stderr=log, **self._container(name)
            )

    def is_ready(self, name):
        status, check = self.processes[name].poll(), self.services[name].get("healthcheck")
        assert status is None or (status == 0 and not check), self.log(name).read_text()[-3000:]
        return self.execute(name, check["test"]).returncode == 0 if check else status == 0

    def execute(self, name, command):
        options = self._container(name)
        return subprocess.run(command, shell=True, capture_output=True, text=True, **options)

    def stop(self, name):
        process = self.processes.pop(name)
        process.send_signal(signal.Signals[self.services[name].get("stop_signal", "SIGTERM")])
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()
        end_processes(self.home(name))

    def down(self):
        for name in reversed(list(self.processes)):
            self.stop(name)

    def _container(self, name):
        home = self.home(name).path
        environment = {**self._image, **self.services[name]["environment"]}
        return {"cwd": home, "env": {**environment, "LAKEDOCK_HOME": str(home)}}
