"""Replaces this process with one service: `python -m lakedock_cli.stack.launch SERVICE`.

Everything comes from the environment and conf/, so a supervisor and a container start it alike.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from lakedock.errors import LakedockError
from lakedock.settings import s3_region
from lakedock_cli.stack import spark
from lakedock_cli.stack.accounts import as_database_owner
from lakedock_cli.stack.environment import sftp_listener
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import end_processes
from lakedock_cli.stack.services import SERVICES
from lakedock_cli.stack.templates import DEFAULTS, render_folder

Environment = dict[str, str]


def _postgres(directory: Path, environment: Environment) -> list[str]:
    data = Home.current().database
    if not data.is_dir():
        raise StackError(f"{data} has no databases. Only `lakedock up` makes them.")
    server = Path(environment["LAKEDOCK_POSTGRES_BIN"]) / "postgres"
    shutil.copyfile(directory / "etc" / "postgresql.conf", data / "postgresql.conf")
    _drop_stale_lock(data / "postmaster.pid")
    os.chdir("/")  # Its account may not be able to enter the service's own directory.
    return as_database_owner(data, [str(server), "-D", str(data)])


def _drop_stale_lock(lock: Path) -> None:
    """After a reboot another program may have the lock's pid, and PostgreSQL would not start."""
    with suppress(OSError, ValueError, psutil.Error):
        owner = psutil.Process(int(lock.read_text().partition("\n")[0]))
        if not owner.name().startswith("postgres"):
            lock.unlink()


def _trino(directory: Path, environment: Environment) -> list[str]:
    installed = Path(environment["LAKEDOCK_TRINO_DIR"])
    # Trino loads every plugin that it finds, and the others would only take memory.
    (directory / "plugin").mkdir()
    for plugin in ("iceberg", "resource-group-managers"):
        (directory / "plugin" / plugin).symlink_to(installed / "plugin" / plugin)
    watch = [sys.executable, "-m", "lakedock_cli.stack.trino_watch", str(os.getpid())]
    subprocess.Popen(watch, env=environment)
    options = (directory / "etc" / "jvm.config").read_text().splitlines()
    # Java runs this in a shell before it exits. It takes a bare % in a path for its own.
    environment["LAKEDOCK_PYTHON"] = sys.executable
    options.append('-XX:OnOutOfMemoryError="$LAKEDOCK_PYTHON" -m lakedock.sql.crashes')
    return [
        str(Path(environment["JAVA_HOME"]) / "bin" / "java"),
        *(option for option in options if option.startswith("-")),
        "-Dconfig=etc/config.properties",
        "-Dlog.levels-file=etc/log.properties",
        *("-cp", str(installed / "lib" / "*"), "io.trino.server.TrinoServer"),
    ]


def _airflow(*arguments: str) -> Callable[[Path, Environment], list[str]]:
    def command(directory: Path, environment: Environment) -> list[str]:
        environment.update(
            AIRFLOW_HOME=str(directory), AIRFLOW_CONFIG=str(directory / "etc" / "airflow.cfg")
        )
        if environment.get("LAKEDOCK_TASK_LOG_URL"):
            environment["AIRFLOW_CONN_TASK_LOGS"] = _s3_connection(environment)
        return [sys.executable, "-m", "airflow", *arguments]

    return command


def _s3_connection(environment: Environment) -> str:
    """Describe Airflow's connection. It has no keys, so the usual credential chain applies."""
    endpoint = environment.get("LAKEDOCK_S3_ENDPOINT", "")
    extra = {
        "endpoint_url": endpoint or None,
        "region_name": s3_region(environment, endpoint),
        "config_kwargs": {
            # Many other stores refuse boto3's checksums, while Amazon's Object Lock demands them.
            **({"request_checksum_calculation": "when_required"} if endpoint else {}),
            # A task is not over until its log is sent, so an outage must not hold it for long.
            "connect_timeout": 5,
            "retries": {"total_max_attempts": 2},
        },
    }
    return json.dumps({"conn_type": "aws", "extra": extra})


