"""Replacing, cancelling, dating and holding files."""

import itertools
from datetime import date

import pytest

from lakedock import intake
from lakedock.errors import ConflictError
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from lakedock.storage.catalog import find_table
from registry_schema import File, FileChanges, Status
from spark_jobs.steps.shrinking import why_held
from spark_jobs.verify import verify_folder
from tests.support.faults import dies_before_write, give_up
from tests.support.pipeline import ACTOR, read_table, settings_with, values

ROSTER = "primary_key: id\nmaterialization: {strategy: overwrite}"


def gold(folder):
    return values(Layer.GOLD, folder, *read_table(Layer.GOLD, folder.table).column_names)


def commits(folder):
    return len(find_table(Layer.GOLD, folder.table).snapshots())


def decide(pipeline, folder, decision, file, *arguments):
    with transaction() as session:
        decision(session, session.get_one(File, file.id), *arguments, actor=ACTOR)
    pipeline.drain(folder)
    return pipeline.fresh(file)


def test_a_correction_replaces_its_file_in_one_change_of_gold(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "claim,paid\n1,10\n")
    old = pipeline.upload(folder, "claim,paid\n2,300\n3,5,surplus\n4,1\n")

    failed = pipeline.upload(folder, "claim,other\n2,310\n", replaces=old.id)
    assert (failed.status, pipeline.fresh(old).status) == ("failed", "processed")
    before = commits(folder)
    new = pipeline.upload(folder, "claim,paid\n2,310\n", replaces=failed.id)

    assert (gold(folder), commits(folder)) == ([(1, 10), (2, 310)], before + 1)
    assert (pipeline.fresh(old).status, pipeline.fresh(old).replaced_by_id) == ("archived", new.id)
    pipeline.upload(folder, "claim,paid\n2,320\n", replaces=old.id)
    assert gold(folder) == [(1, 10), (2, 320)]
    assert pipeline.do("reprocess", failed).error_code == "superseded"
    assert verify_folder(folder) == []


def test_a_wrong_first_file_is_replaced_with_its_columns_and_others_are_tried_again(pipeline):
    folder = pipeline.make_folder()
    wrong = pipeline.upload(folder, "discount\n1\n")
    blamed = pipeline.upload(folder, "claim,paid\n1,10\n")
    assert blamed.error_code == "other_columns"

    pipeline.upload(folder, "claim,paid\n2,20\n", replaces=wrong.id)

    assert gold(folder) == [(1, 10), (2, 20)]
    restored = pipeline.do("restore", wrong)
    assert (restored.status, restored.notices[-1]["code"]) == ("archived", "not_reprocessed")
    assert verify_folder(folder) == []


def test_a_correction_keeps_its_files_place_and_the_setting_finds_it_by_name(pipeline):
    folder = pipeline.make_folder("primary_key: id\nmaterialization: {strategy: merge}")
    pipeline.set_reading(folder, same_name="replace")
    pipeline.upload(folder, "id,plan\n1,a\n2,a\n3,a\n", "first.csv")
    pipeline.upload(folder, "id,plan\n1,b\n", "second.csv")
    pipeline.upload(folder, "id,plan\n1,c\n2,c\n", "first.csv")
    assert gold(folder) == [(1, "b"), (2, "c")]


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.soak)])
def test_a_correction_that_is_given_up_at_any_write_leaves_one_of_the_two(pipeline, stride):
    folder = pipeline.make_folder()
    old, outcomes = pipeline.upload(folder, "claim,paid\n1,300\n2,1\n3,1,surplus\n"), set()
    for number in itertools.count(2, stride):
        new = pipeline.receive(folder, "claim,amount\n1,3.5\n", replaces=old.id)
        job = pipeline.next_job(folder)
        if dies_before_write(pipeline, job, None, number):
            give_up(pipeline, job)
        outcomes.add(status := pipeline.fresh(new).status)
        assert gold(folder) == ([(1, 3.5)] if status == "processed" else [(1, 300), (2, 1)])
        assert verify_folder(folder) == []
        if status == "processed":
            break
    assert outcomes == {"failed", "processed"}


def test_waiting_files_are_cancelled_at_once(registry):
    folder = registry.make_folder()
    first, second, third = (registry.receive(folder, f"n\n{n}\n") for n in range(3))
    registry.start(registry.next_job(folder))

    registry.ask("delete", first)
    with transaction() as session:
        cancelled = intake.cancel_waiting(session, folder, Status.ARCHIVING, actor=ACTOR)

    assert [file.id for file in cancelled] == [second.id, third.id]
    assert [registry.fresh(f).status for f in (first, second)] == ["deleted", "archived"]
    assert set(raw_store().list(folder.path)) == {second.key, third.key}
    assert registry.next_job(folder) is None


