"""Uploads of several tables, through the real steps."""

import io
import zipfile

import pytest
from sqlalchemy import select, update

from lakedock import inbox
from lakedock.errors import InvalidError
from lakedock.inbox import waiting
from lakedock.inbox.other_parts import give_folder
from lakedock.inbox.routes import RouteRule, set_routes
from lakedock.intake.erasures import erase_person
from lakedock.intake.file_reading import set_file_reading
from lakedock.names import ROW_ID, SOURCE_FILE, Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import Erasure, File, Job, Project, Vendor
from spark_jobs.verify import verify_folder
from tests.support.pipeline import ACTOR, values
from tests.support.saving import as_xlsx, as_zip, unzipped
from webapp.receipts import ErasureOut

JANE = "jane@example.com"


def stored_with(folder, marker):
    def holds(data):
        if zipfile.is_zipfile(io.BytesIO(data)):
            return any(map(holds, unzipped(data).values()))
        return marker.encode() in data

    def content(key):
        with raw_store().open(key) as stream:
            return stream.read()

    return [key for key in raw_store().list(folder.project.vendor.code) if holds(content(key))]


def route(folder, *rules):
    with transaction() as session:
        set_routes(session, session.get_one(Project, folder.project_id), rules, actor=ACTOR)


def deliver(folder, name, content):
    return inbox.receive(folder.project, name, io.BytesIO(content), actor=ACTOR)


def test_a_workbook_fills_its_folder_and_gives_its_other_sheet_to_another(pipeline):
    sales = pipeline.make_folder()
    stock = pipeline.make_folder(beside=sales)
    book = as_xlsx(
        [["id", "qty"], [1, 12], [3, 30]],
        Stock=[["sku", "left"], ["only-in-stock", 3]],
        February=[["id", "qty"], [2, 7], [1, 12]],
    )
    file = pipeline.upload(sales, book, "q1.xlsx")

    assert (file.rows_read, file.rows_silver, file.rows_duplicate) == (4, 3, 1)
    assert values(Layer.SILVER, sales, "id", SOURCE_FILE, ROW_ID) == [
        (1, "q1.xlsx#Sheet", 1_000_000_002),
        (2, "q1.xlsx#February", 3_000_000_002),
        (3, "q1.xlsx#Sheet", 1_000_000_003),
    ]

    given = give_folder(file, 2, stock, actor=ACTOR)
    pipeline.drain(stock)
    assert values(Layer.BRONZE, stock, "left", SOURCE_FILE, ROW_ID) == [("3", "q1.xlsx#Stock", 2)]
    assert pipeline.fresh(file).notices == []

    pipeline.do("delete", given)
    assert stored_with(sales, "only-in-stock") == []
    assert verify_folder(sales) == []


def test_a_workbook_of_three_sheets_fills_three_folders_from_one_upload(pipeline):
    first = pipeline.make_folder()
    with transaction() as session:
        project = session.get_one(Project, first.project_id)
        others = [folders.create_folder(session, project, code, code) for code in ("pay", "stock")]
    route(
        first,
        *(RouteRule(sheet=f.code, folder=f.code) for f in others),
        RouteRule("*", folder="data"),
    )
    book = as_xlsx(
        [["id", "n"], [1, 5]], Pay=[["id", "eur"], [2, 1.234]], Stock=[["id", "left"], [3, 0]]
    )

    deliver(first, "close.xlsx", book)

    expected = [("n", 5, "Sheet"), ("eur", 1.234, "Pay"), ("left", 0, "Stock")]
    for folder, (column, value, sheet) in zip([first, *others], expected, strict=True):
        pipeline.drain(folder)
        assert values(Layer.GOLD, folder, column) == [(value,)]
        assert values(Layer.SILVER, folder, SOURCE_FILE, ROW_ID) == [(f"close.xlsx#{sheet}", 2)]


