"""A file's whole life, through the API, Airflow, Spark and Trino."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.api import checked, random_code
from tests.support.dispatching import jobs_in_process
from tests.support.markers import find_marker

REAL = Path(__file__).parents[3] / "shared" / "inputs" / "real"
ORDERS = 'Order ID,ZIP Code,Price,Day\n1, 02134 ,1.50,2024-01-31\n1,02134,1.5,2024-01-31\n2,,"3",\n'
GOLD = [[1, "02134", 1.5, "2024-01-31"], [2, None, 3.0, None]]


def gold(admin, folder):
    return admin.sql(f"SELECT * FROM lake.gold.{folder.table} ORDER BY 1")


def count(admin, layer, folder):
    return admin.sql(f"SELECT count(*) FROM lake.{layer}.{folder.table}")[0][0]


def act(admin, action, file):
    url = f"/api/files/{file['id']}"
    checked(admin.delete(url) if action == "delete" else admin.post(f"{url}/{action}"), 202)
    return admin.wait_settled(file)


def events(admin, file):
    return checked(admin.get(f"/api/files/{file['id']}/events"), 200)["items"]


@pytest.fixture(scope="module")
def orders(admin):
    folder = admin.make_folder()
    return folder, admin.upload(folder, "orders.csv", ORDERS)


def test_file_reaches_every_layer(admin, orders):
    folder, file = orders
    assert (file["status"], file["stage"], file["error"]) == ("processed", "done", None)
    assert file["counts"] == {"read": 3, "silver": 2, "duplicates": 1, "rejected": 0}
    assert gold(admin, folder) == GOLD
    query = "SELECT _row_id, zip_code, price, _file_id, _source_file FROM lake.bronze.{} ORDER BY 1"
    assert admin.sql(query.format(folder.table)) == [
        [2, " 02134 ", "1.50", file["id"], "orders.csv"],
        [3, "02134", "1.5", file["id"], "orders.csv"],
        [4, "", "3", file["id"], "orders.csv"],
    ]
    stages = [event["stage"] for event in events(admin, file)]
    assert stages[:7] == [None, "starting", "reading", "bronze", "silver", "gold", "done"]


def test_reprocessing_and_the_same_content_leave_gold_as_it_was(admin, orders):
    folder, file = orders
    assert act(admin, "reprocess", file)["counts"] == file["counts"]
    assert (gold(admin, folder), count(admin, "bronze", folder)) == (GOLD, 3)

    again = admin.upload(folder, "again.tsv", ORDERS)
    assert (again["status"], again["duplicateOf"]) == ("processed", file["id"])
    assert (gold(admin, folder), count(admin, "bronze", folder)) == (GOLD, 6)


def test_other_columns_fail_and_a_pdf_is_quarantined(admin, orders):
    folder, _ = orders
    other = admin.upload(folder, "other.csv", "Order ID,ZIP Codes,Price,Day\n9,1,2,2024-01-01\n")
    assert other["status"] == "failed"
    assert "zip_code" in other["error"].replace("zip_codes", "")
    assert "zip_codes" in other["error"]

    pdf = admin.upload(folder, "scan.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n<<>>\nendobj\n")
    assert pdf["status"] == "quarantined"
    assert admin.get(f"/api/files/{pdf['id']}/original").content.startswith(b"%PDF")
    assert gold(admin, folder) == GOLD


def test_archive_restore_and_a_delete_that_erases(stack, admin):
    folder, marker = admin.make_folder(), random_code("marker")
    admin.upload(folder, "first.csv", "id,price\n1,1.50\n")
    rows = f"id,price\n2,{marker}\n3,04\n4,5,{marker}\n5,6\n"
    file = admin.upload(folder, "wrong.csv", rows)
    widened = [[1, "1.50"], [2, marker], [3, "04"], [5, "6"]]
    assert gold(admin, folder) == widened

    assert act(admin, "archive", file)["status"] == "archived"
    assert gold(admin, folder) == [[1, 1.5]]
    assert admin.post(f"/api/files/{file['id']}/reprocess").status_code == 409
    assert act(admin, "restore", file)["status"] == "processed"
    assert gold(admin, folder) == widened
    places = find_marker(stack, marker)
    assert {"bronze", "silver", "gold", "quarantine"} <= {place.split("/")[0] for place in places}

    deleted = act(admin, "delete", file)
    assert (deleted["status"], deleted["warnings"], deleted["error"]) == ("deleted", [], None)
    assert find_marker(stack, marker) == []
    assert gold(admin, folder) == [[1, 1.5]]
    assert [event["status"] for event in events(admin, file)[-2:]] == ["deleting", "deleted"]
    assert admin.upload(folder, "next.csv", "id,price\n6,7\n")["status"] == "processed"
    verified = stack.run("verify", folder.path)
    assert "Checked 1 of 1 folders, and found 0 breaches" in verified.stdout
    assert f"Checking {folder.path} (1 of 1)" in verified.stderr


@pytest.mark.parametrize(
    ("files", "folders"),
    [(6, 3), *(pytest.param(20, n, marks=pytest.mark.soak) for n in (1, 10))],
)
def test_files_sent_at_once_all_arrive_once_and_in_order(admin, files, folders):
    chosen = [admin.make_folder() for _ in range(folders)]

    def send(number):
        return admin.upload(chosen[number % folders], f"{number}.csv", f"n\n{number}\n", wait=False)

    with ThreadPoolExecutor(files) as pool:
        list(pool.map(send, range(files)))
    for index, folder in enumerate(chosen):
        admin.wait_idle(folder)
        uploaded = checked(admin.get(f"{folder.url}/files"), 200)["items"]
        loaded = admin.sql(f"SELECT _file_id FROM lake.bronze.{folder.table} ORDER BY _ingested_at")
        assert loaded == [[file["id"]] for file in uploaded]
        assert gold(admin, folder) == [[number] for number in range(index, files, folders)]


@pytest.mark.skipif(not REAL.is_dir(), reason="the public files in ../shared are absent")
@pytest.mark.parametrize("name", ["hospital_general_information", "online_retail_one_day"])
@jobs_in_process()
def test_real_file_gives_its_known_counts_and_types(admin, name):
    facts = json.loads((REAL / f"{name}.facts.json").read_text())
    folder = admin.make_folder()
    admin.upload(folder, f"{name}.csv", (REAL / f"{name}.csv").read_bytes())

    distinct = facts["distinct_row_count_after_trimming"]
    counts = [count(admin, layer, folder) for layer in ("bronze", "silver", "gold")]
    assert counts == [facts["row_count"], distinct, distinct]
    described = admin.sql(f"DESCRIBE lake.gold.{folder.table}")
    assert [row[1].replace("varchar", "string") for row in described] == facts["types"]
    names = {comment: column for column, _, _, comment in described}
    for header in facts["leading_zero_columns"]:
        zeros = f"SELECT count_if({names[header]} LIKE '0%') FROM lake.gold.{folder.table}"
        assert admin.sql(zeros)[0][0] > 0
