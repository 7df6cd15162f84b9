"""The `rows` and `rejects` routes."""

import csv
import datetime
import decimal
import io

import pyarrow as pa
import pytest

from lakedock.registry.db import transaction
from lakedock.registry.files import find_file
from lakedock.sql.rejects import rejects_page
from lakedock.sql.rows import count_rows, read_page
from lakedock.sql.selection import Filter, Selection
from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.sql_world import ORDERS, SECRETS, actor_of, write_table


def read_csv(response):
    assert response.status_code == 200, response.text
    return list(csv.reader(io.StringIO(response.text, newline="")))


def page(api, folder, status=200, **params):
    return checked(api.get(f"{folder.url}/rows", params=params), status)


def test_a_vendor_reads_its_own_rows_and_no_others(world, admin):
    vendor = admin.make_user("vendor", vendor=world.mine.vendor)
    result = page(vendor, world.mine)
    assert result["columns"][0] == {"name": "id", "type": "bigint"}
    assert (result["rows"][0], result["next"]) == ([1, "Oslo", 1.5, "2024-01-01"], None)
    assert len(page(vendor, world.mine, layer="quarantine")["rows"]) == 3
    assert SECRETS[0] not in str(page(vendor, world.theirs, 404, filter="x:eq:1"))
    page(vendor, world.mine, 422, layer="staging")


def test_paging_misses_and_repeats_nothing_though_the_table_is_replaced(world, admin):
    folder = admin.make_folder()
    numbers = [None, None, *(n // 2 for n in range(2500))]  # With ties and nulls.
    table = write_table("gold", folder, pa.table({"n": numbers[::-1]}))
    first = result = page(admin, folder, limit=1000)
    with table.update_schema() as schema:
        schema.rename_column("n", "other")
    table.overwrite(pa.table({"other": [-1]}))
    seen = list(result["rows"])
    while result["next"]:
        result = page(admin, folder, limit=1000, cursor=result["next"])
        assert result["columns"] == first["columns"]
        seen += result["rows"]
    assert [n for [n] in seen] == numbers[2:] + numbers[:2]
    assert page(admin, folder)["rows"] == [[-1]]

    table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
    assert page(admin, folder, 409, cursor=first["next"])["error"]["code"] == "cursor_expired"


def test_paging_is_exact_when_a_view_repeats_its_sources_lineage(admin):
    folder = admin.make_folder()
    same = dict.fromkeys(("_ingested_at", "_file_id", "_row_id"), (1, 1, 1))
    write_table("gold", folder, pa.table({"n": [2, 3, 1], **same}))
    assert [row[0] for row in page(admin, folder)["rows"]] == [1, 2, 3]


def test_a_cursor_is_good_only_for_its_user_and_selection(world, admin):
    cursor = page(world.analyst, world.mine, limit=1)["next"]
    page(admin, world.mine, 422, cursor=cursor)
    page(world.analyst, world.mine, 422, cursor=cursor, layer="bronze")
    page(world.analyst, world.mine, 422, cursor="é")


@pytest.mark.parametrize(
    ("params", "ids"),
    [
        ({"filter": ["city:eq:Oslo", "amount:gt:1.5"]}, [2]),
        ({"filter": "city:contains:OM"}, [3]),
        ({"filter": "amount:contains:2.5"}, [2]),
        ({"filter": "day:le:2024-01-02", "sort": "-id"}, [2, 1]),
        ({"filter": "city:eq:x' OR 'a'='a"}, []),
        ({"filter": "amount:blank"}, []),
    ],
)
def test_filters_and_order(world, params, ids):
    assert [row[0] for row in page(world.analyst, world.mine, **params)["rows"]] == ids


@pytest.mark.parametrize(
    "params", [{"filter": "id"}, {"filter": "nope:eq:1"}, {"filter": "id:eq:x"}, {"sort": "id;"}]
)
def test_a_faulty_filter_is_the_users_to_mend(world, params):
    page(world.analyst, world.mine, 422, **params)


def test_filters_compare_decimals_and_times_exactly(admin):
    folder = admin.make_folder()
    noon = datetime.datetime(2024, 1, 5, 12, 0, 0, 1, datetime.UTC)
    write_table(
        "gold", folder, pa.table({"d": [decimal.Decimal("1.50")], "t": [noon], "b": [True]})
    )
    same = ["d:eq:1.5", "d:lt:1.501", "t:eq:2024-01-05 12:00:00.000001", "b:eq:true"]
    assert len(page(admin, folder, filter=same)["rows"]) == 1


def test_the_site_gets_a_count_and_sql_that_an_analyst_can_run(world):
    actor = actor_of(world.analyst)
    selection = Selection(world.mine.table, filters=(Filter.parse("city:eq:Oslo"),), sort="id")
    shown = read_page(actor, selection)
    assert count_rows(actor, selection) == 2
    assert world.analyst.sql(shown.sql) == shown.rows


def test_csv_has_every_row_and_no_formula(admin):
    folder = admin.make_folder()
    write_table("gold", folder, pa.table({"n": range(-1, 2000), "t": ["=1+1"] * 2001}))
    lines = read_csv(admin.get(f"{folder.url}/rows?format=csv"))
    assert lines[0] == ["n", "t"]
    assert sorted(lines[1:]) == sorted([str(n), "'=1+1"] for n in range(-1, 2000))
    assert read_csv(admin.get(f"{folder.url}/rows?format=csv&limit=1"))[1:] == [["-1", "'=1+1"]]
    body = {"sql": f"SELECT n FROM gold.{folder.table} WHERE n < -5"}
    assert read_csv(admin.post("/api/query?format=csv", json=body)) == [["n"]]


def test_a_folder_with_no_table_or_no_rows_is_empty(admin):
    folder = admin.make_folder()
    assert page(admin, folder) == {"columns": [], "rows": [], "next": None}
    assert read_csv(admin.get(f"{folder.url}/rows?format=csv")) == []
    write_table("gold", folder, ORDERS.slice(0, 0))
    assert (len(page(admin, folder)["columns"]), page(admin, folder)["rows"]) == (4, [])


CONTRACT = """
version: "1.0"
dataset: orders
model:
  fields:
    - {name: id, type: long, required: true}
    - {name: quantity, type: int, min: 1}
"""


@jobs_in_process()
def test_rejects_give_row_column_value_and_reason(admin):
    folder = admin.make_folder()
    checked(admin.put(f"{folder.url}/contract", content=CONTRACT), 202)
    good = "".join(f"{n},1\n" for n in range(10, 20))
    file = admin.upload(folder, "a.csv", f"Id,Quantity\n1,=2\n, -3\n3,1,extra\n{good}".encode())
    vendor = admin.make_user("vendor", vendor=folder.vendor)

    header, *lines = read_csv(vendor.get(f"/api/files/{file['id']}/rejects"))
    assert header == ["row", "column", "value", "reason"]
    assert sorted(line[:3] for line in lines) == [
        ["2", "quantity", "'=2"],
        ["3", "id", ""],
        ["3", "quantity", " -3"],
        ["4", "", "3,1,extra"],
    ]
    assert all(line[3] for line in lines)

    with transaction() as session:
        found = find_file(session, file["id"])
    first = rejects_page(actor_of(vendor), found, limit=2)
    rest = rejects_page(actor_of(vendor), found, after=first.next, limit=2)
    assert [line.row for line in first.items + rest.items] == [2, 3, 3, 4]
    assert rest.next is None
    rows = page(vendor, folder, layer="bronze", limit=3)["rows"]
    assert [row[0] for row in rows] == ["1", "", None]
