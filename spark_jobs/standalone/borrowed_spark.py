"""A Spark Connect server on this machine, borrowed for the length of one command."""

import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect.client.core import DefaultChannelBuilder, SparkConnectClient
from pyspark.sql.connect.session import SparkSession as ConnectSession

from lakedock.errors import UnavailableError
from lakedock.spark_check import check_spark
from spark_jobs.log_filter import silence_error_contexts

# All previews share one session, which is never released. Each new one would compile its code
# again, and leave a daemon of Python workers on the server.
_SESSION = "session_id=9b1d7a52-3c64-4e0f-8a57-d2e6f41c0b93;user_id=lakedock-preview"
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"  # pyspark.sql.functions chooses its kind by this.
_WATCH_SECONDS = 3


@contextmanager
def borrowed_spark(url: str) -> Iterator[SparkSession]:
    """If the server stops or hangs, a call fails. By default the client would wait ten minutes."""
    silence_error_contexts()
    channel = DefaultChannelBuilder(f"{url};{_SESSION}", [("grpc.enable_http_proxy", 0)])
    spark = ConnectSession.builder.channelBuilder(channel).create()
    spark.release_session_on_close = False
    spark.client.set_retry_policies([])
    spark.addTag(tag := str(uuid.uuid4()))
    was_connect = _CONNECT_MODE in os.environ
    os.environ.setdefault(_CONNECT_MODE, "1")
    finished = threading.Event()
    threading.Thread(target=_watch, args=(url, spark.client, finished), daemon=True).start()
    try:
        yield cast(SparkSession, spark)
    except KeyboardInterrupt:
        with suppress(PySparkException):
            spark.interruptTag(tag)  # The server would go on with the work.
        raise
    finally:
        spark.stop()
        finished.set()
        if not was_connect:
            del os.environ[_CONNECT_MODE]


def _watch(url: str, client: SparkConnectClient, finished: threading.Event) -> None:
    """The client's calls have no deadline, and end only when their channel is closed."""
    try:
        while not finished.wait(_WATCH_SECONDS):
            check_spark(url)
    except UnavailableError:
        client._channel.close()
