import os
import signal
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql.connect import proto

from lakedock import spark_check
from lakedock.errors import UnavailableError
from lakedock.spark_check import check_spark
from tests.support.waiting import wait_for


@pytest.fixture
def url(spark, services):
    return services.env["LAKEDOCK_SPARK_URL"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(spark_check, "_TIMEOUT_SECONDS", 0.5)


def test_the_request_is_what_sparks_own_client_would_send():
    expected = proto.ExecutePlanRequest(session_id=str(uuid.uuid4()))
    expected.user_context.user_id = "lakedock-health"
    expected.plan.root.sql.query = spark_check._QUERY
    assert (
        proto.ExecutePlanRequest.FromString(spark_check._request(expected.session_id)) == expected
    )


def test_spark_answers_only_to_its_token(url):
    check_spark(url)
    with pytest.raises(UnavailableError, match="UNAUTHENTICATED"):
        check_spark(url.replace(";token=", ";token=x"))


def test_an_open_port_is_not_enough(impatient):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnavailableError):
        check_spark(f"sc://127.0.0.1:{silent.getsockname()[1]}")


def test_a_session_that_spark_has_ended_is_replaced(url, spark, monkeypatch):
    ended = str(uuid.uuid4())
    monkeypatch.setattr(spark_check, "_session_ids", [ended])
    check_spark(url)
    release = proto.ReleaseSessionRequest(session_id=ended)
    release.user_context.user_id = "lakedock-health"
    spark.client._stub.ReleaseSession(release, metadata=spark.client._builder.metadata())

    check_spark(url)

    assert spark_check._session_ids != [ended]


@pytest.mark.disruptive
def test_a_paused_spark_fails_until_it_goes_on(url, services, impatient, monkeypatch):
    pid = services.pid("spark")
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(UnavailableError, match="DEADLINE_EXCEEDED"):
            check_spark(url)
    finally:
        os.kill(pid, signal.SIGCONT)
    monkeypatch.undo()
    check_spark(url)


@pytest.mark.disruptive
def test_spark_is_healthy_while_every_slot_has_a_task(url, spark, tmp_path):
    slots = int(spark.conf.get("spark.master").removeprefix("local[").removesuffix("]"))

    def hold(batches):
        import time

        (tmp_path / str(uuid.uuid4())).touch()
        while not (tmp_path / "released").exists():
            time.sleep(0.1)
        yield from batches

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(spark.range(0, slots, 1, slots).mapInArrow(hold, "id long").count)
        try:
            wait_for(lambda: len(list(tmp_path.iterdir())) == slots, what="every slot to be taken")
            check_spark(url)
        finally:
            (tmp_path / "released").touch()
        assert job.result() == slots
