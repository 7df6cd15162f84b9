import uuid
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Job, JobState
from tests.support.site import Html, code_names_in, page_url, upload_of

LOADED = {"status": "processed", "loaded": True, "first_processed_at": datetime.now(UTC)}
ARCHIVED = LOADED | {"status": "archived", "loaded": False}


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def clerk(site, folder):
    return site.person("vendor", vendor=folder.vendor).browser()


def files_of(site, folder):
    return site.admin.api.get(f"{folder.url}/files").json["items"]


def page_of(browser, file):
    return Html(browser.get(f"/files/{file['id']}"))


def held(site, folder, name, code):
    file = site.upload(folder, name, status="failed", error="It is held.", error_code=code)
    with transaction() as session:
        session.scalars(select(Job).filter_by(file_id=file["id"])).one().state = JobState.FAILED
    return file


def test_without_scripts_a_second_file_of_one_name_is_asked_about(site, folder, clerk):
    def send(content, **fields):
        return clerk.submit(page_url(folder, "files"), **fields, **upload_of("a.csv", content))

    first, again = send(b"a\n1\n"), send(b"a\n1\n")
    asked = send(b"a\n2\n", as_of="2025-03-01")
    [old] = files_of(site, folder)
    assert first.location == again.location == f"/files/{old['id']}"
    assert (asked.status_code, Html(asked).value_of("as_of")) == (409, "2025-03-01")
    answers = [each["value"] for each in Html(asked).all("input") if each.get("type") == "radio"]
    assert answers == [old["id"], "none"]

    assert send(b"a\n2\n", replaces="none", as_of="31 Feb").status_code == 422
    for answer in answers:
        send(b"a\n2\n", replaces=answer, as_of="2025-03-01")
    sent = [(file["replaces"], file["asOf"]) for file in files_of(site, folder)[1:]]
    assert sent == [(old["id"], "2025-03-01"), (None, "2025-03-01")]


def test_a_files_page_leads_to_its_correction(site, folder, clerk):
    old = site.upload(folder, "march.csv", **LOADED)
    [url] = {a["href"] for a in page_of(clerk, old).all("a") if "replaces=" in a["href"]}
    assert "It replaces march.csv" in Html(clerk.get(url)).text

    clerk.submit(url, **upload_of("fixed.csv", b"a\n2\n"))

    new = files_of(site, folder)[-1]
    assert new["replaces"] == old["id"]
    assert "a correction of march.csv, which stays" in page_of(clerk, new).text


def test_a_file_and_its_replacement_name_each_other(site, folder, clerk):
    new = site.upload(folder, "fixed.csv", **LOADED)
    old = site.upload(folder, "march.csv", replaced_by_id=uuid.UUID(new["id"]), **ARCHIVED)
    assert "was replaced by fixed.csv" in page_of(clerk, old).text
    assert "This file replaced march.csv" in page_of(clerk, new).text


def test_an_archived_file_says_whether_its_rows_remain(site, folder, clerk):
    archived = site.upload(folder, "one.csv", **ARCHIVED)
    assert "rows are out of the tables" in page_of(clerk, archived).text

    site.upload(folder, "two.csv", **LOADED)
    text = page_of(clerk, archived).text
    assert "still in the tables, because two.csv has the same content" in text
    assert "rows are out" not in text


def test_a_failed_restore_says_why(site, folder, clerk):
    text = "The file could not be restored, so it stays archived. It lacks qty."
    notice = {"code": "not_reprocessed", "text": text}
    assert text in page_of(clerk, site.upload(folder, notices=[notice], **ARCHIVED)).text


OFFERS = {
    "an older file": ("r 2025-02.csv", "older_file", ["2025-02-01"]),
    "two ways to read it": ("r 01-02-2025.csv", "ambiguous_date", ["2025-01-02", "2025-02-01"]),
}


@pytest.mark.parametrize(("name", "code", "dates"), OFFERS.values(), ids=list(OFFERS))
def test_a_file_is_placed_by_the_date_in_its_name(site, folder, clerk, name, code, dates):
    file = held(site, folder, name, code)
    page = page_of(clerk, file)
    assert [each["value"] for each in page.all("button") if each.get("name") == "as_of"] == dates
    assert ("Order all files" in page.text, "Let it in" in page.text) == (len(dates) == 1, False)
    assert code_names_in(page.text) == []

    clerk.submit(f"/files/{file['id']}/date", as_of=dates[-1])

    assert [(f["status"], f["asOf"]) for f in files_of(site, folder)] == [("processing", dates[-1])]


def test_all_files_are_ordered_before_the_held_one_runs_again(site, folder, clerk):
    file = held(site, folder, "r 2025-02.csv", "older_file")
    clerk.submit(f"/files/{file['id']}/order-by-name")
    with transaction() as session:
        waiting = select(Job).filter_by(target=folder.table, state=JobState.QUEUED)
        rebuild, run = session.scalars(waiting.order_by(Job.seq))
    assert (rebuild.request["reading"], str(run.file_id)) == ({"as_of": "name"}, file["id"])


def test_an_admin_lets_a_file_in_from_its_page(site, folder):
    file, admin = held(site, folder, "r 2025-02.csv", "shrinks_too_much"), site.admin.browser()
    text = page_of(admin, file).text
    assert ("Let it in" in text, "Place it" in text) == (True, False)
    admin.submit(f"/files/{file['id']}/accept")
    assert files_of(site, folder)[0]["status"] == "processing"


def test_waiting_files_are_cancelled_from_the_files_page(site, folder, clerk):
    ids, url = [site.upload(folder)["id"] for _ in range(3)], page_url(folder, "cancel")
    assert "3 files are waiting" in Html(clerk.get(page_url(folder, "files"))).text
    assert [
        each["value"] for each in Html(clerk.get(url)).all("input") if each["name"] == "id"
    ] == ids

    assert clerk.submit(url, "CancelForm").status_code == 422
    assert clerk.submit(url, "CancelForm", all="1", delete="y").status_code == 403
    clerk.submit(url, "CancelForm", id=ids[1])
    assert [f["status"] for f in files_of(site, folder)] == ["uploaded", "archived", "uploaded"]
    [shown] = [b["value"] for b in Html(clerk.get(url)).all("button") if b.get("name") == "all"]
    site.upload(folder)  # It came after the page was drawn, and so is not among "all".
    done = clerk.submit(url, "CancelForm", all=shown)
    assert "Cancelled and archived 2 files." in clerk.get(done.location).text


@pytest.mark.parametrize("button", ["accept", "date", "order-by-name", "reprocess", "archive"])
def test_a_button_that_is_pressed_twice_acts_once(site, folder, button):
    file, admin = held(site, folder, "r 2025-02.csv", "older_file"), site.admin.browser()
    form_id = next(i["value"] for i in page_of(admin, file).all("input") if i["name"] == "form_id")
    url, fields = f"/files/{file['id']}/{button}", {"form_id": form_id, "as_of": "2025-02-01"}
    fields["csrf_token"] = admin.csrf()  # Each page has a new one, but a double click has one page.

    answers = [admin.submit(url, **fields).status_code for _ in range(2)]

    events = site.admin.api.get(f"/api/files/{file['id']}/events").json["items"]
    assert (answers, len(events)) == ([303, 303], 2)
