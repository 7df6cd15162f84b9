from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from lakedock.alerts.expectations import set_expectation
from lakedock.names import FolderPath
from lakedock.registry import folders
from lakedock.registry.db import transaction
from tests.support.api import PATIENCE
from tests.support.browser import click, csv_file
from tests.support.site import page_url
from tests.support.waiting import wait_for


def test_the_service_finds_a_folder_late_and_its_file_ends_that(visit, admin):
    folder, due = admin.make_folder(), datetime.now(UTC) - timedelta(hours=1)
    with transaction() as session:  # As if it had been set before the file fell due.
        set_expectation(
            session,
            folders.find_folder(session, FolderPath.parse(folder.path)),
            schedule=f"{due.minute} {due.hour} * * *",
            actor="ann@example.com",
            now=due - timedelta(hours=1),
        )
    page = visit(admin.make_user("admin").user)
    wait_for(lambda: admin.get(f"{folder.url}/expectation").json()["late"], PATIENCE)

    page.goto(page_url(folder, "files"))
    expect(page.get_by_text("This folder is late.")).to_be_visible()
    page.get_by_label("Choose files").set_input_files(csv_file("stock.csv", "n\n1\n"))
    expect(page.get_by_text("The next is due on")).to_be_visible()

    click(page, "Expectation")
    page.get_by_label("Once a month").check()
    expect(page.get_by_label("Monday")).to_be_hidden()
    page.get_by_label("Day of the month").select_option("The last")
    click(page, "Save the expectation")
    expect(page.get_by_text("A file is expected on the last day of each month")).to_be_visible()
    click(page, "See its record")
    expect(page.locator(".calendar td.warn")).to_have_count(1)