def test_a_workbook_that_the_first_release_loaded_gains_no_sheet(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.receive(folder, as_xlsx([["id", "n"], [1, 5]], More=[["id", "n"], [2, 6]]))
    with transaction() as session:
        session.execute(update(File).filter_by(id=file.id).values(one_table=True))
    pipeline.drain(folder)

    assert values(Layer.BRONZE, folder, "id", SOURCE_FILE, ROW_ID) == [("1", "file.csv", 2)]


def test_a_zip_fills_its_folders_and_an_erasure_reaches_every_copy(pipeline):
    orders = pipeline.make_folder()
    people = pipeline.make_folder(beside=orders)
    route(
        orders,
        RouteRule(member="orders*", folder="data"),
        RouteRule(member="people*", folder="other"),
    )
    members = {
        "orders_1.csv": "id,qty\n1,5\n",
        "orders_2.csv": "id,qty\n2,8\n",
        "people_1.csv": f"email,city\n{JANE},Rome\nann@example.com,Oslo\n",
        "people_2.csv": "email,city\nbo@example.com,Bern\n",
        "calls.csv": f"email,minutes\n{JANE},3\ncy@example.com,4\n",
    }
    deliver(orders, "export.zip", as_zip(members))
    pipeline.drain(orders)
    pipeline.drain(people)
    assert values(Layer.GOLD, orders, "id", "qty") == [(1, 5), (2, 8)]
    assert len(stored_with(orders, JANE)) == 3

    with transaction() as session:
        vendor = session.get_one(Vendor, orders.project.vendor_id)
        erase_person(session, vendor, "email", JANE, actor=ACTOR)
    pipeline.drain(orders)
    pipeline.drain(people)
    deliver(orders, "later.zip", as_zip({"calls.csv": members["calls.csv"], "x.csv": "a\n1\n"}))

    assert stored_with(orders, JANE) == []
    assert values(Layer.SILVER, people, "city", SOURCE_FILE) == [
        ("Bern", "export.zip/people_2.csv"),
        ("Oslo", "export.zip/people_1.csv"),
    ]
    assert verify_folder(people) == []
    with transaction() as session:
        part = session.scalars(waiting.waiting_in(orders.project)).first()
        calls = folders.create_folder(
            session, session.get_one(Project, orders.project_id), "calls", "Calls"
        )
    waiting.send([part], calls, actor=ACTOR)
    pipeline.drain(calls)
    assert values(Layer.GOLD, calls, "minutes") == [(4,)]


def test_a_budget_beside_the_actual_figures_fails_the_file_until_it_is_left_out(pipeline):
    folder = pipeline.make_folder()
    book = as_xlsx([["id", "qty"], [1, 12]], Budget=[["id", "qty"], [1, 15]])
    file = pipeline.upload(folder, book, "q1.xlsx")
    assert (file.status, file.error_code) == ("failed", "ambiguous_part")

    with transaction() as session:
        set_file_reading(session, session.get_one(File, file.id), {"skip_parts": [2]}, actor=ACTOR)
    pipeline.drain(folder)
    assert values(Layer.GOLD, folder, "qty") == [(12,)]


def test_an_erasure_reaches_an_inbox_although_no_folder_has_the_column(pipeline):
    folder = pipeline.make_folder()
    deliver(folder, "calls.csv", f"email,minutes\n{JANE},3\ncy@example.com,4\n".encode())

    with transaction() as session:
        vendor = session.get_one(Vendor, folder.project.vendor_id)
        with pytest.raises(InvalidError, match="has this column"):
            erase_person(session, vendor, "emial", JANE, actor=ACTOR)
        erasure = erase_person(session, vendor, "email", JANE, actor=ACTOR)
        job = session.scalars(select(Job).filter_by(erasure_id=erasure.id)).one()
    pipeline.run(job)

    assert stored_with(folder, JANE) == []
    assert len(stored_with(folder, "cy@example.com")) == 1
    with transaction() as session:
        receipt = ErasureOut.of(session, session.get_one(Erasure, erasure.id))
    assert (receipt.state, receipt.result.rows) == ("done", 1)
