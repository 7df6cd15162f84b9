"""SIGKILL for each part during a load. Every file must settle, and readers see whole states."""

import threading
from contextlib import closing, contextmanager, suppress

import httpx
import psutil
import psycopg
import pytest
from sqlalchemy import text

from lakedock.registry import db
from lakedock_cli.stack.databases import plain_url
from tests.support.api import random_code
from tests.support.dispatching import LOCK_HOLDER
from tests.support.markers import find_marker
from tests.support.outages import job_of
from tests.support.pipeline import breaches_of
from tests.support.waiting import wait_for

pytestmark = pytest.mark.disruptive

ROWS = 5000
SETTLES_WITHIN = 180
STEPS = ("bronze", "silver", "gold")


def content(batch):
    return "batch,n\n" + "".join(f"{batch},{n}\n" for n in range(ROWS))


@contextmanager
def watching_gold(admin, folder):
    """Collects each answer's rows for each batch. Only an outage may answer otherwise."""
    seen, faults, stop = [], [], threading.Event()
    query = {"sql": f"SELECT count(*) FROM lake.gold.{folder.table} GROUP BY batch"}

    def poll():
        while not stop.wait(0.5):
            with suppress(httpx.TransportError):
                answer = admin.post("/api/query", json=query)
                if answer.status_code == 200:
                    seen.append([count for (count,) in answer.json()["rows"]])
                elif answer.status_code != 503:
                    faults.append(answer.text)

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert faults == []
    assert seen
    assert all(counts and set(counts) == {ROWS} for counts in seen)


@contextmanager
def blocking_commits(stack, layer, folder):
    """Lock the table's row in the catalog. Yields a function that says whether a commit waits."""
    row = "SELECT FROM iceberg_tables WHERE table_namespace = %s AND table_name = %s FOR UPDATE"
    waiting = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with closing(psycopg.connect(plain_url(stack.env["LAKEDOCK_CATALOG_URL"]))) as catalog:
        assert catalog.execute(row, [layer, folder.table]).rowcount == 1
        yield lambda: catalog.execute(waiting).rowcount > 0


def port_of_task(folder):
    """The client's port of the connection that holds the folder's lock, if one does."""
    holder = text(f"SELECT client_port {LOCK_HOLDER}")
    with db.transaction() as session:
        return session.scalar(holder, {"key": db.lock_key(folder.table)})


def task_at(stack, port):
    for process in psutil.Process(stack.pid("scheduler")).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(link.laddr.port == port for link in process.net_connections("tcp")):
                return process
    pytest.fail("No task holds the folder's lock")


def kill(stack, victim, task_port):
    if victim == "task":
        task_at(stack, task_port).kill()
    elif victim == "web worker":
        for worker in psutil.Process(stack.pid("web")).children():
            worker.kill()
    else:
        stack.kill(victim)


@pytest.fixture(scope="module")
def folder(admin):
    folder = admin.make_folder()
    admin.upload(folder, "first.csv", content("first"))
    return folder


@pytest.mark.parametrize(
    ("victim", "step", "ends_the_task"),
    [
        ("task", "bronze", True),
        ("web worker", "bronze", False),
        ("dispatcher", "bronze", False),
        pytest.param("scheduler", "silver", True, marks=pytest.mark.deployment),
        # The task may fail, or Spark may reconnect in time.
        pytest.param("postgres", "silver", False, marks=pytest.mark.deployment),
        ("spark", "gold", True),
    ],
)
def test_load_survives_a_kill(stack, admin, folder, victim, step, ends_the_task):
    with watching_gold(admin, folder):
        with blocking_commits(stack, step, folder) as commit_waits:
            file = admin.upload(folder, "load.csv", content(victim), wait=False)
            wait_for(commit_waits, what=f"the commit of {step}")
            held, task_port = job_of(file), port_of_task(folder)
            assert (held.steps_done, admin.file(file)["stage"]) == (STEPS.index(step), step)
            kill(stack, victim, task_port)
            if ends_the_task:
                wait_for(lambda: port_of_task(folder) != task_port, what="the task to end")
                assert job_of(file).steps_done == held.steps_done
        settled = admin.wait_settled(file, timeout=SETTLES_WITHIN)
    assert (settled["status"], settled["counts"]["silver"]) == ("processed", ROWS)
    stack.wait_healthy()
    admin.wait_idle(folder)
    if ends_the_task:
        assert job_of(file).attempt > held.attempt
    assert breaches_of(folder) == []


@pytest.mark.deployment
def test_trino_recovers_when_only_its_idle_connections_are_dropped(stack, admin, folder):
    pid = stack.pid("trino")
    ports = [link.laddr.port for link in psutil.Process(pid).net_connections("tcp")]
    drop = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE client_port = ANY(%s)"
    with psycopg.connect(plain_url(stack.env["LAKEDOCK_CATALOG_URL"])) as catalog:
        assert catalog.execute(drop, [ports]).rowcount >= 2  # One for each catalog.
    wait_for(lambda: stack.pid("trino") != pid, what="Trino to be restarted")
    stack.wait_healthy()
    assert admin.sql(f"SELECT count(*) FROM gold.{folder.table} WHERE batch = 'first'") == [[ROWS]]


@pytest.mark.deployment
def test_erasure_survives_a_kill(stack, admin):
    folder, marker = admin.make_folder(), random_code("person")
    admin.upload(folder, "people.csv", f"name,n\n{marker},1\nBob,2\n")
    with blocking_commits(stack, "silver", folder) as commit_waits:
        body = {"vendor": folder.vendor, "column": "name", "value": marker}
        url = admin.post("/api/erasures", json=body).headers["Location"]
        wait_for(commit_waits, what="the commit of silver")
        kill(stack, "task", port_of_task(folder))
    admin.wait_idle(folder, timeout=SETTLES_WITHIN)

    assert admin.get(url).json()["state"] == "done"
    assert admin.sql(f"SELECT * FROM gold.{folder.table}") == [["Bob", 2]]
    assert find_marker(stack, marker) == breaches_of(folder) == []


@pytest.mark.deployment
def test_upload_accepted_while_airflow_is_down_is_processed_when_it_is_back(stack, admin, folder):
    airflow = ["scheduler", "airflow-api"]
    stack.supervisor.stop(airflow)
    try:
        file = admin.upload(folder, "load.csv", content("waited"), wait=False)
        log = stack.home / "logs" / "dispatcher.log"
        wait_for(lambda: f"file={file['id']} waits for Airflow" in log.read_text())
        assert admin.file(file)["status"] == "uploaded"
    finally:
        stack.supervisor.start(airflow)
    assert admin.wait_settled(file, timeout=SETTLES_WITHIN)["status"] == "processed"
