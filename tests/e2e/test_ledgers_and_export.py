"""A ledger in the lake, a file's manifest, and `lakedock export`."""

import json
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest

from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.ledgers import EXAMPLE_LEDGER, files_in
from tests.support.views import SavedView, grant

LAYERS = ("bronze", "silver", "gold", "quarantine")


@pytest.fixture(scope="module")
@jobs_in_process()
def world(admin):
    folder, analyst = admin.make_folder(), admin.make_user("analyst")
    grant(admin, analyst, folder)
    file = admin.upload(folder, "run.ledger.jsonl", EXAMPLE_LEDGER.encode())
    return SimpleNamespace(folder=folder, analyst=analyst, file=file)


@pytest.fixture
def export(stack, tmp_path):
    def export(api, source):
        access = {"LAKEDOCK_URL": stack.url, "LAKEDOCK_TOKEN": api.token}
        return stack.run("export", source, "--out", tmp_path / "out", check=False, **access)

    return export


def test_one_query_says_which_items_failed_and_why(world):
    assert world.file["counts"] == {"read": 3, "silver": 2, "duplicates": 0, "rejected": 1}
    for layer in ("bronze", "quarantine"):
        assert world.analyst.sql(
            f"SELECT node, item, _source_input, _error FROM {layer}.{world.folder.table} "
            "WHERE _error IS NOT NULL"
        ) == [["extract", "1", '{"url": "b"}', "The item failed: timed out"]]


def test_manifest_agrees_with_trino(admin, world):
    manifest = checked(world.analyst.get(f"/api/files/{world.file['id']}/manifest"), 200)
    for layer in LAYERS:
        entry = manifest[layer]
        assert entry["snapshotId"] == str(entry["snapshot"])
        sql = f"SELECT * FROM {layer}.{entry['table']} FOR VERSION AS OF {entry['snapshot']}"
        result = checked(admin.post("/api/query", json={"sql": sql}), 200)
        assert entry["columns"] == [column["name"] for column in result["columns"]]
        assert entry["rows"] == len(result["rows"]) > 0


@jobs_in_process()
def test_manifest_of_a_file_without_rows_says_why(admin, world):
    file = admin.upload(world.folder, "other.csv", b"a,b\n1,x\n")
    manifest = checked(admin.get(f"/api/files/{file['id']}/manifest"), 200)
    assert all("failed" in manifest[layer]["skipped"] for layer in LAYERS)


def test_analyst_exports_a_granted_folder(world, export, tmp_path):
    assert export(world.analyst, world.folder.path).returncode == 0
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    tables = {n: duckdb.read_parquet(str(tmp_path / "out" / manifest[n]["path"])) for n in LAYERS}
    assert [len(tables[n]) for n in LAYERS] == [manifest[n]["rows"] for n in LAYERS] == [3, 2, 2, 1]
    assert tables["silver"].select("_row_id, pages").order("1").fetchall() == [(1, 3), (3, None)]
    assert "timed out" in tables["quarantine"].select("_errors[1].message").fetchall()[0][0]


@jobs_in_process()
def test_export_of_a_view_has_exact_types_and_is_for_its_owner(admin, world, export, tmp_path):
    view = SavedView(
        world.analyst,
        "SELECT 9007199254740993 AS big, 0.10 AS price, DATE '0001-01-01' AS \"a day\", '=1' AS t",
    ).settle()
    stranger = admin.make_user("analyst")
    for source in (view.name, world.folder.path):
        refused = export(stranger, source)
        assert (refused.returncode, files_in(tmp_path)) == (1, [])
        assert "not shared with you" in refused.stderr
    assert stranger.get(f"/api/files/{world.file['id']}/manifest").status_code == 404

    assert "No quarantine" in export(world.analyst, view.name).stdout
    assert pq.read_table(tmp_path / f"out/gold/{view.table}.parquet").to_pylist() == [
        {"big": 2**53 + 1, "price": Decimal("0.10"), "a day": date(1, 1, 1), "t": "=1"}
    ]