def _python(module: str) -> Callable[[Path, Environment], list[str]]:
    return lambda directory, environment: [sys.executable, "-m", module]


def _sftp(directory: Path, environment: Environment) -> list[str]:
    address, port = sftp_listener(environment)
    return [sys.executable, "-m", "lakedock.inbox.sftp", address, port]


def _web(directory: Path, environment: Environment) -> list[str]:
    return [
        *(sys.executable, "-m", "gunicorn", "webapp:create_app()"),
        f"--bind={environment['LAKEDOCK_BIND_ADDRESS']}:{environment['LAKEDOCK_WEB_PORT']}",
        f"--workers={environment['LAKEDOCK_WEB_WORKERS']}",
        f"--threads={environment['LAKEDOCK_WEB_THREADS']}",
        "--worker-class=webapp.server.worker.Worker",
        "--no-sendfile",  # It would bypass the worker's watch for stalled clients.
        "--preload",  # Workers share one import and the count of transfers.
        "--limit-request-field_size=1000000",  # Prepared statements travel in a header.
        "--timeout=120",
        "--graceful-timeout=5",
        "--no-control-socket",
    ]


_COMMANDS = {
    "postgres": _postgres,
    "spark": spark.connect_server,
    "spark-master": spark.master,
    "spark-worker": spark.worker,
    "trino-rules": _python("lakedock.sql.rules_server"),
    "trino": _trino,
    "airflow-api": _airflow("api-server"),
    "dag-processor": _airflow("dag-processor"),
    # Its log server would listen on every interface.
    "scheduler": _airflow("scheduler", "--skip-serve-logs"),
    "dispatcher": _python("lakedock.dispatcher"),
    "alerts": _python("lakedock.alerts"),
    "sftp": _sftp,
    "web": _web,
    "prepare": _python("lakedock_cli.stack.prepare"),
    "airflow-migrate": _airflow("db", "migrate"),
}
_TEMPLATES = {
    **{name: service.conf for name, service in SERVICES.items()},
    "spark-master": "spark-node",
    "spark-worker": "spark-node",
    "airflow-migrate": "airflow",
}


def _programs(home: Home, name: str, environment: Environment) -> Environment:
    """Find or install this service's programs, unless `up` has already done so."""
    if "LAKEDOCK_SERVICES" in environment:
        return {}
    from lakedock_cli.stack.install import install_for  # This is slow to import.

    return install_for(home, [name], environment)


def launch(name: str) -> None:
    home = Home.current()
    # Compose passes a setting that is left out as an empty one.
    given = {key: value for key, value in os.environ.items() if value}
    environment = {**DEFAULTS, **given, **home.read("environment")}
    environment.update(LAKEDOCK_HOME=str(home.path), LAKEDOCK_SERVICE=name)
    if name in ("spark-master", "spark-worker"):
        spark.master_address(environment)
    if name.startswith("spark"):
        spark.require_cluster_secret(environment)
    environment.update(_programs(home, name, environment))
    # Children of a killed earlier process could hold its port, its memory or a retried task.
    end_processes(home, name)

    # Starting from an empty directory also drops what that process had spilled to disk.
    directory = home.path / "run" / name
    shutil.rmtree(directory, ignore_errors=True)
    (directory / "tmp").mkdir(parents=True)
    os.chdir(directory)
    if conf := _TEMPLATES.get(name):
        render_folder(conf, directory / "etc", environment)

    try:
        command = _COMMANDS[name](directory, environment)
    except KeyError as error:
        raise StackError(f"{name} needs {error.args[0]}, which is not set.") from None
    environment.update(
        PYTHONUNBUFFERED="1",
        SPT_NOENV="1",  # Process titles must not overwrite the variables that mark a process.
        TMPDIR=str(directory / "tmp"),
        MALLOC_ARENA_MAX="2",
    )
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # It triples the time that imports take.
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in _COMMANDS:
        sys.exit(f"Name one of: {', '.join(_COMMANDS)}.")
    try:
        launch(sys.argv[1])
    except LakedockError as error:
        sys.exit(error.message)
