"""What the pages' forms ask of the registry. tests/e2e/site follows the work through."""

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Folder, Job
from tests.support.site import Html, page_url, upload_of


def change_folder(folder, **columns):
    with transaction() as session:
        row = next(f for f in session.scalars(select(Folder)) if f.table == folder.table)
        for name, value in columns.items():
            setattr(row, name, value)


def last_request(folder):
    newest = select(Job.request).filter_by(target=folder.table).order_by(Job.seq.desc())
    with transaction() as session:
        return session.scalars(newest).first()


@pytest.fixture(scope="module")
def browser(site):
    return site.admin.browser()


def test_saving_the_settings_as_they_are_shown_changes_none(site, browser):
    reading = {
        "delimiter": "\t",
        "quote": "",
        "header_row": 0,
        "sheet": 2,
        "date_order": "mdy",
        "null_values": ["N/A", "-"],
        "aliases": {"From -> to": "route"},
        "iso_only": True,
    }
    folder = site.folder()
    change_folder(folder, reading=reading)
    url = page_url(folder, "settings")
    page = Html(browser.get(url))
    shown = {name: page.value_of(name) for name in ("delimiter", "quote", "header_row", "sheet")}
    shown |= {"null_values": "N/A\r\n-", "aliases": "From -> to -> route", "iso_only": "y"}
    assert "N/A -" in page.text
    assert "From -> to -> route" in page.text

    saved = browser.submit(url, "ReadingForm", date_order="mdy", decimal="", **shown)
    assert (saved.location, last_request(folder)) == (url, None)
    saved = browser.submit(url, "ReadingForm", date_order="mdy", decimal="", read_again="", **shown)

    assert last_request(folder) == {"reading": reading}
    assert "Waiting for" in browser.get(saved.location).text


def test_each_wrong_setting_is_linked_from_the_summary(site, browser):
    fields = {"date_order": "", "decimal": "", "delimiter": "ab", "encoding": "klingon"}
    response = browser.submit(page_url(site.folder(), "settings"), "ReadingForm", **fields)
    links = {link["href"] for link in Html(response).all("a")}
    assert response.status_code == 422
    assert {"#delimiter", "#encoding"} <= links


def test_a_taken_code_is_reported_at_its_field_and_what_was_typed_stays(site, browser):
    vendor = site.folder().vendor
    response = browser.submit("/admin/vendors", "VendorForm", name="Another", code=vendor)
    page = Html(response)
    assert response.status_code == 409
    assert {"href": "#code"} in page.all("a")
    assert page.value_of("name") == "Another"


def test_a_faulty_contract_lists_each_problem_and_queues_nothing(site, browser):
    folder = site.folder()
    text = "model:\r\n  fields:\r\n    - {name: a, type: strng}\r\n    - {name: b, pi: true}"
    response = browser.submit(page_url(folder, "contract"), "ContractForm", text=text, step="apply")
    assert response.status_code == 422
    assert "Line 3" in response.text
    assert "Line 4" in response.text
    assert last_request(folder) is None


def test_a_browser_without_scripts_can_upload(site, browser):
    folder = site.folder()
    data = {"csrf_token": browser.csrf(), **upload_of("a.csv", b"a\n1\n")}
    response = browser.client.post(page_url(folder, "files"), data=data, follow_redirects=True)
    assert "Waiting" in response.text
    assert len(site.admin.api.get(f"{folder.url}/files").json["items"]) == 1


def test_deleting_asks_first(site, browser):
    file = site.upload(site.folder(), status="processed")

    def status():
        return site.admin.api.get(f"/api/files/{file['id']}").json["status"]

    assert "cannot be undone" in browser.get(f"/files/{file['id']}/delete").text
    assert status() == "processed"
    browser.submit(f"/files/{file['id']}/delete")
    assert status() == "deleting"


def test_the_admins_page_tells_failed_from_stuck(site, browser):
    folder = site.folder()
    site.upload(folder, "fresh.csv")
    site.upload(folder, "broken.csv", status="failed")
    site.upload(folder, "forgotten.csv", updated_at="2020-01-01")

    def listed(kind):
        text = browser.get(f"/admin/files?show={kind}&q={folder.vendor}").text
        return [name for name in ("fresh", "broken", "forgotten") if f"{name}.csv" in text]

    assert (listed("failed"), listed("stuck")) == (["broken"], ["forgotten"])
    assert listed("recent") == ["fresh", "broken", "forgotten"]
