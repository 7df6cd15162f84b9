"""What revision 0005 stored as JSON, read by the present code."""

import json
from datetime import date
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, text
from sqlalchemy.orm import Session

from lakedock.notices import Code, Notice
from lakedock.registry import files, jobs
from lakedock.registry.checkpoints import Checkpoint, Fault, RejectCounts
from lakedock.registry.migrate import upgrade
from lakedock.types import DATE, INT, FileProfile
from registry_schema import File, Folder, Job
from tests.registry_schema.test_migrations import ROWS
from tests.support.pipeline import empty_database

# Of this file, under a contract that declares qty as int and born as date:
#   day;price;qty;born
#   31/01/2024;1 234,5;1.200;3-Mar-2024
#   01/02/2024;7;x;4 Mar 2024
FACTS = Path(__file__).with_name("facts_of_0005.json").read_text()
NOT_REPROCESSED = "Reprocessing did not finish, so the earlier rows were kept. Try again."


@pytest.fixture
def migrated(postgres):
    """Takes a table and new values for its row, and returns that row once it is migrated."""
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to="0005")

        def migrated(model, others=(), **values):
            with engine.begin() as connection:
                for table in ("vendors", "projects", "folders", "files", "jobs"):
                    connection.exec_driver_sql(f"INSERT INTO {table} {ROWS[table]}")
                changes = [(model, *each) for each in values.items()]
                for changed, name, value in (*changes, *others):
                    update = text(f"UPDATE {changed.__tablename__} SET {name} = :value")
                    connection.execute(update, {"value": value})
            upgrade(engine)
            with Session(engine) as session:
                return session.query(model).one()

        yield migrated


def test_a_profile_reads_the_values_that_it_did(migrated):
    profile = FileProfile.model_validate(migrated(File, facts=FACTS).profile)
    day, price, _, _ = profile.columns
    assert day.type.parse("01/02/2024", day.spelling) == date(2024, 2, 1)
    assert price.type.parse("1 234,5", price.spelling) == 1234.5
    qty, born = profile.declared["qty"], profile.declared["born"]
    assert (INT.parse("1.200", qty.spelling), qty.all_fit, qty.none_fit) == (1200, False, False)
    assert [DATE.parse(sent, born.spelling).day for sent in ("3-Mar-2024", "4 Mar 2024")] == [3, 4]


def test_inferred_types_that_could_change_become_settings(migrated):
    types = {"day": "date", "price": "double", "qty": "int", "born": "string", "absent": "string"}
    columns = [{"key": n, "name": n, "rule_type": t, "in_silver": True} for n, t in types.items()]
    schema, reading = json.dumps({"columns": columns}), '{"null_values": ["N/A"]}'
    folder = migrated(Folder, [(File, "facts", FACTS)], layout=schema, reading=reading)
    assert folder.reading == {"null_values": ["N/A"], "types": {"price": "double"}}


@pytest.mark.parametrize(("unsettled", "types"), [(None, {"day": "string"}), ("date_order", None)])
def test_text_that_waits_for_an_answer_is_not_carried_over(migrated, unsettled, types):
    facts = json.loads(FACTS)
    facts["profile"]["columns"][0] |= {"type": "string", "unsettled": unsettled}
    schema = {"columns": [{"key": "day", "name": "day", "rule_type": "string", "in_silver": True}]}
    folder = migrated(Folder, [(File, "facts", json.dumps(facts))], layout=json.dumps(schema))
    assert folder.reading.get("types") == types


def test_a_profile_gains_the_words_for_blank_that_it_was_read_with(migrated):
    file = migrated(File, [(Folder, "reading", '{"null_values": ["N/A"]}')], facts=FACTS)
    assert FileProfile.model_validate(file.profile).columns[0].null_values == ("N/A",)


def test_warnings_keep_their_text(migrated):
    file = migrated(File, warnings=json.dumps(["Column a stays text.", NOT_REPROCESSED]))
    assert file.profile is None
    assert files.notices_of(file) == [
        Notice(Code.OTHER, "Column a stays text."),
        Notice(Code.NOT_REPROCESSED, NOT_REPROCESSED),
    ]


def test_an_unfinished_job_keeps_its_progress(migrated):
    notes = {
        "wrote_bronze": True,
        "warnings": ["Skipped."],
        "report": {"read": 3, "rejected": 2},
        "fault": {"message": "Damaged.", "code": "rows_rejected"},
        "cause": None,
    }
    job = migrated(Job, result=json.dumps(notes))
    assert job.result == {}
    assert jobs.checkpoint_of(job) == Checkpoint(
        bronze_written=True,
        reading_notices=[Notice(Code.OTHER, "Skipped.")],
        rejects_kept=RejectCounts(read=3, rejected=2),
        fault=Fault(message="Damaged.", code="rows_rejected"),
    )


def test_a_finished_job_keeps_only_its_result(migrated):
    shown = {"applied": True, "problems": [], "changes": []}
    job = migrated(Job, state="done", result=json.dumps(shown | {"erases": True}))
    assert (job.result, job.checkpoint) == (shown, {})


@pytest.mark.parametrize(("frozen_at", "steps_done"), [("NULL", [1, 2]), ("now()", [2])])
def test_a_folder_with_masks_writes_silver_again_unless_it_is_frozen(
    postgres, frozen_at, steps_done
):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to="0005")
        with engine.begin() as connection:
            for table in ("vendors", "projects", "folders", "jobs", "contract_versions"):
                connection.exec_driver_sql(f"INSERT INTO {table} {ROWS[table]}")
            connection.exec_driver_sql(
                "UPDATE contract_versions SET text = 'model: {fields: [{name: a, PII: true}]}';"
                "UPDATE jobs SET steps_done = 2, folder_id = id;"
                f"UPDATE folders SET contract_version = 1, frozen_at = {frozen_at}, "
                """layout = '{"columns": []}'"""
            )
        upgrade(engine)
        with Session(engine) as session:
            folder = session.query(Folder).one()
            assert [job.steps_done for job in session.query(Job).order_by(Job.seq)] == steps_done
            assert bool(folder.salt) is folder.silver_is_stale is (frozen_at == "NULL")
