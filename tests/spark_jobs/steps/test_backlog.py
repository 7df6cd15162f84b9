"""Files that wait together end as they would have one by one."""

from collections import Counter

import pytest
from sqlalchemy import select

from lakedock import intake
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.registry.files import counts_of
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import find_table
from registry_schema import Event, File, FileChanges, Job
from spark_jobs.lake.new_bronze import NewBronze
from spark_jobs.steps import StepError, backlog
from spark_jobs.steps.claim import DagRun, NothingToDo, claim_job
from spark_jobs.verify import verify_folder
from tests.support.faults import dies_before_write, give_up
from tests.support.markers import in_objects
from tests.support.pipeline import ACTOR, events_of, read_table, settings_with, values

FIELDS = "model: {fields: [{name: id, type: int, required: true}, {name: v, type: string}]}\n"
KEYED = FIELDS + "primary_key: id\n"
VARYING = ("_file_id", "_ingested_at", "effective_from", "effective_to")


def csv(*rows, header="id,v"):
    return "\n".join([header, *rows]) + "\n"


# Each has the runs that it takes, and each file's error.
BACKLOGS = {
    "a refusal and a widening": (
        None,
        [
            csv("1,1", "1,1"),
            csv("1,1", "2,2", "3,3,surplus", "4,4"),
            csv("5", header="other"),
            csv("6,6"),
            csv("7,7.5"),
            csv("2,2.0", "x,8", "8,8", "9,9"),
        ],
        [2, 1, 1, 2],
        [None, None, "other_columns", None, None, None],
    ),
    "a rule fails one": (
        KEYED + "materialization: {strategy: merge}\nquarantine: {fail_on_quarantine: true}",
        [csv("1,a"), csv("1,b", "2,b"), csv("2,c", ",c"), csv("3,d"), csv("1,e", "1,f")],
        [2, 1, 2],
        [None, None, "rows_rejected", None, None],
    ),
    "a list is held": (
        KEYED + "materialization: {strategy: overwrite}",
        [csv("1,a", "2,a"), csv("1,b", "3,b"), csv(), csv("3,c")],
        [2, 1, 1],
        [None, None, "shrinks_too_much", None],
    ),
    "a history": (
        KEYED + "materialization: {strategy: scd2}",
        [csv("1,a"), csv("1,b", "2,b"), csv("1,b"), csv("1,a", "2,b")],
        [4],
        [None] * 4,
    ),
}


def outcome(folder):
    """All that users can see of a folder, without ids and times."""
    with transaction() as session:
        files = session.scalars(select(File).filter_by(folder_id=folder.id).order_by(File.seq))
        seen = [
            (
                (file.status, file.error, file.notices, file.profile, counts_of(file)),
                [(each.status, each.stage, each.note) for each in events_of(session, file)],
                (changes := session.get(FileChanges, file.id)) and changes.counts,
            )
            for file in files
        ]
        events = session.scalars(select(Event).filter_by(folder_id=folder.id).order_by(Event.seq))
        told = [(event.type, event.data) for event in events]
    tables = {layer: read_table(layer, folder.table).to_pylist() for layer in Layer}
    rows = {
        layer: Counter(repr({k: v for k, v in row.items() if k not in VARYING}) for row in found)
        for layer, found in tables.items()
    }
    return seen, told, rows


def files_in_each_run(folder):
    jobs = select(Job.run_id).where(Job.folder_id == folder.id, Job.file_id.is_not(None))
    with transaction() as session:
        return list(Counter(session.scalars(jobs.order_by(Job.seq))).values())


def send(pipeline, folder, *texts):
    return [pipeline.receive(folder, text, f"part_{n}.csv") for n, text in enumerate(texts)]


@pytest.mark.parametrize(("contract", "texts", "runs", "errors"), BACKLOGS.values(), ids=BACKLOGS)
def test_a_backlog_ends_as_its_files_would_one_by_one(pipeline, contract, texts, runs, errors):
    together, singly = pipeline.make_folder(contract), pipeline.make_folder(contract)
    files = send(pipeline, together, *texts)
    send(pipeline, singly, *texts)
    pipeline.drain(together)
    with settings_with(LAKEDOCK_MAX_BATCH_FILES="1"):
        pipeline.drain(singly)

    assert [pipeline.fresh(file).error_code for file in files] == errors
    assert (files_in_each_run(together), files_in_each_run(singly)) == (runs, [1] * len(texts))
    assert outcome(together) == outcome(singly)
    assert verify_folder(together) == []


