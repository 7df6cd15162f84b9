"""Previews files in the local stack's Spark where that gives the same result, or in our own."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pyspark.sql import SparkSession

from lakedock.errors import UnavailableError
from lakedock.spark_check import check_spark
from lakedock_cli.console import say
from lakedock_cli.stack.environment import running_environment
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.placement import uses_spark_cluster
from spark_jobs.standalone.preview import Preview

# The rows of a larger file could take the memory that the stack's loads need.
_LARGEST_BYTES = 20_000_000
_PATIENCE_SECONDS = 2


def stack_spark_url(home: Home, files: Iterable[Path], secrets: Iterable[str]) -> str | None:
    """The address of the stack's Spark, if it can preview these files.

    `secrets` names the variables that masks need. The server's workers have the stack's values,
    which a preview uses only for a user who has set the same.
    """
    try:
        stack = running_environment(home)
    except (StackError, OSError):
        return None
    if "spark" not in stack.get("LAKEDOCK_SERVICES", "").split(","):
        return None
    if uses_spark_cluster(stack):  # Its workers cannot read this machine's temporary files.
        return None
    if any(os.environ.get(variable) != stack.get(variable) for variable in secrets):
        return None
    if any(path.stat().st_size > _LARGEST_BYTES for path in files):
        return None
    # The setting's host may be another machine's name for this server.
    token = stack["LAKEDOCK_SPARK_URL"].partition(";token=")[2].partition(";")[0]
    return f"sc://localhost:{stack['LAKEDOCK_SPARK_PORT']}/;token={token}"


def preview_each(
    files: Sequence[Path],
    url: str | None,
    preview: Callable[[SparkSession, Path], Preview],
    report: Callable[[Preview], None],
) -> None:
    """Report each file once, in order. A Spark of our own does what the one at `url` does not."""
    done = _preview_in_stack(files, url, preview, report) if url else 0
    if done == len(files):
        return
    if url:
        say("The stack's Spark is not available, so this preview starts its own.")
    from lakedock_cli.stack.install import java_home
    from spark_jobs.standalone.local_spark import local_spark

    with local_spark(java_home()) as spark:
        for path in files[done:]:
            report(preview(spark, path))


def _preview_in_stack(
    files: Sequence[Path],
    url: str,
    preview: Callable[[SparkSession, Path], Preview],
    report: Callable[[Preview], None],
) -> int:
    """Return the number of files that were reported."""
    if not _answers(url):
        return 0
    from spark_jobs.standalone.borrowed_spark import borrowed_spark  # It is slow to import.

    with borrowed_spark(url) as spark:
        for done, path in enumerate(files):
            try:
                result = preview(spark, path)
            except Exception:  # If the server was not the cause, our own Spark raises it again.
                return done
            report(result)
    return len(files)


def _answers(url: str) -> bool:
    with suppress(UnavailableError):
        check_spark(url, _PATIENCE_SECONDS)
        return True
    return False
