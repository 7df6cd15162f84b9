"""What an admin sees and does in Airflow, through the API that its UI uses."""

import pytest

from lakedock.dispatcher.airflow import Airflow
from lakedock.registry import db
from lakedock.registry.jobs import DAGS, enqueue
from lakedock.settings import get_settings
from registry_schema import JobKind
from tests.support.api import checked, random_code
from tests.support.waiting import wait_for

DAG = "/api/v2/dags/process_file"


class Console(Airflow):
    def call(self, method, path, body=None):
        return checked(self._send(method, path, body), 200)

    def wait(self, run_id, dag_id="process_file"):
        """The state of each task, once the run has ended."""
        wait_for(lambda: self.run_state(dag_id, run_id) in ("success", "failed"), timeout=300)
        tasks = self.call("GET", f"/api/v2/dags/{dag_id}/dagRuns/{run_id}/taskInstances")
        return {task["task_id"]: task["state"] for task in tasks["task_instances"]}

    def clear(self, run_id):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": run_id}
        self.call("POST", f"{DAG}/clearTaskInstances", body)


@pytest.fixture(scope="module")
def airflow(stack):
    return Console(get_settings())


@pytest.fixture(scope="module")
def loaded(admin, airflow):
    folder = admin.make_folder()
    file = admin.upload(folder, "a.csv", "item,n\na,1\nb,2\n")
    run_id = events(admin, file)[-1]["runId"]
    airflow.wait(run_id)
    return folder, file, run_id


def events(admin, file):
    return checked(admin.get(f"/api/files/{file['id']}/events?limit=200"), 200)["items"]


def reruns(admin, file):
    return [event["note"] for event in events(admin, file) if "Airflow" in (event["note"] or "")]


def assert_loaded_once(admin, folder, file):
    admin.wait_idle(folder)
    assert admin.file(file)["status"] == "processed"
    assert admin.sql(f"SELECT item FROM lake.bronze.{folder.table} ORDER BY 1") == [["a"], ["b"]]


def test_run_shows_each_step_in_its_log(airflow, loaded):
    folder, file, run_id = loaded
    assert airflow.wait(run_id) == {"load": "success"}
    log = str(airflow.call("GET", f"{DAG}/dagRuns/{run_id}/taskInstances/load/logs/1")["content"])
    assert f"file={file['id']}" in log
    assert all(f"{step} of {folder.table}" in log for step in ("bronze", "silver", "gold"))


def test_files_that_wait_share_a_run(admin):
    folder = admin.make_folder()
    with db.exclusive(folder.table):  # Holds the first file's job at its first step.
        files = [admin.upload(folder, f"{n}.csv", f"n\n{n}\n", wait=False) for n in range(5)]
    admin.wait_idle(folder)
    assert len({events(admin, file)[-1]["runId"] for file in files}) == 1
    assert admin.sql(f"SELECT count(*), sum(n) FROM gold.{folder.table}") == [[5, 10]]


def test_clearing_runs_the_file_again(admin, airflow, loaded):
    folder, file, run_id = loaded
    before = len(reruns(admin, file))
    airflow.clear(run_id)
    assert set(airflow.wait(run_id).values()) == {"success"}
    assert_loaded_once(admin, folder, file)
    assert reruns(admin, file)[before:] == ["Re-run from Airflow: cleared."]


def test_trigger_on_a_busy_folder_queues_the_file_and_skips(admin, airflow, loaded):
    folder, file, _ = loaded
    run_id = random_code("manual_")
    with db.exclusive(folder.table):  # Holds the other file's job at its first step.
        admin.upload(folder, "empty.csv", "item,n\n", wait=False)
        airflow.trigger("process_file", run_id, {"file_id": file["id"]})
        assert set(airflow.wait(run_id).values()) == {"skipped"}
        assert admin.file(file)["status"] == "processing"
    assert_loaded_once(admin, folder, file)
    assert reruns(admin, file)[-1] == "Re-run from Airflow: triggered."


def test_old_run_of_an_archived_file_changes_nothing(admin, airflow, loaded):
    folder, file, run_id = loaded
    checked(admin.post(f"/api/files/{file['id']}/archive"), 202)
    admin.wait_idle(folder)
    history = events(admin, file)
    airflow.clear(run_id)
    assert set(airflow.wait(run_id).values()) == {"skipped"}
    assert events(admin, file) == history
    assert admin.sql(f"SELECT * FROM lake.gold.{folder.table}") == []


def test_maintenance_takes_its_turn_through_airflow(airflow, loaded):
    with db.transaction() as session:
        job = enqueue(session, JobKind.MAINTAIN, loaded[0].table, actor="test")
    assert airflow.wait(str(job.id), "maintain_tables") == {"maintain": "success"}


def test_every_dag_is_loaded_and_maintenance_is_scheduled(airflow):
    assert airflow.call("GET", "/api/v2/importErrors")["import_errors"] == []
    dags = {dag["dag_id"]: dag for dag in airflow.call("GET", "/api/v2/dags")["dags"]}
    assert set(dags) == {*DAGS.values(), "maintain_lake", "poll_source"}
    assert not any(dag["is_paused"] for dag in dags.values())
    assert dags["maintain_lake"]["timetable_summary"] == "0 * * * *"
