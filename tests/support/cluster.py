"""A deployment in which each directory stands for a machine, and all data lies in S3."""

import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import end_processes, marked_environment
from tests.support.seaweed import Seaweed, free_ports, running_seaweed
from tests.support.stack import QUICK_JAVA, Stack, lakedock
from tests.support.waiting import wait_for

# What a second machine must be told in order to join the first.
_SHARED = (
    *("DATABASE_URL", "CATALOG_URL", "TRINO_URL", "TRINO_SECRET", "SECRET_KEY", "ENCRYPTION_KEY"),
    *("AIRFLOW_URL", "AIRFLOW_PASSWORD"),
)


class Machine:
    """Runs one service by its start command, as a container does."""

    def __init__(self, path, service, settings):
        self.home, self.service, self.settings = Home(path), service, settings
        self.log = path.with_suffix(".log")

    def start(self):
        command = [sys.executable, "-m", "lakedock_cli.stack.launch", self.service]
        environment = {**marked_environment(self.home, self.service), **self.settings}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        return self

    def stop(self):
        end_processes(self.home)
        self.process.wait()


@dataclass(frozen=True)
class Cluster:
    root: Path
    seaweed: Seaweed
    master: Machine
    workers: list[Machine]
    first: Stack  # Every service but the Spark master and its workers.
    second: Stack  # A site and a dispatcher, with the others at external addresses.


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_cluster(root):
    with ExitStack() as running:

        def machine(name, service, settings):
            started = Machine(root / name, service, settings).start()
            running.callback(started.stop)
            return started

        def stack(name, settings):
            running.callback(lakedock, "down", home=root / name)
            lakedock("up", home=root / name, **settings)
            return Stack.attach(root / name)

        [port] = free_ports(1)
        spark = {
            "LAKEDOCK_SPARK_MASTER": f"spark://127.0.0.1:{port}",
            "LAKEDOCK_SPARK_SECRET": secrets.token_hex(32),
        }
        master = machine("master", "spark-master", spark)
        (root / "seaweed").mkdir()
        seaweed = running.enter_context(running_seaweed(root / "seaweed"))
        data = {
            **seaweed.settings,
            "LAKEDOCK_RAW_URL": "s3://versioned/raw",
            "LAKEDOCK_WAREHOUSE_URL": "s3://versioned/warehouse",
            "LAKEDOCK_TASK_LOG_URL": "s3://plain",
            "LAKELOGIC_PII_KEY": secrets.token_hex(32),
            "LAKELOGIC_PII_SALT": secrets.token_hex(32),
        }
        wait_for(lambda: is_listening(port), what="the Spark master")
        workers = [machine(f"worker-{n}", "spark-worker", spark | data) for n in (1, 2)]

        tuning = {
            "LAKEDOCK_SPARK_MEMORY": "1g",
            **QUICK_JAVA,
            "LAKEDOCK_WEB_WORKERS": "1",
            "LAKEDOCK_MAX_JOB_FAILURES": "2",
        }
        first = stack("first", spark | data | tuning)
        joined = {f"LAKEDOCK_{name}": first.env[f"LAKEDOCK_{name}"] for name in _SHARED}
        # Any name but `localhost` takes the path that another machine's would.
        elsewhere = first.env["LAKEDOCK_SPARK_URL"].replace("localhost", "127.0.0.1")
        joined["LAKEDOCK_SPARK_URL"] = f"{elsewhere};use_ssl=false"
        second = stack("second", data | tuning | joined)
        yield Cluster(root, seaweed, master, workers, first, second)
