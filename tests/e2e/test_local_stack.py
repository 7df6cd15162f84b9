"""The running stack: what it exposes, and how it comes back."""

import ipaddress
import os
import signal
from contextlib import suppress

import grpc
import httpx
import psutil
import pytest
from pyspark.errors import PySparkException
from pyspark.sql.connect import proto
from pyspark.sql.connect.proto.base_pb2_grpc import SparkConnectServiceStub

from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import find_processes
from lakedock_cli.stack.services import SERVICES
from tests.support.api import random_code
from tests.support.stack import lakedock
from tests.support.waiting import wait_for


def family_of(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def whole_stack(stack):
    return family_of(psutil.Process(stack.pid("postgres")).ppid())


def survivors(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def test_status_lists_every_service_as_healthy(stack):
    status = stack.status()
    assert status["url"] == stack.url
    assert status["airflowUrl"] == stack.env["LAKEDOCK_AIRFLOW_URL"]
    assert {name: s["healthy"] for name, s in status["services"].items()} == dict.fromkeys(
        SERVICES, True
    )
    assert stack.url.endswith(f":{status['services']['web']['port']}")


def test_health_covers_each_dependency(stack):
    def healthy():
        response = httpx.get(f"{stack.url}/healthz", timeout=60, trust_env=False)
        return response.status_code == 200 and response.json()

    names = ("registry", "raw", "warehouse", "dispatcher", "alerts")
    names += ("airflow", "dags", "spark", "trino")
    assert wait_for(healthy)["checks"] == dict.fromkeys(names, True)


def test_everything_listens_on_loopback_only(stack):
    pids = {process.pid for process in whole_stack(stack)}
    listening = [
        link.laddr
        for link in psutil.net_connections("tcp")
        if link.pid in pids and link.status == psutil.CONN_LISTEN
    ]
    assert {int(port) for port in Home(stack.home).read("ports").values()} <= {
        a.port for a in listening
    }
    assert [a for a in listening if not ipaddress.ip_address(a.ip).is_loopback] == []


def test_spark_refuses_a_client_without_the_token(stack):
    with grpc.insecure_channel(f"127.0.0.1:{stack.env['LAKEDOCK_SPARK_PORT']}") as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            SparkConnectServiceStub(channel).Config(proto.ConfigRequest(), timeout=60)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_sparks_log_names_an_error_but_not_the_value(stack, spark):
    marker = random_code("cell")
    rows = spark.range(1).selectExpr(f"CAST(concat('{marker}', id) AS bigint)")
    with pytest.raises(PySparkException, match=marker):
        rows.collect()

    log = Home(stack.home).log("spark")
    wait_for(lambda: "Executor org.apache.spark.SparkNumberFormatException" in log.read_text(), 30)
    assert marker not in log.read_text()


@pytest.mark.deployment
def test_a_second_home_whose_service_will_not_start_leaves_the_first_alone(stack, tmp_path):
    pids = stack.supervisor.pids()
    done = lakedock("up", home=tmp_path, check=False, LAKEDOCK_SPARK_MEMORY="plenty")

    assert done.returncode == 1
    assert "spark will not start" in done.stderr
    assert str(tmp_path / "logs" / "spark.log") in done.stderr
    assert "-Xmxplenty" in done.stderr
    assert "Traceback" not in done.stderr
    assert find_processes(Home(tmp_path)) == []
    assert stack.supervisor.pids() == pids


@pytest.mark.disruptive
@pytest.mark.parametrize(
    "service",
    ["web", *(pytest.param(s, marks=pytest.mark.deployment) for s in ("scheduler", "postgres"))],
)
def test_a_killed_service_comes_back_although_its_children_linger(stack, service):
    children = family_of(stack.pid(service))[1:]
    assert children
    for child in survivors(children):
        with suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGSTOP)  # So that it cannot notice, and leave by itself.

    stack.kill(service)
    stack.wait_healthy()
    assert survivors(children) == []


@pytest.mark.deployment
@pytest.mark.disruptive
def test_down_leaves_no_process_and_up_finds_the_same_data(stack, admin):
    folder = admin.make_folder()
    admin.upload(folder, "before.csv", b"zip\n02134\n")
    processes = whole_stack(stack)

    stack.run("down")
    try:
        assert survivors(processes) == []
        assert stack.run("status", check=False).returncode == 1
    finally:
        stack.up()

    assert admin.sql(f"SELECT * FROM gold.{folder.table}") == [["02134"]]
    assert admin.upload(folder, "after.csv", b"zip\n07030\n")["status"] == "processed"