def test_a_late_roster_is_held_until_it_is_placed_or_let_in(pipeline):
    folder = pipeline.make_folder(ROSTER)
    march = pipeline.upload(folder, "id,plan\n1,march\n", "roster_2025-03.csv")
    february, january = (
        pipeline.upload(folder, f"id,plan\n1,{name}\n", f"roster {name} 2025.csv")
        for name in ("february", "january")
    )
    assert (february.error_code, january.error_code) == ("older_file", "older_file")

    again = pipeline.upload(folder, "id,plan\n1,fixed\n", "fixed.csv", replaces=february.id)
    assert again.error_code == "older_file"
    pipeline.do("archive", again)

    placed = decide(pipeline, folder, intake.set_as_of, february, date(2025, 2, 1))
    assert (placed.status, placed.notices[-1]["code"]) == ("processed", "earlier_file")
    assert gold(folder) == [(1, "march")]
    assert decide(pipeline, folder, intake.accept, january).status == "processed"
    assert gold(folder) == [(1, "january")]
    with pytest.raises(ConflictError, match="not held"):
        decide(pipeline, folder, intake.accept, march)
    pipeline.set_reading(folder, as_of="name")
    assert (gold(folder), verify_folder(folder)) == ([(1, "march")], [])


def test_the_correction_of_an_undated_file_stays_before_dated_ones(pipeline):
    folder = pipeline.make_folder(ROSTER)
    january = pipeline.upload(folder, "id,plan\n1,january\n", "roster_2025-01.csv")
    pipeline.upload(folder, "id,plan\n1,march\n", as_of=date(2025, 3, 1))
    fixed = pipeline.upload(folder, "id,plan\n1,fixed\n", "fixed.csv", replaces=january.id)
    assert (fixed.status, gold(folder)) == ("processed", [(1, "march")])


def test_a_late_empty_list_is_held_although_no_current_row_would_change(pipeline):
    folder = pipeline.make_folder(ROSTER.replace("overwrite", "scd2, snapshot: true"))
    for month in (1, 3):
        pipeline.upload(folder, "id,plan\n1,a\n", as_of=date(2025, month, 1))
    late = pipeline.upload(folder, "id,plan\n", as_of=date(2025, 2, 1))
    assert (late.error_code, len(gold(folder))) == ("shrinks_too_much", 1)


def test_a_file_with_only_a_header_is_held(pipeline):
    folder = pipeline.make_folder(ROSTER)
    pipeline.upload(folder, "id,plan\n1,a\n")
    empty = pipeline.upload(folder, "id,plan\n")
    assert (empty.error_code, gold(folder)) == ("shrinks_too_much", [(1, "a")])
    assert decide(pipeline, folder, intake.accept, empty).status == "processed"
    assert gold(folder) == verify_folder(folder) == []


@pytest.mark.parametrize(
    ("ratio", "before", "after", "has_rows", "is_held"),
    [
        (None, 100, 50, True, False),
        (None, 100, 49, True, True),
        (None, 99, 1, True, False),
        (None, 1, 0, True, True),
        (None, 10, 9, False, True),
        (None, 10, 10, False, False),
        (0.3, 10, 7, True, False),
        (0.3, 10, 6, True, True),
        (0.9, 100, 20, True, False),
        (0.9, 10, 9, False, True),
        (1, 100, 0, False, False),
    ],
)
def test_how_much_a_file_may_take(ratio, before, after, has_rows, is_held):
    assert bool(why_held(ratio, before, after, has_rows=has_rows)) is is_held


def changes_of(file):
    with transaction() as session:
        changes = session.get_one(FileChanges, file.id)
        return tuple(changes.counts[kind] for kind in ("added", "changed", "removed"))


def test_a_files_changes_are_against_whichever_file_is_now_before_it(pipeline):
    folder = pipeline.make_folder(ROSTER)
    first = pipeline.upload(folder, "id,age\n1,1\n2,2\n3,3\n4,4\n", as_of=date(2025, 1, 1))
    last = pipeline.upload(folder, "id,age\n1,1\n2,9\n3,3\n5,5\n", as_of=date(2025, 3, 1))
    assert (changes_of(first), changes_of(last)) == ((4, 0, 0), (1, 1, 1))

    late = pipeline.upload(folder, "id,age\n2,9\n3,x\n5,5\n6,6\n", as_of=date(2025, 2, 1))
    assert (changes_of(late), changes_of(last)) == ((2, 1, 2), (1, 0, 1))
    pipeline.do("archive", late)
    assert changes_of(last) == (1, 1, 1)


@pytest.mark.soak  # The usual suite has test_history_model.py for this.
@pytest.mark.parametrize("strategy", ["merge", "scd2"])
def test_a_few_changes_are_merged_into_a_large_gold(pipeline, strategy):
    def roster(*rows):
        return "id,age\n" + "".join(f"{n},1\n" for n in range(10, 40)) + "\n".join(rows)

    folder = pipeline.make_folder(
        f"primary_key: id\nmaterialization: {{strategy: {strategy}, snapshot: true}}"
    )
    pipeline.upload(folder, roster("1,1", "2,1", "3,1"))
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"), pytest.MonkeyPatch.context() as patch:
        patch.delattr("spark_jobs.steps.layers.write_gold")
        for rows in (("1,2", "3,x", "4,1"), ("1,2", "2,1", "4,1")):
            assert pipeline.upload(folder, roster(*rows)).status == "processed"
            assert verify_folder(folder) == []
    assert len(gold(folder)) == {"merge": 33, "scd2": 36}[strategy]
