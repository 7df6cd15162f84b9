"""Erasing one person leaves every other row as it was."""

import itertools

import pytest

from lakedock.intake import erasures
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.storage import raw_store, warehouse_store
from registry_schema import Erasure, File, Status, Vendor
from spark_jobs.verify import verify_folder
from tests.support.faults import dies_before_write
from tests.support.markers import in_objects
from tests.support.pipeline import ACTOR, read_table, settings_with, values
from webapp.receipts import ErasureOut

ANN = "ann@example.com"
TRACKED = """
primary_key: [id]
model:
  fields:
    - {name: id, type: long}
    - {name: email, type: string, pii: true}
    - {name: status, type: string, accepted_values: [new, sent]}
    - {name: first_status, type: string, milestone: true}
    - {name: sent_at, type: timestamp, generated: true, milestone: true}
"""


def ask(folder, value=ANN, column="email", **options):
    with transaction() as session:
        vendor = session.get_one(Vendor, folder.project.vendor_id)
        return erasures.erase_person(session, vendor, column, value, actor=ACTOR, **options)


def erase(pipeline, folder, *arguments, **options):
    erasure = ask(folder, *arguments, **options)
    pipeline.drain(folder)
    return receipt_of(erasure)


def receipt_of(erasure):
    with transaction() as session:
        return ErasureOut.of(session, session.get_one(Erasure, erasure.id))


def copies_in(pipeline, erasure):
    found = (file for folder in erasure.result.folders for file in folder.files)
    return [pipeline.fresh(File(id=file.replaced_by)) for file in found]


def traces(folder, marker):
    found = in_objects(raw_store(), folder.path, marker)
    for layer in (*Layer, "staging"):
        found += in_objects(warehouse_store(), f"{layer}/{folder.table}", marker)
    return found


def others(layer, folder, column, value):
    """The rows that do not have this value, less what follows from their file's id."""
    rows = read_table(layer, folder.table).to_pylist()
    kept = (
        row | {"_file_id": None, "_row_key": None}
        for row in rows
        if row[column] not in (value, str(value))
    )
    return sorted(kept, key=repr)


def test_history_milestones_and_order_stay_for_everybody_else(pipeline):
    folder, header = pipeline.make_folder(TRACKED), "id,email,status,first_status\n"
    first = pipeline.upload(
        folder, f"{header}1,{ANN},new,a\n2,bob@example.com,sent,b\n3,cat@example.com,lost,c\n"
    )
    pipeline.upload(folder, f"{header}2,bob@example.com,new,later\n")
    pipeline.upload(folder, f"{header}1,{ANN.upper()},lost,d\n4,dan@example.com,new,e\n")
    before = {layer: others(layer, folder, "id", 1) for layer in Layer}

    erasure = erase(pipeline, folder)

    assert (erasure.state, erasure.result.rows, erasure.result.files) == ("done", 2, 2)
    assert {layer: others(layer, folder, "id", None) for layer in Layer} == before
    assert values(Layer.GOLD, folder, "id", "status", "first_status")[0] == (2, "new", "b")
    copy = copies_in(pipeline, erasure)[0]
    assert (copy.seq, copy.status, copy.rows_read, copy.rows_rejected) == (
        first.seq,
        "processed",
        2,
        1,
    )
    assert pipeline.fresh(first).status is Status.DELETED
    assert traces(folder, ANN) == verify_folder(folder) == []


