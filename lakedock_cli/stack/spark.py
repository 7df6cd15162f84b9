"""The start commands of Spark: the Connect server, and a standalone master and its workers."""

import os
import re
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.placement import own_address, uses_spark_cluster
from lakedock_cli.stack.templates import CONF, render


def spark_home() -> Path:
    spec = find_spec("pyspark")  # Importing it would take seconds.
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent


def require_cluster_secret(environment: Mapping[str, str]) -> None:
    if uses_spark_cluster(environment) and not environment.get("LAKEDOCK_SPARK_SECRET"):
        raise StackError(
            "A Spark cluster needs LAKEDOCK_SPARK_SECRET. Give the same long random value to "
            "the master, the workers and the Connect server."
        )


def master_address(environment: Mapping[str, str]) -> tuple[str, int]:
    found = re.fullmatch(r"spark://([^:,]+):(\d{1,5})", environment["LAKEDOCK_SPARK_MASTER"])
    if not found:
        raise StackError("Set LAKEDOCK_SPARK_MASTER to the master's address: spark://HOST:PORT.")
    return found[1], int(found[2])


def connect_server(directory: Path, environment: dict[str, str]) -> list[str]:
    token = environment["LAKEDOCK_SPARK_URL"].partition(";token=")[2].partition(";")[0]
    _point_at_spark(directory, environment)
    environment.update(
        SPARK_CONNECT_AUTHENTICATE_TOKEN=token, SPARK_LOCAL_IP=environment["LAKEDOCK_BIND_ADDRESS"]
    )
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    return ["bash", str(spark_home() / "bin" / "spark-submit"), "--class", server, "spark-internal"]


def master(directory: Path, environment: dict[str, str]) -> list[str]:
    command = _node("master.Master", directory, environment)
    return [*command, "--port", str(master_address(environment)[1])]


def worker(directory: Path, environment: dict[str, str]) -> list[str]:
    # Executors inherit this, so a worker's jars need not lie where the server's do.
    environment["SPARK_DIST_CLASSPATH"] = environment["LAKEDOCK_SPARK_JARS"]
    environment["SPARK_LOCAL_DIRS"] = str(directory / "tmp")
    command = _node("worker.Worker", directory, environment)
    host, port = master_address(environment)
    return [*command, "--work-dir", str(directory / "work"), f"spark://{host}:{port}"]


def _node(role: str, directory: Path, environment: dict[str, str]) -> list[str]:
    logging = render(CONF / "spark" / "log4j2.properties", {}, str)
    (directory / "etc" / "log4j2.properties").write_text(logging)
    _point_at_spark(directory, environment)
    environment.update(
        SPARK_LOCAL_IP="127.0.0.1",  # This binds only the web UI. `--host` binds the service.
        SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true",
    )
    return [
        *("bash", str(spark_home() / "bin" / "spark-class"), f"org.apache.spark.deploy.{role}"),
        *("--host", own_address(environment), "--webui-port", "0"),
    ]


def _point_at_spark(directory: Path, environment: dict[str, str]) -> None:
    python = sys.executable
    if uses_spark_cluster(environment):
        # The server tells executors which Python to run. By this name, each finds its own.
        python = "python3"
        path = [str(Path(sys.executable).parent), environment.get("PATH", os.defpath)]
        environment["PATH"] = os.pathsep.join(path)
    environment.update(
        SPARK_HOME=str(spark_home()),
        SPARK_CONF_DIR=str(directory / "etc"),
        PYSPARK_PYTHON=python,
        PYSPARK_DRIVER_PYTHON=sys.executable,
    )
