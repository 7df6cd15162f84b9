"""A clerk sends reports as they are printed, in a real browser."""

import io

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.browser import click, csv_file
from tests.support.dispatching import jobs_in_process
from tests.support.site import page_url

REPORT = """Sales by store
Region,Store,Sales
North,Leeds,100.50
North,York,200.25
North Total,,300.75
Office use,none,1.00
South,Bath,50.50
South,Hove, East,70.25
South,Wells,12.00
"""
SHORT = "Region|Store|Sales\nEast|Ely|1.50\nEast|Diss|2.50\nTRL|5|9.00\n"


@pytest.fixture
def folder(admin):
    return admin.make_folder()


@pytest.fixture
def page(visit, admin, folder):
    return visit(admin.make_user("vendor", vendor=folder.vendor).user)


def send(page, folder, file, status):
    page.goto(page_url(folder, "files"))
    page.get_by_text("Drop files here").wait_for()
    page.get_by_label("Choose files").set_input_files(file)
    expect(page.get_by_role("row").filter(has_text=file["name"])).to_contain_text(status)
    click(page, file["name"])
    page.get_by_role("heading", name=file["name"]).wait_for()


@jobs_in_process()
def test_report_is_put_right_from_its_page_and_a_short_file_fails(page, admin, folder):
    send(page, folder, csv_file("may.csv", REPORT), "Processed")
    expect(page.get_by_role("heading", name="1 rejected row")).to_be_visible()
    row = page.locator("#picture tr").filter(has_text="Office use")
    row.click()
    click(page, "Rows that start like this are not data")
    expect(page.get_by_text("2 rows of totals, headings or notes")).to_be_visible()
    expect(row).to_contain_text("Not data")

    with page.expect_download() as started:
        click(page, "Workbook to correct")
    book = openpyxl.load_workbook(io.BytesIO(started.value.path().read_bytes()))
    assert list(book.active.values) == [
        ("Region", "Store", "Sales", None),
        ("South", "Hove", " East", "70.25"),
    ]
    book.active["C2"], book.active["D2"] = "70.25", None
    book.save(corrected := io.BytesIO())
    fixed = {"name": "fixed.xlsx", "mimeType": "application/zip", "buffer": corrected.getvalue()}
    send(page, folder, fixed, "Processed")
    assert admin.sql(f"SELECT count(*), sum(sales) FROM gold.{folder.table}") == [[5, 433.5]]

    send(page, folder, csv_file("june.txt", SHORT), "Failed")
    expect(page.get_by_text("row 4 says that it has 5 rows, but 2 came")).to_be_visible()
    file = admin.get(f"{folder.url}/files").json()["items"][-1]
    receipt = admin.get(f"/api/files/{file['id']}/manifest").json()["receipt"]
    assert (file["errorCode"], receipt["stated"], receipt["read"]) == ("control_total", 5, 2)