def test_the_persons_values_go_on_deciding_types_and_spellings(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(
        folder, f"email,day,zip\n{ANN},25/12/2024,02134\nbob@example.com,01/02/2024,5\n"
    )
    before = others(Layer.GOLD, folder, "email", ANN)

    (copy,) = copies_in(pipeline, erase(pipeline, folder))

    assert others(Layer.GOLD, folder, "email", None) == before
    assert pipeline.do("reprocess", copy).status is Status.PROCESSED
    assert [str(day) for (day,) in values(Layer.GOLD, folder, "day")] == ["2024-02-01"]


def test_archived_failed_and_unreadable_files(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "email,n\nbob@example.com,1\n")
    pipeline.do("archive", pipeline.upload(folder, f"email,n\n{ANN},2\ncat@example.com,3\n"))
    pipeline.upload(folder, f"contact,other\n{ANN},4\n")
    pipeline.upload(folder, f"email,n\n{ANN},x\ndan@example.com,y\n")
    pdf = pipeline.upload(folder, b"%PDF-1.4\n\0", "scan.pdf")

    trial = erase(pipeline, folder, dry_run=True)
    assert (trial.result.rows, trial.result.folders[0].files_searched) == (3, 5)
    assert len(in_objects(raw_store(), folder.path, ANN)) == 3

    erasure = erase(pipeline, folder)
    archived, renamed, mistyped = copies_in(pipeline, erasure)
    assert (archived.status, renamed.status, mistyped.status) == ("archived", "failed", "failed")
    assert (mistyped.rows_read, mistyped.rows_rejected) == (1, 1)
    assert [gap.file for gap in erasure.result.not_searched if gap.folder] == [pdf.id]
    assert traces(folder, ANN) == []
    pipeline.do("restore", archived)
    assert values(Layer.GOLD, folder, "n") == [(1,), (3,)]
    pipeline.do("delete", pdf)
    assert not any(gap.folder for gap in receipt_of(erasure).result.not_searched)
    assert verify_folder(folder) == []


def test_files_that_come_later_lose_the_person_until_the_erasure_is_lifted(pipeline):
    folder, again = pipeline.make_folder(), f"email,n\n{ANN},2\ncat@example.com,3\n"
    pipeline.upload(folder, "email,n\nbob@example.com,1\n")
    erasure = ask(folder)
    waiting = pipeline.receive(folder, again)
    elsewhere = pipeline.make_folder(beside=folder)
    pipeline.drain(folder)
    pipeline.upload(elsewhere, again)

    file = pipeline.fresh(waiting)
    assert (file.status, file.rows_read) == ("processed", 1)
    assert [notice["code"] for notice in file.notices] == ["erased_rows"]
    assert values(Layer.SILVER, folder, "n", "_ROW_ID") == [(1, 2), (3, 3)]
    assert receipt_of(erasure).result.rows == 2
    assert traces(folder, ANN) == traces(elsewhere, ANN) == verify_folder(folder) == []

    with settings_with(LAKELOGIC_PII_SALT="another"):
        assert pipeline.upload(folder, again).error_code == "pii_key"
    with transaction() as session:
        erasures.lift(session, session.get_one(Erasure, erasure.id), actor=ACTOR)
    assert pipeline.upload(folder, again).rows_silver == 2


def test_settings_that_would_bring_the_person_to_light_are_refused(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, f"email,contact\nbob@example.com,{ANN}\n")
    assert erase(pipeline, folder).result.rows == 0

    result = pipeline.set_reading(folder, aliases={"email": "old", "contact": "email"}).result
    assert "whose data was erased" in result["problems"][0]["error"]

    pipeline.do("archive", file)
    pipeline.set_reading(folder, aliases={"email": "old", "contact": "email"})
    assert pipeline.do("restore", file).rows_read == 0
    assert traces(folder, ANN) == []


def test_work_that_waits_for_a_file_passes_to_its_copy(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, f"email\n{ANN}\nbob@example.com\n")
    erasure = ask(folder)
    pipeline.ask("archive", file)
    pipeline.drain(folder)

    (copy,) = copies_in(pipeline, receipt_of(erasure))
    assert (pipeline.fresh(file).status, copy.status) == ("deleted", "archived")
    assert values(Layer.GOLD, folder, "email") == verify_folder(folder) == []


@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.soak)])
def test_an_erasure_that_dies_before_any_write_ends_right(pipeline, stride):
    folder = pipeline.make_folder("model: {fields: [{name: name, pii: true}]}")
    pipeline.upload(folder, f"email,name\n{ANN},Ann\nbob@example.com,Bob\nbob@example.com,Rob\n")
    ask(folder)
    job = pipeline.next_job(folder)

    with settings_with(LAKEDOCK_MAX_JOB_FAILURES="99"):
        deaths = itertools.takewhile(
            lambda number: dies_before_write(pipeline, job, None, number),
            itertools.count(1, stride),
        )
        assert len(list(deaths)) > 1

    assert values(Layer.GOLD, folder, "email") == [("bob@example.com",)] * 2
    assert traces(folder, ANN) == verify_folder(folder) == []


def test_a_file_in_a_backlog_is_screened_too(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, f"id,email\n1,{ANN}\n2,bob@example.com\n")
    erase(pipeline, folder)
    for number, email in enumerate(("cy@example.com", "di@example.com", ANN), 3):
        pipeline.receive(folder, f"id,email\n{number},{email}\n")
    pipeline.drain(folder)
    assert values("gold", folder, "id") == [(2,), (3,), (4,)]
    assert traces(folder, ANN) == []
