import json

import pytest

from lakedock.readers import ReadingSettings
from lakedock_cli.preview_report import as_json, show
from spark_jobs.standalone.preview import preview_file
from tests.support.folder_files import contract

SHOPS = (
    "ZIP Code,Opened,Rent\n 02134,31.01.2024,1.50\n"
    "10001,,2,surplus\n"
    "02134,31.01.2024,1.5\n90210,,\n"
)


@pytest.fixture
def preview(spark, tmp_path):
    def preview(content, *arguments, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode())
        return preview_file(spark, tmp_path / name, *arguments, **options)

    return preview


def test_json_of_a_processed_file(preview):
    answer = json.loads(as_json(preview(SHOPS)))
    warnings, (rejected,) = answer.pop("warnings"), answer.pop("rejected")
    assert answer == {
        "file": "a.csv",
        "status": "processed",
        "error": None,
        "columns": [
            {"name": "zip_code", "header": "ZIP Code", "type": "string"},
            {"name": "opened", "header": "Opened", "type": "date"},
            {"name": "rent", "header": "Rent", "type": "double"},
        ],
        "bronze": [
            [" 02134", "31.01.2024", "1.50"],
            ["02134", "31.01.2024", "1.5"],
            ["90210", "", ""],
        ],
        "silver": [["02134", "2024-01-31", 1.5], ["90210", None, None]],
    }
    assert (rejected["row"], len(rejected["errors"])) == (3, 1)
    assert any("row 3" in warning for warning in warnings)


def test_contract_and_reading_settings_apply(preview):
    parent = {"contract": "shops", "column": "id"}
    terms = contract({"name": "shop", "foreign_key": parent}, "rent decimal(6,2)", "at timestamp")
    text = "shop,rent,at\n1,1.5,01/02/2024 10:00\n2,x,\n"
    answer = json.loads(as_json(preview(text, terms, ReadingSettings(date_order="dmy"))))
    assert answer["silver"] == [[1, "1.50", "2024-02-01T10:00:00+00:00"]]
    assert [each["row"] for each in answer["rejected"]] == [3]
    assert any("not checked" in warning for warning in answer["warnings"])


def test_files_that_do_not_get_in(preview):
    assert preview("%PDF-1.7\n", name="a.pdf").status == "quarantined"
    assert preview("").status == "failed"
    strict = preview("id\n1\nx\n", contract("id int", quarantine={"fail_on_quarantine": True}))
    assert (strict.status, strict.bronze, strict.silver) == ("failed", [], [])
    assert [each.row for each in strict.rejected] == [3]


def test_header_alone(preview):
    result = preview("a,b\n")
    assert (result.status, result.silver, result.counts["read"]) == ("processed", [], 0)


def test_a_large_file_is_cut_and_counted_in_spark_with_the_same_result(preview, monkeypatch):
    small = preview(SHOPS, limit=1)
    monkeypatch.setattr("spark_jobs.standalone.preview._FEW_CELLS", 0)
    assert preview(SHOPS, limit=1) == small
    assert (len(small.bronze), len(small.silver), small.counts["silver"]) == (1, 1, 2)


@pytest.mark.parametrize("width", ["100", "30"])
def test_report_counts_all_rows_and_shows_the_first(preview, capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", width)
    show(preview(SHOPS.replace("02134", "[red]\x1b"), limit=1))
    shown = capsys.readouterr().out
    assert "a.csv: processed  read 4, silver 2, duplicates 1, rejected 1" in shown
    assert all(part in shown for part in ("zip_code", "double", "Row 3: "))
    assert "90210" not in shown
    assert "\x1b" not in shown
