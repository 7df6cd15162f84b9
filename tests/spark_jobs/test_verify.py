"""Each law is broken by hand, and `verify` must say so."""

from contextlib import contextmanager
from datetime import datetime

import pytest

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from lakedock.storage.catalog import find_table
from registry_schema import File
from spark_jobs.verify import FolderBusyError, ReadsDifferently, verify_folder, verify_when_idle
from tests.support.saving import as_xlsx

CONTENT = "item,n\na,1\na,1\nb,2\n"


@pytest.fixture(scope="module")
def loaded(pipeline):
    folder = pipeline.make_folder()
    archived = pipeline.do("archive", pipeline.upload(folder, "item,n\nz,9\n"))
    return folder, pipeline.upload(folder, CONTENT), archived


def laws_broken(folder):
    return {breach.law for breach in verify_folder(folder)}


@contextmanager
def tampered(spark, layer, folder, statement):
    snapshot = find_table(layer, folder.table).current_snapshot().snapshot_id
    name = f"lake.{layer}.{folder.table}"
    spark.sql(statement.format(name))
    yield
    spark.sql(f"CALL lake.system.rollback_to_snapshot('{name}', {snapshot})")


def test_sound_folder_passes(loaded):
    assert verify_folder(loaded[0]) == []


def test_rows_of_an_archived_file_break_law_1(spark, loaded):
    folder, _, archived = loaded
    insert = f"INSERT INTO {{}} VALUES ('a', 1, '{archived.id}', 'file.csv', now(), 2)"
    with tampered(spark, "silver", folder, insert):
        assert 1 in laws_broken(folder)


def test_wrong_counts_break_law_2(loaded):
    folder, file, _ = loaded
    for duplicates, laws in ((0, {2}), (1, set())):
        with transaction() as session:
            session.get_one(File, file.id).rows_duplicate = duplicates
        assert laws_broken(folder) == laws


@pytest.mark.parametrize(
    ("layer", "statement"),
    [
        ("gold", "INSERT INTO {} VALUES ('a', 1)"),
        ("silver", "UPDATE {} SET _ROW_ID = 3 WHERE item = 'a'"),
        ("bronze", "UPDATE {} SET n = '02' WHERE item = 'b'"),
    ],
)
def test_changed_rows_break_law_3(spark, loaded, layer, statement):
    with tampered(spark, layer, loaded[0], statement):
        breaches = verify_folder(loaded[0])
    assert [(breach.law, breach.detail.split()[0]) for breach in breaches] == [(3, layer)]


def test_a_file_that_an_earlier_reader_read_differently_breaks_no_law(spark, pipeline):
    folder = pipeline.make_folder()
    content = as_xlsx([["n", "at"], [1, datetime(2024, 1, 5, 15, 30)], [2, datetime(2024, 1, 6)]])
    file = pipeline.upload(folder, content, "times.xlsx")
    for layer in ("bronze", "silver", "gold"):  # The first release left midnight out.
        spark.sql(f"UPDATE lake.{layer}.{folder.table} SET at = '2024-01-06' WHERE n = 2")
    assert laws_broken(folder) == {3}

    with transaction() as session:
        session.get_one(File, file.id).profile = file.profile | {"reader_version": 1}
    assert verify_folder(folder) == [ReadsDifferently(file.id)]
    pipeline.do("reprocess", file)
    assert verify_folder(folder) == []


def test_changed_original_breaks_law_4(loaded):
    folder, file, _ = loaded
    original = raw_store().root / file.key
    original.write_text(CONTENT + "c,3\n")
    assert laws_broken(folder) == {4}
    original.write_text(CONTENT)


def test_busy_folder_is_not_judged(pipeline):
    folder = pipeline.make_folder()
    pipeline.receive(folder, CONTENT)
    with pytest.raises(FolderBusyError):
        verify_folder(folder)


def test_a_busy_folder_is_waited_for_but_not_for_ever(pipeline):
    busy, idle = pipeline.make_folder(), pipeline.make_folder()
    file = pipeline.receive(busy, CONTENT)
    assert list(verify_when_idle([busy, idle], 0, print)) == [(idle, []), (busy, None)]
    assert list(verify_when_idle([busy], 60, lambda _: pipeline.ask("archive", file))) == [
        (busy, [])
    ]


def test_each_step_is_told_as_it_begins(loaded):
    steps = []
    verify_folder(loaded[0], steps.append)
    assert steps[0] == "counting rows"
    assert [step.split()[1] for step in steps if "comparing" in step] == [
        "gold",
        "silver",
        "bronze",
    ]
    assert any(step.startswith("reading original 1 of ") for step in steps)
