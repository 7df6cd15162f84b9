import io
import zipfile
from types import SimpleNamespace

import pytest

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from lakedock_cli.backup.saving import _originals
from registry_schema import File
from tests.support.reading import read
from tests.support.saving import as_xlsx, as_zip, unzipped
from tests.support.site import Html, refusal, upload_of

BOOK = as_xlsx(
    [["id", "qty"], [1, 5]],
    Staff=[["name", "pay"], ["only-in-staff", 9]],
    Stock=[["sku", "left"], ["only-in-stock", 3]],
)
ROUTES = [{"sheet": "sheet", "folder": "data"}, {"sheet": "Sta*", "folder": "staff"}]


@pytest.fixture
def inbox(site):
    data = site.folder()
    site.folder(data.vendor, code="staff")
    url, api = f"/api/projects/{data.vendor}/main", site.admin.api

    def send(name="book.xlsx", content=BOOK, **options):
        return api.post(f"{url}/inbox", data=upload_of(name, content), **options)

    def route(*routes):
        return api.put(f"{url}/routes", json={"routes": routes})

    def stored():
        return sorted(raw_store().list(data.vendor))

    page = url.removeprefix("/api")
    return SimpleNamespace(**locals())


def test_each_folder_gets_an_original_with_only_its_own_rows(inbox):
    inbox.route(*ROUTES)
    sent = inbox.send().json

    assert [file["folder"].split("/")[-1] for file in sent["files"]] == ["data", "staff"]
    assert [part["sheet"] for part in sent["waiting"]] == ["Stock"]
    data, staff = (inbox.api.get(f"/api/files/{f['id']}/original") for f in sent["files"])
    assert b"only-in" not in b"".join(unzipped(data.data).values())
    assert b"only-in-staff" in b"".join(unzipped(staff.data).values())
    assert "book.xlsx.parts.zip" in staff.headers["Content-Disposition"]
    assert inbox.api.get(f"{inbox.url}/inbox/{sent['id']}/original").data == BOOK


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", b"id\n1\n"), ("a.xlsx", BOOK)], ids=["csv", "xlsx"]
)
def test_an_upload_that_goes_whole_to_one_folder_is_kept_once_as_it_was_sent(inbox, name, content):
    inbox.route({"file": "A.*", "folder": "data"})
    (file,) = inbox.send(name, content).json["files"]

    assert inbox.api.get(f"/api/files/{file['id']}/original").data == content
    assert inbox.stored() == [file["key"]]


def test_a_new_route_takes_what_waits_as_one_file_and_discards_what_is_not_wanted(inbox):
    members = {"a/jan.csv": "id\n1\n", "a/feb.csv": "id\n2\n", "readme.txt": "Hello"}
    assert len(inbox.send("a.zip", as_zip(members)).json["waiting"]) == 3

    inbox.route({"member": "*.csv", "folder": "data"}, {"file": "*", "folder": None})

    (sent,) = inbox.api.get(f"{inbox.url}/inbox").json["items"]
    (file,) = sent["files"]
    original = inbox.api.get(f"/api/files/{file['id']}/original").data
    assert zipfile.ZipFile(io.BytesIO(original)).namelist()[1:] == ["1/feb.csv", "2/jan.csv"]
    assert (sent["waiting"], len(inbox.stored())) == ([], 2)


def test_a_waiting_part_is_sent_or_discarded_once(inbox):
    first, *others = (f"{inbox.url}/waiting/{p['id']}" for p in inbox.send().json["waiting"])

    assert inbox.api.post(first, json={"folder": "absent"}).status_code == 404
    file = inbox.api.post(first, json={"folder": "data"}).json
    assert inbox.api.post(first, json={"folder": "data"}).status_code == 404
    assert [inbox.api.delete(url).status_code for url in others] == [204, 204]
    assert inbox.api.delete(f"/api/files/{file['id']}").json["status"] == "deleted"
    assert inbox.stored() == []


MONTHS = as_xlsx(
    [["region", "eur"], ["north", 1200.5], ["south", 310]],
    February=[["region", "eur"], ["north", 45], ["south", 7.25]],
    Total=[["region", "eur"], ["north", 1245.5], ["south", 317.25]],
)


