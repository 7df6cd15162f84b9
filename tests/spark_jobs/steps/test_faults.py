"""Jobs that die between any two commits, and attempts that outlive their replacement."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.errors import PySparkException

from lakedock.intake import set_file_reading
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File
from spark_jobs.lake.session import join_session
from spark_jobs.lake.tables import Tables
from spark_jobs.steps import StepError
from spark_jobs.steps.attempt import SupersededError, begin_attempt
from spark_jobs.verify import verify_folder
from tests.support.faults import CELL, InjectedFault, dies_before_write, give_up
from tests.support.pipeline import read_table, settings_with, values
from tests.support.waiting import wait_for

FIRST = "item,price\na,1.50\na,1.5\n"
WIDENING = "item,price\nb,007\nc,2\nd,3,surplus\ne,4\n"


def test_job_that_dies_before_every_write_still_ends_right(pipeline, caplog):
    folder = pipeline.make_folder()
    first = pipeline.upload(folder, FIRST)
    second = pipeline.receive(folder, WIDENING)
    job = pipeline.next_job(folder)
    with settings_with(LAKEDOCK_MAX_JOB_FAILURES="99", LAKEDOCK_LOG_ERROR_DETAILS="false"):
        for steps in (1, 2, 3):
            deaths = 0
            while dies_before_write(pipeline, job, steps, deaths + 1):  # Each retry gets further.
                assert pipeline.fresh(job).steps_done == steps - 1
                deaths += 1
            assert deaths
    assert InjectedFault.__name__ in caplog.text
    assert CELL not in caplog.text

    assert (pipeline.fresh(second).status, pipeline.fresh(first).rows_duplicate) == ("processed", 0)
    rows = [("a", "1.5"), ("a", "1.50"), ("b", "007"), ("c", "2"), ("e", "4")]
    assert values("bronze", folder, "item", "price") == [*rows, (None, None)]
    assert values("silver", folder, "item", "price") == rows
    assert values("gold", folder, "item", "price") == rows
    assert values("quarantine", folder, "_source_input") == [("d,3,surplus",)]
    assert verify_folder(folder) == []


@pytest.mark.parametrize("steps", [1, 2])
def test_upload_that_cannot_finish_fails_and_leaves_no_trace(pipeline, steps):
    folder = pipeline.make_folder()
    first = pipeline.upload(folder, FIRST)
    second = pipeline.receive(folder, WIDENING)
    give_up(pipeline, pipeline.run(pipeline.next_job(folder), steps=steps))

    assert (pipeline.fresh(second).status, pipeline.fresh(second).error_code) == (
        "failed",
        "gave_up",
    )
    assert values("silver", folder, "item", "price") == [("a", 1.5)]
    assert read_table("quarantine", folder.table).num_rows == 0
    assert pipeline.fresh(first).rows_duplicate == 1


def test_reprocess_that_cannot_finish_costs_no_rows(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, FIRST)
    give_up(pipeline, pipeline.run(pipeline.ask("reprocess", file), steps=2))
    assert pipeline.fresh(file).status == "processed"

    raw_store().delete(file.key)
    job = pipeline.ask("reprocess", file)
    with pytest.raises(StepError, match="missing from the store"):
        pipeline.run(job)
    give_up(pipeline, job)
    file = pipeline.fresh(file)
    assert (file.status, [n["code"] for n in file.notices]) == ("processed", ["not_reprocessed"])
    assert "earlier rows were kept" in file.notices[0]["text"]
    assert values("gold", folder, "item", "price") == [("a", 1.5)]


def test_an_answer_that_cannot_finish_leaves_the_layers_in_agreement(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, "item,note\na,x\nitem,remark\nb,y\n")
    with transaction() as session:
        changes = {"header_row": 3}
        job = set_file_reading(session, session.get_one(File, file.id), changes, actor="ann")
    assert dies_before_write(pipeline, job, 1, 1)  # With the new profile, and the old bronze.
    give_up(pipeline, job)
    assert read_table("gold", folder.table).to_pylist() == [{"item": "b", "remark": "y"}]
    assert verify_folder(folder) == []


def test_changed_original_is_never_loaded(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, FIRST)
    (raw_store().root / file.key).write_text("item,price\nforged,9\n")
    assert "has changed" in pipeline.do("reprocess", file).notices[-1]["text"]
    assert values("gold", folder, "item") == [("a",)]


def test_spark_being_down_counts_nothing_against_the_job(pipeline, unused_port):
    folder = pipeline.make_folder()
    pipeline.receive(folder, FIRST)
    job = pipeline.next_job(folder)
    down = settings_with(LAKEDOCK_SPARK_URL=f"sc://localhost:{unused_port}")
    with down, pytest.raises(StepError, match="Spark is not answering"):
        pipeline.run(job)
    assert pipeline.fresh(job).failures == 0


@pytest.fixture
def unused_port():
    with socket.socket() as bound:  # Ours, and never listening.
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_older_attempt_may_not_commit(pipeline):
    folder = pipeline.make_folder()
    pipeline.receive(folder, FIRST)
    job = pipeline.start(pipeline.next_job(folder))
    with begin_attempt(job.id) as older:
        retry = threading.Thread(target=pipeline.run, args=[job])
        retry.start()
        wait_for(lambda: pipeline.fresh(job).attempt > older.number)
        with pytest.raises(SupersededError):
            older.tables.replace_all("gold", older.tables.spark.range(1))
        assert pipeline.fresh(job).steps_done == 0  # The retry waits for us.
    retry.join()
    assert values("gold", folder, "item") == [("a",)]


def test_write_of_a_lost_task_is_ended_before_the_retry_writes(pipeline, tmp_path):
    folder = pipeline.make_folder()
    pipeline.receive(folder, FIRST)
    job = pipeline.run(pipeline.next_job(folder), steps=2)
    holding = tmp_path / "holding"

    def hold(batches):  # Runs in Spark's worker, which cannot import the tests.
        holding.touch()
        while holding.exists():
            time.sleep(0.05)
        yield from batches

    def lost_task():
        spark = join_session(folder.table)
        rows = spark.range(1, numPartitions=1).mapInArrow(hold, "id long")
        Tables(spark, folder.table, lambda: None).replace_all("gold", rows)

    with ThreadPoolExecutor() as pool:
        lost = pool.submit(lost_task)
        try:
            wait_for(lambda: holding.exists() or lost.done(), what="the lost write to begin")
            assert not lost.done(), lost.exception()
            pipeline.run(job)
        finally:
            holding.unlink(missing_ok=True)  # If the write were still alive, it would now commit.
    with pytest.raises(PySparkException, match="OPERATION_CANCELED"):
        lost.result()
    assert values("gold", folder, "item", "price") == [("a", 1.5)]
    assert verify_folder(folder) == []
