"""Types and columns across the files of a folder."""

from lakedock.storage.catalog import find_table
from tests.support.pipeline import read_table, settings_with, values


def test_column_widens_from_bronze_and_narrows_again(pipeline):
    folder = pipeline.make_folder()
    first = pipeline.upload(folder, "Item,Price\na,1.50\na,1.5\n")
    assert (values("gold", folder, "price"), first.rows_duplicate) == ([(1.5,)], 1)

    second = pipeline.upload(folder, "PRICE,ITEM\n2,b\n007,c\n")
    assert values("gold", folder, "price") == [("007",), ("1.5",), ("1.50",), ("2",)]
    assert pipeline.fresh(first).rows_duplicate == 0
    assert any(n["column"] == "price" and "row 3" in n["text"] for n in second.notices)

    pipeline.do("archive", second)
    assert values("gold", folder, "price") == [(1.5,)]
    assert pipeline.fresh(first).rows_duplicate == 1
    silver = find_table("silver", folder.table)
    assert [field.name for field in silver.spec().fields] == ["_file_id"]
    assert (silver.format_version, silver.schema().find_field("price").doc) == (2, "Price")


def test_large_folder_appends_only_the_rows_that_gold_lacks(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id,note\n1,a\n2,\n,c\n")
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        for content, added in (("3,a\n4,a\n", "2"), ("1,b\n2,\n,c\n3,a\n", "1")):
            pipeline.upload(folder, "id,note\n" + content)
            summary = find_table("gold", folder.table).current_snapshot().summary
            assert (summary.operation.value, summary["added-records"]) == ("append", added)
    expected = [(1, "a"), (1, "b"), (2, None), (3, "a"), (4, "a"), (None, "c")]
    assert values("gold", folder, "id", "note") == expected


def test_emptied_folder_takes_any_columns_and_a_restore_must_then_fit(pipeline):
    folder = pipeline.make_folder()
    first = pipeline.do("archive", pipeline.upload(folder, "a,b\nx,1\n"))
    assert read_table("gold", folder.table).num_rows == 0

    assert pipeline.upload(folder, "city\nLeeds\n").status == "processed"
    restored = pipeline.do("restore", first)
    assert restored.status == "archived"
    assert "columns are not" in restored.notices[-1]["text"]
    assert read_table("gold", folder.table).to_pylist() == [{"city": "Leeds"}]
    assert read_table("bronze", folder.table).column_names[:2] == ["city", "_file_id"]


def test_failed_file_keeps_only_its_report_until_it_is_removed(pipeline):
    folder = pipeline.make_folder(
        "quarantine: {fail_on_quarantine: true}\nmodel:\n  fields: [{name: n, type: int}]"
    )
    pipeline.upload(folder, "n\n1\n")
    bad = pipeline.upload(folder, "n,note\n2,fine\nx,odd\n")
    assert (bad.status, bad.rows_rejected) == ("failed", 1)
    pipeline.upload(folder, "n,other\n3,new\n")
    assert values("quarantine", folder, "n", "note") == [("x", "odd")]
    assert values("bronze", folder, "n") == [("1",), ("3",)]
    assert "note" not in read_table("bronze", folder.table).column_names

    pipeline.do("delete", bad)
    quarantine = read_table("quarantine", folder.table)
    assert (quarantine.num_rows, "note" in quarantine.column_names) == (0, False)


def test_new_reading_settings_rebuild_the_folder_and_retry_failed_files(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "sku,day\na,01/02/2024\n")
    renamed = pipeline.upload(folder, "article,day\nb,03/04/2024\n")
    assert renamed.status == "failed"

    job = pipeline.set_reading(folder, date_order="dmy", aliases={"article": "sku"})
    assert job.result["applied"]
    rows = [(sku, day.isoformat()) for sku, day in values("gold", folder, "sku", "day")]
    assert rows == [("a", "2024-02-01"), ("b", "2024-04-03")]

    refused = pipeline.set_reading(folder, date_order="dmy")
    assert [problem["file"] for problem in refused.result["problems"]] == [str(renamed.id)]
    assert pipeline.fresh(folder).reading["aliases"]

    pipeline.do("delete", renamed)
    assert "article" in str(refused.result)
    assert "article" not in str(pipeline.fresh(refused).result)
