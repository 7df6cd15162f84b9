"""S3, a standalone Spark cluster and two sites, with no directory in common."""

import hashlib
import random
import subprocess

import httpx
import psutil
import pytest
from pyspark.sql import functions as F

from lakedock.errors import UnavailableError
from lakedock.registry import db
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import find_processes
from spark_jobs.lake.session import join_session
from tests.support.api import Api, checked, random_code
from tests.support.cluster import Machine, is_listening, running_cluster
from tests.support.markers import find_marker, in_contents
from tests.support.outages import job_of, wait_until_retried
from tests.support.personal import set_contract
from tests.support.pipeline import settings_with
from tests.support.seaweed import free_ports
from tests.support.stack import lakedock
from tests.support.views import SavedView
from tests.support.waiting import wait_for

pytestmark = pytest.mark.deployment

CONTRACT = """
model:
  fields:
    - {name: id, type: int, min: 0}
    - {name: email, type: string, pii: true, masking: hash}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("cluster")
    with running_cluster(root) as running, settings_with(**running.first.env):
        yield running


@pytest.fixture(scope="module")
def sites(cluster):
    token = cluster.first.token
    with Api(cluster.first.url, token) as one, Api(cluster.second.url, token) as other:
        yield one, other


def test_file_is_uploaded_viewed_deleted_and_erased(cluster, sites):
    one, other = sites
    kept, erased, personal = (random_code("mark") for _ in range(3))
    folder = one.make_folder()
    set_contract(other, folder, CONTRACT)
    content = f"id,note,email\n2,{erased},{personal}\n-3,{erased},x\n"
    one.upload(folder, "kept.csv", f"id,note,email\n1,{kept},ann\n", wait=False)
    file = other.upload(folder, "erased.csv", content)
    assert file["status"] == "processed", file
    assert one.get(f"/api/files/{file['id']}/original").text == content

    salt = cluster.first.env["LAKELOGIC_PII_SALT"]
    masked = [hashlib.sha256((salt + email).encode()).hexdigest() for email in ("ann", personal)]
    rows = [[kept, masked[0]], [erased, masked[1]]]
    query = f"SELECT note, email FROM gold.{folder.table}"
    assert other.sql(f"{query} ORDER BY id") == rows
    view = SavedView(one, query).settle()
    assert view.rows(columns="note, email") == sorted(rows, key=repr)

    def holding(marker):
        found = in_contents(cluster.seaweed.everything("versioned"), marker)
        return {key.removeprefix("warehouse/").partition("/")[0] for key in found}

    assert holding(erased) == {"raw", "bronze", "silver", "gold", "quarantine"}
    assert holding(personal) == {"raw"}
    # As a writer that was killed leaves it.
    client = cluster.seaweed.store("versioned").client
    client.create_multipart_upload(Bucket="versioned", Key=f"warehouse/gold/{view.table}/data/a")

    checked(one.delete(f"/api/files/{file['id']}"), 202)
    assert other.wait_settled(file)["status"] == "deleted"
    assert view.settle().rows(columns="note, email") == one.sql(query) == rows[:1]
    assert holding(erased) == holding(masked[1]) == holding(personal) == set()
    assert holding(kept) == {"raw", "bronze", "silver", "gold"}
    assert [key for key in cluster.seaweed.unfinished_uploads("versioned") if "gold" in key] == []
    assert in_contents(cluster.seaweed.everything("plain"), erased, personal) == []
    assert find_marker(cluster.first, erased, personal) == []
    others = [cluster.second.home, *(worker.home.path for worker in cluster.workers)]
    search = ["grep", "-rlF", "-e", erased, "-e", personal, *others]
    assert subprocess.run(search).returncode == 1

    cluster.second.run("verify")
    for stack in (cluster.first, cluster.second):
        assert [*stack.home.glob("raw/*"), *stack.home.glob("warehouse/*")] == []


def test_large_file_goes_in_parts_and_its_task_logs_go_to_s3(cluster, sites):
    one, other = sites
    folder, chance = one.make_folder(), random.Random(0)
    content = "id,text\n" + "".join(f"{n},x{chance.randbytes(500).hex()}\n" for n in range(12_000))
    file = one.upload(folder, "large.csv", content)
    assert other.sql(f"SELECT count(DISTINCT text) FROM gold.{folder.table}") == [[12_000]]
    assert other.get(f"/api/files/{file['id']}/original").text == content

    run_id, env = job_of(file).run_id, cluster.first.env
    logs = cluster.seaweed.store("plain")
    path = f"dag_id=process_file/run_id={run_id}/task_id=load"
    assert wait_for(lambda: list(logs.list(path)), what="the task's log")
    assert list((cluster.first.home / "logs" / "tasks" / path).glob("*.log")) == []
    with httpx.Client(base_url=env["LAKEDOCK_AIRFLOW_URL"], trust_env=False, timeout=60) as airflow:
        sign_in = {"username": "admin", "password": env["LAKEDOCK_AIRFLOW_PASSWORD"]}
        token = airflow.post("/auth/token", json=sign_in).json()["access_token"]
        log = f"/api/v2/dags/process_file/dagRuns/{run_id}/taskInstances/load/logs/1"
        shown = airflow.get(log, headers={"Authorization": f"Bearer {token}"})
    assert "Read 12000 records" in shown.text


def homes_that_run_python():
    def home(_):
        import os

        return os.environ["LAKEDOCK_HOME"]

    tasks = join_session("test").range(0, 8, numPartitions=8)
    return {row[0] for row in tasks.select(F.udf(home, useArrow=False)("id")).collect()}


def test_python_runs_on_both_workers(cluster):
    assert homes_that_run_python() == {str(worker.home.path) for worker in cluster.workers}


def test_second_machine_runs_only_what_has_no_address(cluster):
    services = cluster.second.status()["services"]
    assert {name: each["healthy"] for name, each in services.items()} == dict.fromkeys(
        ("trino-rules", "dispatcher", "alerts", "sftp", "web"), True
    )
    assert httpx.get(f"{cluster.second.url}/healthz", trust_env=False, timeout=30).is_success


def test_spark_without_tls_still_needs_its_token(cluster):
    url = cluster.second.env["LAKEDOCK_SPARK_URL"].replace("token=", "token=wrong")
    with settings_with(LAKEDOCK_SPARK_URL=url), pytest.raises(UnavailableError):
        join_session("test")


def test_spark_listens_on_loopback_and_shows_no_secret(cluster):
    homes = [Home(cluster.first.home), cluster.master.home, *(w.home for w in cluster.workers)]
    processes = [process for home in homes for process in find_processes(home)]
    jvms = [process for process in processes if process.name() == "java"]
    links = [link for jvm in jvms for link in jvm.net_connections()]
    assert {link.laddr.ip for link in links if link.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    commands = " ".join(word for jvm in jvms for word in jvm.cmdline())
    assert commands.count("CoarseGrainedExecutorBackend") == 2
    for name in ("LAKEDOCK_SPARK_SECRET", "LAKELOGIC_PII_KEY", "AWS_SECRET_ACCESS_KEY"):
        assert cluster.first.env[name] not in commands


def test_worker_with_another_secret_is_turned_away(cluster):
    settings = cluster.workers[0].settings | {"LAKEDOCK_SPARK_SECRET": "another"}
    stranger = Machine(cluster.root / "stranger", "spark-worker", settings).start()
    try:
        wait_for(lambda: "Failed to connect to master" in stranger.log.read_text(), timeout=60)
    finally:
        stranger.stop()


def test_prepare_needs_only_settings_and_can_be_repeated(cluster):
    machine = Machine(cluster.root / "prepare", "prepare", cluster.second.given).start()
    assert machine.process.wait() == 0, machine.log.read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"LAKEDOCK_RAW_URL": "s3://absent"}, "s3://absent, cannot be used (NoSuchBucket)"),
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "cannot be used (SignatureDoesNotMatch)"),
        ({"LAKEDOCK_SPARK_SECRET": ""}, "needs LAKEDOCK_SPARK_SECRET"),
        ({"LAKEDOCK_SPARK_MASTER": "spark://127.0.0.1:{port}"}, "No Spark master answers"),
    ],
)
def test_up_says_which_setting_is_wrong(cluster, tmp_path, settings, message):
    [port] = free_ports(1)
    wrong = {name: value.format(port=port) for name, value in settings.items()}
    done = lakedock("up", home=tmp_path, check=False, **cluster.first.given | wrong)
    assert done.returncode == 1
    assert message in done.stderr


def test_cluster_outlives_its_master_and_a_worker(cluster):
    for machine in (cluster.master, *cluster.workers):
        machine.stop()
    cluster.master.start()
    port = int(cluster.master.settings["LAKEDOCK_SPARK_MASTER"].rpartition(":")[2])
    wait_for(lambda: is_listening(port), what="the Spark master")
    cluster.workers[0].start()
    assert homes_that_run_python() == {str(cluster.workers[0].home.path)}


def test_unreachable_store_refuses_uploads_and_loses_no_accepted_file(cluster, sites):
    one, other = sites
    folder = one.make_folder()
    with db.exclusive(folder.table):  # Holds the file's job at its first step.
        accepted = one.upload(folder, "accepted.csv", "id\n1\n2\n", wait=False)
        cluster.seaweed.stop()
    try:
        for size in (1, 20_000_000):
            refused = other.post(f"{folder.url}/files", files={"file": ("b.csv", "1" * size)})
            assert "Send it again later" in checked(refused, 503)["error"]["message"]
        checks = checked(one.get("/healthz?only=registry,raw,warehouse"), 503)["checks"]
        assert checks == {"registry": True, "raw": False, "warehouse": False}
        assert "file store cannot be used" in wait_until_retried(accepted).last_failure
    finally:
        cluster.seaweed.start()

    assert one.wait_settled(accepted)["status"] == "processed"
    assert other.sql(f"SELECT id FROM gold.{folder.table} ORDER BY id") == [[1], [2]]
    listed = checked(one.get(f"{folder.url}/files"), 200)["items"]
    assert [file["name"] for file in listed] == ["accepted.csv"]
