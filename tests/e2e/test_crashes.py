"""SIGKILL for each part during a load. Every file must settle, and readers see whole states."""

import threading
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from sqlalchemy import text

from lakedock.registry import db
from tests.support.api import checked
from tests.support.waiting import wait_for

pytestmark = pytest.mark.disruptive

ROWS = 5000
SETTLES_WITHIN = 180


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


def kill_task(stack, folder):
    """The process that holds the folder's lock, known by its end of that connection."""
    holder = text(
        "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE granted "
        "AND locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = :key"
    )

    def killed():
        with db.transaction() as session:
            port = session.scalar(holder, {"key": db.lock_key(folder.table)})
        for process in psutil.Process(stack.pid("scheduler")).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if any(link.laddr.port == port for link in process.net_connections("tcp")):
                    process.kill()
                    return True
        return False

    wait_for(killed, interval=0.02, what="a task to kill")


def kill(stack, folder, victim):
    if victim == "task":
        kill_task(stack, folder)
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
    ("victim", "stage"),
    [
        ("task", "bronze"),
        ("web worker", "bronze"),
        ("dispatcher", "reading"),
        ("scheduler", "silver"),
        ("postgres", "silver"),
        ("spark", "gold"),
    ],
)
def test_load_survives_a_kill(stack, admin, folder, victim, stage):
    def reached():
        events = checked(admin.get(f"/api/files/{file['id']}/events"), 200)["items"]
        return stage in [event["stage"] for event in events]

    with watching_gold(admin, folder):
        file = admin.upload(folder, "load.csv", content(victim), wait=False)
        wait_for(reached, interval=0.05, what=f"stage {stage}")
        kill(stack, folder, victim)
        settled = admin.wait_settled(file, timeout=SETTLES_WITHIN)
    assert (settled["status"], settled["counts"]["silver"]) == ("processed", ROWS)
    stack.wait_healthy()
    admin.wait_idle(folder)
    assert "Checked 1 of 1 folders, and found 0" in stack.run("verify", folder.path).stdout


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
