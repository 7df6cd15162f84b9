"""Settings of one file, and what a folder does with a file that differs from its others."""

from datetime import date

from lakedock import intake
from lakedock.registry import db, files
from spark_jobs.verify import verify_folder
from tests.support.pipeline import ACTOR, read_table, settings_with, values


def answer(pipeline, file, for_new_files=False, **changes):
    with db.transaction() as session:
        found = files.find_file(session, file.id)
        job = intake.set_file_reading(
            session, found, changes, actor=ACTOR, for_new_files=for_new_files
        )
    pipeline.run(job)
    return pipeline.fresh(file)


def test_an_answer_reads_one_file_and_those_to_come_but_no_earlier_one(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "n,day\n1,01/31/2024\n2,03/04/2024\n")
    second = pipeline.upload(folder, "n,day\n3,03/04/2024\n")
    assert "earlier files" in second.notices[0]["text"]

    assert answer(pipeline, second, True, date_order="dmy").reading == {"date_order": "dmy"}
    pipeline.upload(folder, "n,day\n4,05/06/2024\n")
    assert pipeline.set_reading(folder, null_values=["-"]).result["applied"]

    days = [date(2024, 1, 31), date(2024, 3, 4), date(2024, 4, 3), date(2024, 6, 5)]
    assert values("gold", folder, "n", "day") == list(enumerate(days, 1))
    assert pipeline.upload(folder, "n,day\n5,12/31/2024\n").error_code == "date_order"
    assert verify_folder(folder) == []


def test_an_answer_under_which_a_loaded_file_fails_changes_nothing(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "item,qty\na,1\n")
    file = pipeline.upload(folder, 'item,qty\nb,"2 000"\n')

    file = answer(pipeline, file, True, iso_only=True)

    assert (file.status, file.reading) == ("processed", {})
    assert file.notices[-1]["code"] == "not_reprocessed"
    assert pipeline.fresh(folder).new_file_reading == {}
    assert values("gold", folder, "item", "qty") == [("a", 1), ("b", 2000)]
    assert verify_folder(folder) == []


def test_a_file_with_no_header_joins_under_the_folders_names(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "item,qty\na,1\n")
    bare = pipeline.upload(folder, "b,2\nc,3\nd,4\n")
    assert (bare.status, bare.notices[0]["code"]) == ("processed", "header_row")
    assert values("gold", folder, "item", "qty") == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]


def test_a_column_of_another_type_fails_with_its_rows_until_a_remedy_is_taken(pipeline):
    folder = pipeline.make_folder()
    first = pipeline.upload(folder, "item,qty\na,1\n")
    file = pipeline.upload(folder, "item,qty\nNA,NA\nc,NA\nd,four\ne,5\n")
    assert (file.status, file.error_code) == ("failed", "other_types")
    assert values("quarantine", folder, "qty") == [("NA",), ("NA",), ("four",)]

    file = answer(pipeline, file, column_null_values={"qty": ["NA"]})
    assert (file.status, file.rows_rejected) == ("processed", 1)
    # The column stays a number without the file that made it one, also through a rebuild.
    pipeline.do("archive", first)
    assert pipeline.set_reading(folder, null_values=["-"]).result["applied"]
    assert values("gold", folder, "item", "qty") == [("NA", None), ("c", None), ("e", 5)]

    assert pipeline.set_reading(folder, types={"qty": "string"}).result["applied"]
    assert values("gold", folder, "qty") == [("5",), ("four",), (None,), (None,)]
    assert verify_folder(folder) == []


def test_a_large_folder_appends_only_the_repeats_that_gold_lacks(pipeline):
    folder = pipeline.make_folder()
    pipeline.set_reading(folder, repeats="keep")
    pipeline.upload(folder, "payee,amount\ntoll,3\ntoll,3\n")
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        for tolls, in_gold in ((2, 2), (3, 3), (1, 3)):
            file = pipeline.upload(folder, "payee,amount\n" + "toll,3\n" * tolls)
            assert (file.rows_duplicate, read_table("gold", folder.table).num_rows) == (0, in_gold)
