"""The client commands and the demo, against the running stack."""

import json
import re

import httpx
import pytest

from tests.support.api import Api, random_code


@pytest.fixture(scope="module")
def demo(stack):
    return stack.run("demo")


def test_demo_prints_stages_gold_rows_and_sign_ins(demo, stack):
    assert "deliveries_march.csv: silver" in demo.stderr
    assert "april.csv: processed. Rows: 6 read, 5 kept, 0 duplicates, 1 rejected." in demo.stdout
    assert re.search(r"1002 \| 02134 +\| Pears +\| +8 \| +21.0 \| 2025-03-03", demo.stdout)
    assert re.search(r"Boston +\| +35", demo.stdout)
    assert stack.url in demo.stdout
    for role in ("admin", "vendor", "analyst"):
        assert re.search(rf"{role}@lakedock.example +\S{{20}}", demo.stdout)


def test_demo_has_a_late_folder_a_scorecard_and_the_address_of_sftp(demo, stack, admin):
    assert "wholesale/stock is late: a file is expected weekdays by 06:00, Chicago" in demo.stdout
    assert f"sftp://127.0.0.1:{stack.env['LAKEDOCK_SFTP_PORT']}" in demo.stdout
    history = admin.get("/api/vendors/demo_orchards/scorecard").json()["folders"][0]
    assert [history[key] for key in ("late", "missed", "corrections")] == [5, 2, 5]
    assert history["onTime"] > 50


def test_demo_again_changes_nothing(demo, stack, admin):
    assert stack.run("demo").stdout == demo.stdout
    files = admin.get("/api/folders/demo_orchards/wholesale/deliveries/files").json()["items"]
    assert len(files) == 2


def test_a_token_has_its_users_rights(demo, stack):
    token = stack.run("token", "analyst@lakedock.example").stdout.strip()
    with Api(stack.url, token) as analyst:
        assert analyst.sql("SELECT count(*) FROM gold.demo_orchards__wholesale__stores") == [[4]]
        assert analyst.get("/api/users").status_code == 403


def test_a_run_its_tasks_and_their_logs_show_in_airflow(demo, stack, admin):
    file = admin.get("/api/folders/demo_orchards/wholesale/stores/files").json()["items"][0]
    run_id = admin.get(f"/api/files/{file['id']}/events").json()["items"][-1]["runId"]
    with httpx.Client(
        base_url=stack.env["LAKEDOCK_AIRFLOW_URL"], timeout=60, trust_env=False
    ) as ui:
        tasks = f"/api/v2/dags/process_file/dagRuns/{run_id}/taskInstances"
        assert ui.get(tasks).status_code == 401
        sign_in = {"username": "admin", "password": stack.env["LAKEDOCK_AIRFLOW_PASSWORD"]}
        token = ui.post("/auth/token", json=sign_in).json()["access_token"]
        ui.headers["Authorization"] = f"Bearer {token}"

        shown = {task["task_id"]: task for task in ui.get(tasks).json()["task_instances"]}
        assert set(shown) == {"load"}
        for name, task in shown.items():
            assert file["id"] in ui.get(f"{tasks}/{name}/logs/{task['try_number']}").text


def test_upload_goes_on_after_a_refusal_and_exits_1(stack, admin, tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "good.csv").write_text("zip,n\n02134,1\n")
    vendor = random_code()
    arguments = ("upload", f"{vendor}/main/data", "empty.csv", "good.csv", "--wait")

    unknown = stack.run(*arguments, cwd=tmp_path, check=False)
    assert unknown.returncode == 1
    assert "--create" in unknown.stderr

    done = stack.run(*arguments, "--create", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert "empty.csv: refused" in done.stderr
    assert "good.csv: processed" in done.stdout
    assert admin.sql(f"SELECT * FROM gold.{vendor}__main__data") == [["02134", 1]]


def test_sql_prints_exact_values_in_each_format(stack):
    query = "SELECT '-a,\"b' AS s, 9007199254740993 AS n, CAST(NULL AS date) AS d"
    remote = {"LAKEDOCK_URL": stack.url, "LAKEDOCK_TOKEN": stack.token}

    as_csv = stack.run("sql", query, "--format", "csv", **remote).stdout
    assert as_csv == 's,n,d\n"\'-a,""b",9007199254740993,\n'
    as_json = json.loads(stack.run("sql", query, "--format", "json").stdout)
    assert as_json["rows"] == [['-a,"b', 9007199254740993, None]]
    assert as_json["columns"][1] == {"name": "n", "type": "bigint"}


def test_sql_says_when_it_leaves_rows_out(stack):
    done = stack.run("sql", "SELECT * FROM UNNEST(sequence(1, 5000)) AS t(n)")
    assert done.stdout.endswith("(1,000 rows)\n")
    assert "Only the first 1,000 rows" in done.stderr


def test_refused_sql_is_one_error_and_no_output(stack):
    done = stack.run("sql", "DROP TABLE gold.anything", "--format", "json", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: ")
    assert "Traceback" not in done.stderr