@pytest.mark.parametrize("strategy", ["append", "merge", "scd2"])
def test_a_backlog_is_one_small_change_of_a_large_gold(pipeline, strategy):
    folder = pipeline.make_folder(KEYED + f"materialization: {{strategy: {strategy}}}")
    pipeline.upload(folder, csv("1,a", "2,a"))
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        send(pipeline, folder, csv("1,a", "3,b"), csv("3,b", "4,c"))
        pipeline.drain(folder)

    _, change = find_table(Layer.GOLD, folder.table).snapshots()
    assert (change.summary["added-records"], change.summary["deleted-records"]) == ("2", None)
    assert values("gold", folder, "id", "v") == [(1, "a"), (2, "a"), (3, "b"), (4, "c")]


@pytest.mark.parametrize("write", [1, 2, 3])
def test_followers_leave_no_row_when_the_first_file_is_given_up(pipeline, write):
    folder = pipeline.make_folder()
    pipeline.upload(folder, csv("1,a"))
    first, second = send(pipeline, folder, csv("2,b"), csv("3,c"))
    job = pipeline.next_job(folder)
    assert dies_before_write(pipeline, job, None, write)
    give_up(pipeline, job)

    assert pipeline.fresh(first).error_code == "gave_up"
    for layer in ("bronze", "silver", "gold"):
        assert values(layer, folder, "v") == [("a",)]
    pipeline.drain(folder)
    assert pipeline.fresh(second).rows_silver == 1
    assert values("bronze", folder, "v") == values("gold", folder, "v") == [("a",), ("c",)]


def test_a_retry_after_gold_has_changed_goes_on_alone(pipeline, monkeypatch):
    folder = pipeline.make_folder()
    pipeline.upload(folder, csv("1,a"))
    send(pipeline, folder, csv("2,b"), csv("3,c"))
    job = pipeline.next_job(folder)
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        monkeypatch.setattr(backlog, "record_stages", lambda *_: 1 / 0)
        with pytest.raises(StepError, match="ZeroDivisionError"):
            pipeline.run(job)
        monkeypatch.undo()
        assert len(values("gold", folder, "v")) == 3
        pipeline.run(job)
        assert values("gold", folder, "v") == [("a",), ("b",)]
        pipeline.drain(folder)
    assert values("bronze", folder, "v") == values("gold", folder, "v") == [("a",), ("b",), ("c",)]


def test_a_file_that_is_deleted_while_it_is_read_leaves_nothing(pipeline, monkeypatch):
    folder = pipeline.make_folder()
    _, second, _ = send(pipeline, folder, csv("1,a"), csv("2,mistake"), csv("3,c"))
    admit = backlog.admit_file

    def deleting(file, *arguments):
        if file.id == second.id:
            with transaction() as session:
                intake.delete(session, session.get_one(File, file.id), actor=ACTOR)
        return admit(file, *arguments)

    monkeypatch.setattr(backlog, "admit_file", deleting)
    pipeline.drain(folder)

    assert pipeline.fresh(second).status == "deleted"
    assert values("gold", folder, "v") == [("a",), ("c",)]
    assert in_objects(warehouse_store(), f"bronze/{folder.table}", "mistake") == []


def test_a_retry_removes_what_a_killed_run_had_read(pipeline, monkeypatch):
    folder = pipeline.make_folder()
    send(pipeline, folder, csv("1,a"), csv("2,waiting"))
    job, bronze = pipeline.next_job(folder), f"bronze/{folder.table}"
    with monkeypatch.context() as killed:
        killed.setattr(NewBronze, "discard", lambda *_: None)
        assert dies_before_write(pipeline, job, None, 1)
    assert in_objects(warehouse_store(), bronze, "waiting")

    pipeline.run(job)
    assert in_objects(warehouse_store(), bronze, "waiting") == []


def test_clearing_a_run_queues_every_file_that_it_loaded(pipeline):
    folder = pipeline.make_folder()
    files = send(pipeline, folder, csv("1,a"), csv("2,b"))
    job = pipeline.run(pipeline.next_job(folder))
    assert [pipeline.fresh(file).status for file in files] == ["processed"] * 2

    claim_job(DagRun(job.dag_id, job.run_id, clear_number=1, file_id=str(files[0].id)))
    assert [pipeline.fresh(file).status for file in files] == ["processing"] * 2
    pipeline.drain(folder)
    assert values("bronze", folder, "v") == [("a",), ("b",)]

    pipeline.do("archive", files[0])
    with pytest.raises(NothingToDo, match="other files were queued"):
        claim_job(DagRun(job.dag_id, job.run_id, clear_number=2, file_id=str(files[0].id)))
    assert [pipeline.fresh(file).status for file in files] == ["archived", "processing"]
