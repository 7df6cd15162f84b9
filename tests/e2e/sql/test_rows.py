"""The `rows` and `rejects` routes."""

import csv
import datetime
import decimal
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lakedock.registry.db import transaction
from lakedock.registry.files import find_file
from lakedock.sql.filters import Filter
from lakedock.sql.rejects import rejects_page
from lakedock.sql.rows import count_rows, read_page
from lakedock.sql.selection import Selection
from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.sql_world import ORDERS, SECRETS, actor_of, write_table


def read_csv(response):
    assert response.status_code == 200, response.text
    return list(csv.reader(io.StringIO(response.text, newline="")))


def read_workbook(response):
    assert response.status_code == 200, response.text
    return list(openpyxl.load_workbook(io.BytesIO(response.content)).active.values)


def read_parquet(response):
    assert response.status_code == 200, response.text
    return pq.read_table(io.BytesIO(response.content))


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
        ({"filter": ["id:lt:1,000", "id:gt:1.5", "amount:le:$2.00"]}, [3]),
        ({"filter": "day:eq:2 Jan 2024"}, [2]),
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


def test_a_day_is_the_whole_day_and_a_name_may_have_a_colon(admin):
    folder = admin.make_folder()
    times = [(2, 29, 23), (3, 1, 0), (3, 1, 23), (3, 2, 0)]
    instants = [datetime.datetime(2024, *time, tzinfo=datetime.UTC) for time in times]
    write_table("gold", folder, pa.table({"n": range(5), "at:utc": [*instants, None]}))
    expected = {"lt": [0], "le": [0, 1, 2], "eq": [1, 2], "ne": [0, 3, 4], "gt": [3]}
    for operator, numbers in expected.items():
        rows = page(admin, folder, filter=f"at:utc:{operator}:1 March 2024")["rows"]
        assert [row[0] for row in rows] == numbers


def test_ties_fall_alike_on_a_page_and_in_a_download(admin):
    folder = admin.make_folder()
    write_table("gold", folder, pa.table({"n": [7 * n % 500 for n in range(500)], "k": [1] * 500}))
    lines = read_csv(admin.get(f"{folder.url}/rows?format=csv&sort=-k"))[1:]
    assert [list(map(int, line)) for line in lines] == page(admin, folder, sort="-k", limit=500)[
        "rows"
    ]


EVERY_TYPE = """SELECT 9007199254740995 AS n, DECIMAL '12345678901234567890.10' AS d, 1.10 AS price,
    1e-1 + 2e-1 AS f, infinity() AS x, '=1+1' AS t, true AS b, DATE '2024-01-05' AS day,
    TIMESTAMP '2024-01-05 10:00:00.123 UTC' AS at, ARRAY[DATE '2024-01-05'] AS days,
    MAP(ARRAY[1], ARRAY[X'00ff']) AS m, CAST(ROW(1) AS ROW("a b" int)) AS r, NULL AS n"""


def test_workbooks_and_parquet_hold_exact_values(world):
    def download(format):
        return world.analyst.post(f"/api/query?format={format}", json={"sql": EVERY_TYPE})

    day, at = datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5, 10, 0, 0, 123000)
    assert read_parquet(download("parquet")).to_pylist() == [
        {
            "n": 9007199254740995,
            "d": decimal.Decimal("12345678901234567890.10"),
            "price": decimal.Decimal("1.10"),
        }
        | {"f": 0.1 + 0.2, "x": float("inf"), "t": "=1+1", "b": True, "day": day}
        | {"at": at.replace(tzinfo=datetime.UTC), "days": [day], "m": [(1, b"\0\xff")]}
        | {"r": {"a b": 1}, "n_2": None}
    ]
    cells = read_workbook(download("xlsx"))[1]
    assert cells[:7] == (
        "9007199254740995",
        "12345678901234567890.10",
        1.1,
        0.1 + 0.2,
        "Infinity",
        "=1+1",
        True,
    )
    assert cells[7:10] == (datetime.datetime(2024, 1, 5), at, '["2024-01-05"]')
    assert read_parquet(world.analyst.get(f"{world.mine.url}/rows?format=parquet")) == ORDERS


def test_what_excel_cannot_hold_is_refused_before_any_byte_is_sent(admin):
    folder = admin.make_folder()
    write_table("gold", folder, pa.table({"n": pa.repeat(1, 2**20)}))
    long_cell = {"sql": "SELECT rpad('x', 40000, 'y')"}
    for response in (
        admin.get(f"{folder.url}/rows?format=xlsx"),
        admin.post("/api/query?format=xlsx", json={"sql": f"TABLE gold.{folder.table}"}),
        admin.post("/api/query?format=xlsx", json=long_cell),
    ):
        assert checked(response, 422)["error"]["code"] == "too_large_for_excel"
    assert len(read_workbook(admin.get(f"{folder.url}/rows?format=xlsx&limit=21000"))) == 21_001


def test_the_command_writes_each_kind_of_file(stack, tmp_path):
    sql = "SELECT '=1+1' AS t, -1.50 AS d"
    assert stack.run("sql", sql, "--format", "csv").stdout.split() == ["t,d", "'=1+1,-1.50"]
    for format in ("xlsx", "parquet"):
        stack.run("sql", sql, "--format", format, "--out", tmp_path / f"a.{format}")
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)[1] == ("=1+1", -1.5)
    assert pq.read_table(tmp_path / "a.parquet")["d"].to_pylist() == [decimal.Decimal("-1.50")]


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
    assert page(admin, folder) == {"columns": [], "rows": [], "next": None, "stale": False}
    assert read_csv(admin.get(f"{folder.url}/rows?format=csv")) == []
    assert read_workbook(admin.get(f"{folder.url}/rows?format=xlsx")) == []
    assert read_parquet(admin.get(f"{folder.url}/rows?format=parquet")).shape == (0, 0)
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
    report = read_parquet(vendor.get(f"/api/files/{file['id']}/rejects?format=parquet"))
    assert report.select(["row", "value"]).to_pylist()[0] == {"row": 2, "value": "=2"}

    with transaction() as session:
        found = find_file(session, file["id"])
    first = rejects_page(actor_of(vendor), found, limit=2)
    rest = rejects_page(actor_of(vendor), found, after=first.next, limit=2)
    assert [line.row for line in first.items + rest.items] == [2, 3, 3, 4]
    assert rest.next is None
    rows = page(vendor, folder, layer="bronze", limit=3)["rows"]
    assert [row[0] for row in rows] == ["1", "", None]