@pytest.mark.parametrize(("order", "answers"), [("012", [202, 202, 409]), ("20", [202, 409])])
def test_a_total_does_not_join_its_months_one_part_at_a_time(inbox, order, answers):
    parts = inbox.send(content=MONTHS).json["waiting"]
    urls = [f"{inbox.url}/waiting/{parts[int(at)]['id']}" for at in order]
    sent = [inbox.api.post(url, json={"folder": "data"}) for url in urls]

    assert [each.status_code for each in sent] == answers
    assert refusal(sent[-1]) == (409, "overlapping_parts")
    assert "Total may not belong" in sent[-1].text
    assert inbox.api.post(urls[-1], json={"folder": "staff"}).status_code == 202


def test_a_total_gets_no_route_to_its_months_and_a_later_route_leaves_it_waiting(site, inbox):
    months = [{"sheet": name, "folder": "data"} for name in ("Sheet", "February")]
    inbox.route(*months)
    (total,) = inbox.send(content=MONTHS).json["waiting"]
    url, answers = f"{inbox.page}/waiting/{total['id']}", {"folder": "data", "always": "y"}

    page = site.admin.browser().submit(url, "DestinationForm", **answers)
    assert "Total may not belong" in page.text
    assert len(inbox.api.get(f"{inbox.url}/routes").json["routes"]) == 2

    inbox.route({"file": "*", "folder": "data"})
    assert len(inbox.api.get(f"{inbox.url}/waiting").json["items"]) == 1


def test_a_part_in_doubt_can_be_loaded_or_left_out_on_the_files_page(site, inbox):
    book = as_xlsx([["id", "qty"], [1, 5]], Budget=[["id", "qty"], [2, 6]])
    id = site.upload(inbox.data, status="failed")["id"]
    with transaction() as session:
        session.get_one(File, id).profile = read(book).profile.model_dump(mode="json")

    text = " ".join(Html(site.admin.browser().get(f"/files/{id}")).text.split())
    assert "it may not hold actual figures" in text
    assert text.count("Load it here") == 1
    assert text.count("Leave it out") == 2
    assert inbox.api.get(f"/api/files/{id}/parts").json["items"][1]["doubt"] == "not_actual"


def test_a_deletion_first_says_that_the_upload_as_sent_goes_too(site, inbox):
    inbox.route(*ROUTES)
    sent = inbox.send().json
    data, staff = sent["files"]
    url = f"/files/{data['id']}"

    preview = inbox.api.delete(f"/api{url}?dryRun=true").json
    assert preview == {
        "sharedOriginal": "book.xlsx",
        "otherParts": [],
        "filesThatStay": [staff["id"]],
    }
    assert (
        "The upload book.xlsx as it was sent"
        in Html(site.admin.browser().get(f"{url}/delete")).text
    )
    inbox.api.delete(f"/api{url}")

    assert refusal(inbox.api.get(f"{inbox.url}/inbox/{sent['id']}/original")) == (404, "erased")
    assert len(inbox.stored()) == 2  # The other folder's parts, and the one that waits.
    assert inbox.api.get(f"/api/files/{staff['id']}/original").status_code == 200


def test_a_backup_takes_every_stored_copy(inbox):
    inbox.route(*ROUTES)
    inbox.send()

    with transaction() as session:
        kept = _originals(session.connection())
    assert len(inbox.stored()) == 4
    assert {*inbox.stored()} <= kept.keys()


def test_a_legal_hold_on_one_folder_keeps_the_upload_that_another_shares(inbox):
    inbox.route(*ROUTES)
    data, staff = inbox.send().json["files"]
    with transaction() as session:
        held = session.get_one(File, staff["id"])
        held.folder.legal_hold_at = held.uploaded_at

    assert refusal(inbox.api.delete(f"/api/files/{data['id']}")) == (409, "legal_hold")


