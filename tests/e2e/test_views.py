"""What a view's tables hold, and what saving one refuses."""

import csv
import io

import pytest

from lakedock.names import STAGING, Layer
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import find_table
from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.views import SavedView
from tests.support.waiting import wait_for

NUMBERS = "FROM UNNEST(sequence(1, 100)) AS t(n)"


@pytest.fixture(scope="module")
def analyst(admin):
    return admin.make_user("analyst")


@jobs_in_process()
def test_three_runs_are_kept_and_a_poller_sees_only_whole_results(analyst):
    view = SavedView(analyst, f"SELECT n, CAST(now() AS varchar) AS at {NUMBERS}").settle()

    def poll_until_built():
        shapes = set()
        while view.is_busy():
            page = checked(analyst.get(f"{view.url}/rows"), 200)
            for rows in (view.rows(), page["rows"]):
                assert len({tuple(row[1:]) for row in rows}) == 1
                shapes.add((len(rows), len(rows[0])))
        return shapes

    for _ in range(3):
        view.rebuild()
        assert poll_until_built() == {(100, 2)}
    builds = view.settle().builds()
    assert [build["kept"] for build in builds] == [True, True, True, False]
    in_bronze = analyst.sql(
        f"SELECT _run_id, count(*) FROM bronze.{view.table} GROUP BY _run_id, _materialized_at "
        "ORDER BY _materialized_at DESC"
    )
    assert in_bronze == [[build["id"], 100] for build in builds[:3]]
    last_run = f"SELECT DISTINCT at FROM bronze.{view.table} WHERE _run_id = '{builds[0]['id']}'"
    assert view.rows("gold", "DISTINCT at") == analyst.sql(last_run)
    assert view.rows("silver", "_run_id") == [[builds[0]["id"]]] * 100

    view.edit(f"SELECT 'n' || CAST(n AS varchar) AS n, 1 AS b, 2 AS c {NUMBERS} WHERE n <= 50")
    assert poll_until_built() <= {(100, 2), (50, 3)}
    assert view.settle().rows("bronze", "_run_id") == [[view.builds()[0]["id"]]] * 50


TYPES = {  # Name: the expression, its text in bronze, and its type and value in gold.
    "whole": ("' 12 '", " 12 ", "varchar", "12"),
    "zip": ("'02134'", "02134", "varchar", "02134"),
    "day": ("'2024-01-31'", "2024-01-31", "varchar", "2024-01-31"),
    "version": ("'1.10'", "1.10", "varchar", "1.10"),
    "blank": ("' '", " ", "varchar", None),
    "nothing": ("NULL", None, "varchar", None),
    "share": ("1.5e0", "1.5", "double", 1.5),
    "price": ("DECIMAL '0.00000010'", "0.00000010", "decimal(8, 8)", "0.00000010"),
    "small": ("SMALLINT '7'", "7", "integer", 7),
    "code": ("CHAR 'ab'", "ab", "varchar", "ab"),
    "flag": ("true", "true", "boolean", True),
    "old": ("DATE '1582-10-10'", "1582-10-10", "date", "1582-10-10"),
    "wall": (
        "TIMESTAMP '2024-01-31 10:00:00.5'",
        "2024-01-31 10:00:00.5",
        "timestamp(6)",
        "2024-01-31 10:00:00.500000",
    ),
    "instant": (
        "TIMESTAMP '2024-01-31 10:00:00.123456 +01:00'",
        "2024-01-31 09:00:00.123456 UTC",
        "timestamp(6) with time zone",
        "2024-01-31 09:00:00.123456 UTC",
    ),
    "_row_id": ("BIGINT '9007199254740993'", "9007199254740993", "bigint", 9007199254740993),
    "Net wt. `é`": ("'x'", "x", "varchar", "x"),
}


