"""The pipeline's two Spark Connect sessions, which every task joins. In one, Comet is on."""

import os
import uuid
from contextlib import suppress
from typing import cast

import grpc
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect import proto
from pyspark.sql.connect.client.core import SparkConnectClient
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession as ConnectSession
from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from lakedock.errors import UnavailableError
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from registry_schema import SharedValue
from spark_jobs.log_filter import silence_error_contexts

_PLAIN, _NATIVE = "spark_session", "spark_native_session"
# Clients are never released. A garbage-collected one shuts down the thread pool that all of them
# share, and deadlocks if the collection happens on one of its threads.
_clients: dict[tuple[int, str], list[SparkSession]] = {}


def join_session(tag: str) -> SparkSession:
    """Join the plain session, once every earlier operation under `tag` has ended in both."""
    _join(_NATIVE, tag, end_earlier=True)
    return _join(_PLAIN, tag, end_earlier=True)


def shared_session(tag: str, *, native: bool) -> SparkSession:
    """Call `join_session` first. On a server without Comet, the two sessions do the same."""
    spark = _join(_NATIVE if native else _PLAIN, tag, end_earlier=False)
    if native:
        spark.conf.set("spark.comet.enabled", "true")  # A restarted server has forgotten it.
    return spark


def _join(name: str, tag: str, *, end_earlier: bool) -> SparkSession:
    """A session is shared because each new one leaks a JDBC pool on the server, and because only
    the session that began an operation can interrupt it. Never stop it.
    """
    session_id = _session_id(name)
    url = _client_url(get_settings().spark_url.get_secret_value())
    separator = ";" if "/;" in url else "/;"
    remote = f"{url.rstrip('/;')}{separator}session_id={session_id};user_id=lakedock"
    made = _clients.setdefault((os.getpid(), remote), [])
    is_new = not made or _client_of(made[-1]).is_closed
    if is_new:
        made.append(_connect(remote))
    spark = made[-1]
    try:
        spark.version  # noqa: B018 - A server that has just started makes the session here.
        if end_earlier:
            _end_operations(_client_of(spark), tag)
    except PySparkException as error:
        _client_of(spark).close()  # It may know a server that has since been restarted.
        if "SESSION_CLOSED" in str(error):
            _forget(name, session_id)  # The session timed out, and its id cannot be reused.
        elif is_new:
            raise UnavailableError("Spark is not answering.") from error
        return _join(name, tag, end_earlier=end_earlier)
    use_tag(spark, tag)
    return spark


def use_tag(spark: SparkSession, tag: str) -> None:
    """Make this the only tag of the thread's next operations."""
    spark.clearTags()
    spark.addTag(tag)


def _client_url(url: str) -> str:
    """Send the token as a header, since `token=` makes the client insist on TLS."""
    if "use_ssl=false" in url.lower().split(";"):
        return url.replace(";token=", ";authorization=Bearer%20")
    return url


def _connect(remote: str) -> SparkSession:
    silence_error_contexts()
    spark: SparkSession = SparkSession.builder.remote(remote).create()
    # By default the client waits ten minutes for a dead server. The job does its own retries.
    _client_of(spark).set_retry_policies([DefaultPolicy(max_retries=3, max_backoff=1000)])
    return spark


def _client_of(spark: SparkSession) -> SparkConnectClient:
    return cast(ConnectSession, spark).client


def _end_operations(client: SparkConnectClient, tag: str) -> None:
    # The write of a killed task goes on in the server, and would commit after its retry's.
    for operation_id in client.interrupt_tag(tag) or []:
        request = proto.ReattachExecuteRequest(
            session_id=client._session_id,
            user_context=proto.UserContext(user_id="lakedock"),
            operation_id=operation_id,
        )
        # The stream ends, usually with an error, only once the operation has stopped.
        with suppress(grpc.RpcError):
            for _ in client._stub.ReattachExecute(request, metadata=client._builder.metadata()):
                pass


def _session_id(name: str) -> str:
    with transaction() as session:
        first = insert(SharedValue).values(name=name, value=str(uuid.uuid4()))
        session.execute(first.on_conflict_do_nothing())
        return session.get_one(SharedValue, name).value


def _forget(name: str, session_id: str) -> None:
    with transaction() as session:
        session.execute(delete(SharedValue).filter_by(name=name, value=session_id))
