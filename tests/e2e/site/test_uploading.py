"""A clerk corrects and cancels uploads, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import click, csv_file, fill
from tests.support.dispatching import jobs_in_process
from tests.support.site import page_url


@pytest.fixture
def folder(admin):
    return admin.make_folder()


@pytest.fixture
def page(visit, admin, folder):
    page = visit(admin.make_user("vendor", vendor=folder.vendor).user, ["ERR_EMPTY_RESPONSE"])
    page.goto(page_url(folder, "files"))
    page.get_by_text("Drop files here").wait_for()
    return page


def choose(page, amount, name="claims.csv", label="Choose files"):
    page.get_by_label(label).set_input_files(csv_file(name, f"claim,paid\n1,{amount}\n"))


@jobs_in_process()
def test_a_file_is_corrected_by_its_name_and_from_its_page(page, admin, folder):
    fill(page, **{"Date of the data (optional)": "2025-03-01"})
    choose(page, 300)
    expect(page.get_by_role("row").filter(has_text="as of 2025-03-01")).to_contain_text("Processed")
    choose(page, 310)
    click(page, "Replace the earlier file")
    expect(page.get_by_role("row").filter(has_text="Replaced")).to_contain_text("Archived")
    assert admin.sql(f"SELECT paid FROM gold.{folder.table}") == [[310]]

    page.get_by_role("link", name="claims.csv").first.click()
    click(page, "Upload a corrected file")
    page.get_by_text("Drop it here").wait_for()
    choose(page, 320, "again.csv", "Choose the corrected file")
    expect(page.get_by_text("This file replaced claims.csv")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("as of 2025-03-01")
    assert admin.sql(f"SELECT paid FROM gold.{folder.table}") == [[320]]
