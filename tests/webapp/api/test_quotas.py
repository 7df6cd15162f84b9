"""The limits on what one vendor keeps and queues, and the admins' view of them."""

import io
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from lakedock.settings import get_settings
from lakedock.storage import raw_store
from tests.support.pipeline import settings_with
from tests.support.site import Html, page_url, refusal, token_client, upload_of

CSV = b"a,b\n1,2\n"


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def person(site, folder):
    return site.person("vendor", vendor=folder.vendor)


def storing(size):
    return settings_with(LAKEDOCK_MAX_STORED_GB_PER_VENDOR=str(size / 1e9))


def waiting(count):
    return settings_with(LAKEDOCK_MAX_WAITING_FILES_PER_VENDOR=str(count))


def inbox_of(folder):
    return f"/api/projects/{folder.vendor}/{folder.project}/inbox"


def send(api, url, content=CSV, name="a.csv", **options):
    return api.post(url, data=upload_of(name, content), **options)


def at_once(person, count, call):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: call(token_client(person.app, person.token), n), range(count))
        return [each.status_code for each in answers]


def usage_of(site, folder):
    (found,) = site.admin.api.get("/api/usage", query_string={"q": folder.vendor}).json["items"]
    return found


def bytes_in_store(folder):
    return sum((raw_store().root / key).stat().st_size for key in raw_store().list(folder.vendor))


def test_a_vendor_that_makes_300_folders_is_refused_and_another_is_not(site, folder, person):
    def make(api, n):
        body = {"vendor": folder.vendor, "project": "main", "code": f"new{n}", "name": "New"}
        return api.post("/api/folders", json=body)

    statuses = at_once(person, 300, make)

    assert (statuses.count(201), statuses.count(409)) == (249, 51)
    assert usage_of(site, folder)["folders"] == {"used": 250, "limit": 250}
    assert refusal(make(person.api, 300)) == (409, "too_many_folders")
    fields = {"project": f"{folder.vendor}/main", "code": "more", "name": "More"}
    page = person.browser().submit("/folders/new", "FolderForm", **fields)
    assert (page.status_code, "limit of 250 folders" in page.text) == (409, True)
    site.upload(site.folder())

    removal = site.admin.api.delete(folder.url)
    assert removal.status_code == 202, removal.text
    assert make(person.api, 300).status_code == 201


def test_uploads_at_once_to_several_folders_stop_at_the_limit_of_bytes(site, folder, person):
    urls = [f"{site.folder(folder.vendor, code=f'data{n}').url}/files" for n in range(4)]
    urls.append(inbox_of(folder))
    with storing(5 * len(CSV)):
        statuses = at_once(person, 20, lambda api, n: send(api, urls[n % len(urls)]))
        assert (statuses.count(202), statuses.count(409)) == (5, 15)
        assert usage_of(site, folder)["storedBytes"] == {"used": 40, "limit": 40}
        assert bytes_in_store(folder) == 40
        site.upload(site.folder())


@pytest.mark.parametrize(
    ("limit", "status", "words"),
    [(lambda: storing(len(CSV)), 409, "no room"), (lambda: waiting(1), 429, "wait to be loaded")],
)
def test_a_full_vendor_is_refused_on_each_way_and_can_delete(
    site, folder, person, limit, status, words
):
    files, browser = f"{folder.url}/files", person.browser()
    with limit():
        first = send(person.api, files, headers={"Idempotency-Key": "first"}).json
        answers = [send(person.api, url) for url in (files, inbox_of(folder))]
        for url in (page_url(folder, "files"), inbox_of(folder).removeprefix("/api")):
            answers.append(browser.submit(url, **upload_of("b.csv", CSV)))
        for answer in answers:
            assert (answer.status_code, words in answer.text) == (status, True)
            assert ("Retry-After" in answer.headers) == (status == 429)

        again = send(person.api, files, headers={"Idempotency-Key": "first"})
        assert again.json["id"] == first["id"]
        assert site.admin.api.delete(f"/api/files/{first['id']}").status_code in (200, 202)
        if status == 429:
            assert send(person.api, files).status_code == 202


def test_a_deleted_file_no_longer_counts(site, folder):
    with storing(len(CSV)):
        site.upload(folder, status="deleted")
        site.upload(folder, status="archived")
        assert refusal(send(site.admin.api, f"{folder.url}/files")) == (409, "storage_full")


@pytest.mark.parametrize("to_inbox", [False, True])
def test_a_file_with_no_room_is_refused_before_it_is_read(folder, person, to_inbox):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    body = io.BytesIO(head + b"x" * 20_000_000 + b"\r\n--b--\r\n")
    url = inbox_of(folder) if to_inbox else f"{folder.url}/files"
    with storing(10_000_000):
        answer = person.api.post(
            url, input_stream=body, content_type="multipart/form-data; boundary=b"
        )
    assert refusal(answer) == (409, "storage_full")
    assert body.tell() < 1_000_000


def test_an_inbox_counts_all_that_it_keeps_and_fills_up_alone(site, folder, person):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        for name in ("a.csv", "b.csv"):
            members.writestr(name, CSV)
    with waiting(2):
        assert send(person.api, inbox_of(folder), archive.getvalue(), "two.zip").status_code == 202
        assert refusal(send(person.api, inbox_of(folder))) == (409, "inbox_full")
        assert send(person.api, f"{folder.url}/files").status_code == 202
        assert usage_of(site, folder) == {
            "vendor": folder.vendor,
            "folders": {"used": 1, "limit": 250},
            "storedBytes": {"used": bytes_in_store(folder), "limit": 500 * 10**9},
            "waitingFiles": {"used": 1, "limit": 2},
            "waitingParts": {"used": 2, "limit": 2},
        }


def test_the_page_puts_the_fullest_vendor_first(site):
    idle, full = (site.folder(name="Usage & co") for _ in range(2))
    site.upload(full)
    with waiting(1):
        text = Html(site.admin.browser().get("/admin/usage?q=usage")).text
    assert f"{full.vendor} 1 of 250 8 Bytes of 500.0 GB Full 1 of 1 0 of 1" in text
    assert text.index(full.vendor) < text.index(idle.vendor)
    assert "Free disk space" in text


def test_metrics_give_the_space_of_local_disks(site):
    def read():
        families = text_string_to_metric_families(site.app.test_client().get("/metrics").text)
        return {(s.name, s.labels.get("disk")): s.value for each in families for s in each.samples}

    values, size = read(), shutil.disk_usage(raw_store().root).total
    assert 0 < values["lakedock_disk_free_bytes", "raw"] < size
    assert values["lakedock_disk_size_bytes", "raw"] == size
    with settings_with(LAKEDOCK_RAW_URL=f"{get_settings().raw_url}/unmounted"):
        assert ("lakedock_disk_free_bytes", "raw") not in read()