def test_types_then_a_failed_query_then_an_empty_result_then_deletion(analyst):
    values = ", ".join(f'{case[0]} AS "{name}"' for name, case in TYPES.items())
    view = SavedView(analyst, f"SELECT {values} FROM (VALUES 1, 2); -- twice").settle()
    _, texts, types, typed = map(list, zip(*TYPES.values(), strict=True))
    gold = checked(analyst.get(f"{view.url}/rows"), 200)
    assert [column["name"] for column in gold["columns"]] == [name.lower() for name in TYPES]
    assert [column["type"] for column in gold["columns"]] == types
    assert gold["rows"] == [typed]
    assert view.get()["repeatsDropped"] == view.builds()[0]["repeatsDropped"] == 1
    assert [row[:-2] for row in view.rows("bronze")] == [texts] * 2

    view.edit(f"SELECT CAST('cell' || CAST(n AS varchar) AS integer) AS n {NUMBERS}")
    error = view.settle("failed").get()["error"]
    assert "INVALID_CAST_ARGUMENT" in error
    assert "cell" not in error
    assert view.rows() == [typed]

    view.edit(f"SELECT n, 'a' AS word {NUMBERS} WHERE n < 0")
    assert view.settle().get()["error"] is None
    assert view.events() == ["view.built", "view.failed", "view.built"]
    for layer in ("bronze", "silver", "gold"):
        page = checked(analyst.get(f"{view.url}/rows", params={"layer": layer}), 200)
        assert ([column["name"] for column in page["columns"]][:2], page["rows"]) == (
            ["n", "word"],
            [],
        )

    assert analyst.delete(view.url).status_code == 204
    assert analyst.get(view.url).status_code == 404
    schemas = (*Layer, STAGING)
    wait_for(lambda: not any(any(warehouse_store().list(f"{s}/{view.table}")) for s in schemas))
    assert not any(find_table(schema, view.table) for schema in schemas)


REFUSED = {
    "no name": ("SELECT 1 + 1", 422, "with AS"),
    "same name": ('SELECT 1 AS a, 2 AS "A"', 422, "unique name"),
    "our name": ("SELECT 1 AS _run_id", 422, "Rename it"),
    "array": ("SELECT ARRAY[1] AS a", 422, "array_join"),
    "map": ("SELECT map(ARRAY[1], ARRAY[2]) AS a", 422, "json_format"),
    "row": ("SELECT ROW(1, 2) AS a", 422, "its fields"),
    "JSON": ("SELECT json_parse('1') AS a", 422, "json_format"),
    "binary": ("SELECT to_utf8('a') AS a", 422, "to_hex"),
    "time of day": ("SELECT current_time AS a", 422, "CAST(a AS varchar)"),
    "interval": ("SELECT INTERVAL '1' DAY AS a", 422, "date_diff"),
    "nanoseconds": ("SELECT localtimestamp(9) AS a", 422, "timestamp(6)"),
    "unknown column": ("SELECT nothing", 422, "nothing"),
    "parameter": ("SELECT ? AS a", 422, "no parameters"),
    "not a query": ("SHOW CATALOGS", 422, "one query"),
    "system table": ("SELECT * FROM information_schema.tables", 422, "system table"),
    "itself": ("SELECT * FROM gold.view__refused", 422, "view__refused -> view__refused"),
    "write": ("DROP TABLE gold.abc__abc__abc", 403, "not allowed"),
    "not granted": ("SELECT * FROM abc__abc__abc LIMIT 0", 403, "may not read"),
}


@pytest.mark.parametrize(("sql", "status", "remedy"), REFUSED.values(), ids=list(REFUSED))
def test_refusal_gives_the_remedy(analyst, sql, status, remedy):
    answer = analyst.post("/api/views", json={"name": "refused", "sql": sql})
    assert remedy in checked(answer, status)["error"]["message"]


@jobs_in_process()
def test_pages_keep_to_one_build_and_csv_has_every_row(analyst):
    view = SavedView(
        analyst,
        "SELECT a * 1000 + b AS n, to_unixtime(now()) AS at "
        "FROM UNNEST(sequence(0, 99)) AS x(a), UNNEST(sequence(0, 999)) AS y(b)",
    ).settle()
    page = checked(analyst.get(f"{view.url}/rows", params={"limit": 30_000}), 200)
    rows = page["rows"]
    view.rebuild().settle()
    while page["next"]:
        wanted = {"limit": 30_000, "cursor": page["next"]}
        page = checked(analyst.get(f"{view.url}/rows", params=wanted), 200)
        rows += page["rows"]
    assert sorted(rows) == [[n, rows[0][1]] for n in range(100_000)]

    with analyst.stream("GET", f"{view.url}/rows", params={"format": "csv"}) as download:
        assert "content-length" not in download.headers
        header, *lines = csv.reader(io.StringIO(download.read().decode()))
    assert header == ["n", "at"]
    assert sorted(int(n) for n, _ in lines) == list(range(100_000))
    assert float(lines[0][1]) > rows[0][1]
