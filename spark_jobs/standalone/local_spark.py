"""A Spark of our own, for the length of one command."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from lakedock.errors import UnavailableError
from spark_jobs.log_filter import silence_error_contexts

_LOOPBACK = "127.0.0.1"
_STDERR = 2
_FOREIGN = ("SPARK_REMOTE", "SPARK_API_MODE", "SPARK_CONNECT_MODE_ENABLED", "PYSPARK_SUBMIT_ARGS")
# A short run gains nothing from the optimizing compiler, and starts in half the time without.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xss8m"
_SETTINGS = {
    "spark.master": "local[2]",
    "spark.app.name": "lakedock",
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.driver.memory": "2g",
    "spark.driver.maxResultSize": "0",
    "spark.io.encryption.enabled": "true",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
}


@contextmanager
def local_spark(java_home: Path) -> Iterator[SparkSession]:
    """Sets this process's environment, which is how pyspark is told what to start."""
    with tempfile.TemporaryDirectory(prefix="lakedock-spark-") as scratch:
        for foreign in _FOREIGN:
            os.environ.pop(foreign, None)
        os.environ.update(
            JAVA_HOME=str(java_home),
            SPARK_HOME=pyspark.__path__[0],
            SPARK_CONF_DIR=scratch,
            SPARK_LOCAL_DIRS=scratch,
            SPARK_LOCAL_IP=_LOOPBACK,
            PYSPARK_PYTHON=sys.executable,
            PYSPARK_DRIVER_PYTHON=sys.executable,
        )
        own = {
            "spark.driver.extraJavaOptions": f'{_JAVA_OPTIONS} "-Djava.io.tmpdir={scratch}"',
            "spark.sql.warehouse.dir": scratch,
        }
        silence_error_contexts()
        spark = _start(_SETTINGS | own, Path(scratch, "spark.log"))
        try:
            yield spark
        finally:
            spark.stop()


def _start(settings: dict[str, str], log: Path) -> SparkSession:
    """Java inherits standard error, and its messages are of no use unless it fails to start."""
    ours = os.dup(_STDERR)
    try:
        with log.open("wb") as sink:
            os.dup2(sink.fileno(), _STDERR)
        return SparkSession.builder.config(map=dict(settings)).getOrCreate()
    except PySparkRuntimeError as error:
        said = log.read_text(errors="replace").strip()[-2000:]
        raise UnavailableError(f"Spark could not start. Java said:\n{said}") from error
    finally:
        os.dup2(ours, _STDERR)
        os.close(ours)