@pytest.mark.parametrize("to_inbox", [True, False])
def test_a_retry_with_the_same_key_stores_nothing_more(inbox, to_inbox):
    def send(content, key="first"):
        url = f"{inbox.url}/inbox" if to_inbox else f"{inbox.data.url}/files"
        return inbox.api.post(
            url, data=upload_of("a.xlsx", content), headers={"Idempotency-Key": key}
        )

    first, stored = send(BOOK).json, inbox.stored()

    assert send(BOOK).json["id"] == first["id"]
    assert refusal(send(b"id\n1\n")) == (409, "idempotency_key_reused")
    assert refusal(send(BOOK, "")) == (422, "invalid_idempotency_key")
    assert inbox.stored() == stored
    assert send(BOOK, "second").json["id"] != first["id"]


def test_a_refused_upload_leaves_nothing_and_a_damaged_one_waits(inbox):
    many = as_zip({f"{n}.csv": "id\n1\n" for n in range(1001)})

    assert refusal(inbox.send("a.zip", many)) == (422, "over_limit")
    assert refusal(inbox.send("a.exe")) == (422, "forbidden_extension")
    assert inbox.stored() == []
    assert len(inbox.send(content=BOOK[:200]).json["waiting"]) == 1


@pytest.mark.parametrize("route", [{"folder": "data"}, {"file": "*", "folder": "absent"}])
def test_a_bad_route_changes_nothing(inbox, route):
    inbox.route(*ROUTES)

    assert refusal(inbox.route(route)) == (422, "invalid_route")
    assert len(inbox.api.get(f"{inbox.url}/routes").json["routes"]) == 2


def test_a_vendor_sees_what_waits_and_gives_it_a_new_folder_for_good(site, inbox):
    clerk = site.person("vendor", vendor=inbox.data.vendor).browser()
    form = {"csrf_token": clerk.csrf(), **upload_of("orders_2025-01-31.csv", b"id\n1\n")}
    assert clerk.client.post(f"{inbox.page}/inbox", data=form).status_code == 303
    assert "1 part of uploads waits" in Html(clerk.get("/")).text
    assert "1 part waiting" in Html(clerk.get("/inboxes")).text
    (part,) = inbox.api.get(f"{inbox.url}/waiting").json["items"]
    url, answers = (
        f"{inbox.page}/waiting/{part['id']}",
        {"folder": "", "name": "Orders", "always": "y"},
    )

    assert clerk.submit(url, "DestinationForm", code="x", **answers).status_code == 422
    assert clerk.submit(url, "DestinationForm", code="orders", **answers).status_code == 303

    assert inbox.api.get(f"{inbox.url}/waiting").json["items"] == []
    (file,) = inbox.send("orders_2025-02-28.csv", b"id\n2\n").json["files"]
    assert file["folder"].endswith("/orders")


def test_routes_are_edited_on_their_page(site, inbox):
    inbox.route(*ROUTES)
    browser, url = site.admin.browser(), f"{inbox.page}/routes"
    rows = {"rows-0-sheet": "", "rows-1-sheet": "Staff", "rows-1-folder": "staff"}
    rows |= {"rows-2-member": "*.pdf", "rows-2-folder": ""}

    assert Html(browser.get(url)).value_of("rows-1-sheet") == "Sta*"
    assert "Route 2 has no folder" in browser.submit(url, "RoutesForm", **rows).text
    browser.submit(url, "RoutesForm", **rows | {"rows-2-folder": "-"})

    saved = inbox.api.get(f"{inbox.url}/routes").json["routes"]
    assert [(r["member"], r["sheet"], r["folder"]) for r in saved] == [
        (None, "Staff", "staff"),
        ("*.pdf", None, None),
    ]


def test_each_change_of_a_file_is_in_the_audit_log(site, inbox):
    url = f"/api/files/{site.upload(inbox.data, status='failed')['id']}"
    for move, status in (
        ("reprocess", "processed"),
        ("archive", "archived"),
        ("restore", "failed"),
    ):
        assert inbox.api.post(f"{url}/{move}").status_code == 202
        with transaction() as session:
            session.get_one(File, url.rpartition("/")[2]).status = status
    inbox.api.delete(url)

    actions = {entry["action"] for entry in site.audit(dataset=inbox.data.table)}
    assert {f"file:{m}" for m in ("upload", "reprocess", "archive", "restore", "delete")} <= actions
