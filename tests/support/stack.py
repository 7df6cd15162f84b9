"""The real stack that the end-to-end tests share, driven through the `lakedock` command."""

import json
import os
import secrets
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from lakedock_cli.stack.environment import given_settings, running_environment, site_url
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.supervisor import Supervisor
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
# On small data, the optimising compiler takes half of Java's time and earns none back.
QUICK_JAVA = dict.fromkeys(
    ("LAKEDOCK_SPARK_JAVA_OPTIONS", "LAKEDOCK_TRINO_JAVA_OPTIONS"),
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
)


def lakedock(*arguments, **options):
    return run_module("lakedock_cli.main", *arguments, **options)


def run_module(module, *arguments, home, check=True, cwd=None, **variables):
    """Run it as a user would, with none of another stack's settings."""
    foreign = {*given_settings(os.environ), "LAKEDOCK_URL", "LAKEDOCK_TOKEN"}
    environment = {name: value for name, value in os.environ.items() if name not in foreign}
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)],
        env={**environment, "LAKEDOCK_HOME": str(home), **variables},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@dataclass(frozen=True)
class Stack:
    home: Path
    url: str
    token: str
    env: dict[str, str]
    given: dict[str, str]

    @classmethod
    def start(cls, home, only=()):
        """Start every service, or `only` postgres, spark or both."""
        names = ("OTHER", "SHRED")
        keys = {f"LAKELOGIC_PII_KEY_TEST_{name}": secrets.token_hex(32) for name in names}
        keys["LAKEDOCK_OUTBOUND_ALLOW"] = "127.0.0.1"  # Where tests serve sources.
        command = ("tests.support.partial_up", *only) if only else ("lakedock_cli.main", "up")
        run_module(*command, home=home, cwd=ROOT, **QUICK_JAVA, **keys)
        return cls.attach(home)

    @classmethod
    def attach(cls, path):
        home = Home(Path(path).resolve())
        environment = running_environment(home)
        token = home.read("secrets").get("token", "")  # Without PostgreSQL there is no admin.
        return cls(home.path, site_url(environment), token, environment, home.read("given"))

    def run(self, *arguments, **options):
        return lakedock(*arguments, home=self.home, **options)

    def up(self):
        """Start again with the same settings, and wait until every service works."""
        self.run("up", **self.given)

    def status(self):
        return json.loads(self.run("status", "--json", check=False).stdout)

    def pid(self, service):
        return self.supervisor.pids()[service]

    def kill(self, service):
        """SIGKILL the service's main process, which its supervisor then replaces."""
        pid = self.pid(service)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: self.pid(service) != pid, what=f"{service} to die")

    def wait_healthy(self):
        def healthy():
            return all(service["healthy"] for service in self.status()["services"].values())

        wait_for(healthy, timeout=300, interval=2, what="every service to be healthy")

    @property
    def supervisor(self):
        """Its `stop([name])` keeps a service down until `start([name])`."""
        return Supervisor(Home(self.home))
