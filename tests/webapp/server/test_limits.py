"""Transfers at once are counted across the workers."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, click, csv_file, fill
from tests.support.site import PASSWORD, page_url
from tests.support.waiting import wait_for
from tests.support.web_server import split_answered

SETTINGS = {"max_transfers_per_user": 2, "max_transfers_per_vendor": 3, "max_transfers": 8}


def hold(server, person, folder, count):
    """Open uploads that are sure to be admitted by the time this returns."""
    for _ in range(count):
        line = server.begin_upload(f"{folder.url}/files", person, 10**8)
        line.sendall(b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n')
        line.sendall(b"1" * 48 * 2**20)  # More than the connection's buffers take.
        assert not line.has_answer()


def test_busy_vendors_leave_room_for_the_first_transfer_of_another(server, vendor):
    for _ in range(3):
        hold(server, *vendor(), 2)
    person, folder = vendor()
    lines = [server.begin_upload(f"{folder.url}/files", person) for _ in range(2)]
    [refused], _ = split_answered(lines, 1)
    assert "The site has as many" in refused.error()["message"]
    assert server.upload(*vendor()).status_code == 202


def test_a_sender_that_reads_only_at_the_end_hears_the_refusal(server, vendor):
    person, folder = vendor()
    hold(server, person, folder, 2)
    response = server.upload(person, folder, b"1\n" * 25 * 2**20)
    assert (response.status_code, response.headers["Retry-After"]) == (429, "5")
    assert response.json()["error"]["code"] == "too_many_transfers"
    assert server.get(f"{folder.url}/files", person).json()["items"] == []
    server.hang_up()
    assert server.upload(person, folder).status_code == 202


def test_a_vendors_users_share_a_limit(site, server, vendor):
    person, folder = vendor()
    colleague = site.person("vendor", vendor=folder.vendor)
    hold(server, person, folder, 2)
    hold(server, colleague, folder, 1)
    assert "Your vendor has 3" in server.upload(colleague, folder).json()["error"]["message"]
    assert server.upload(site.admin, folder).status_code == 202


def test_a_short_burst_waits_its_turn(server, vendor):
    person, folder = vendor()
    with ThreadPoolExecutor(4) as pool:
        sent = list(pool.map(lambda _: server.upload(person, folder), range(4)))
    assert [each.status_code for each in sent] == [202] * 4


def test_a_large_answer_counts_as_a_download(site, server, vendor):
    person, folder = vendor()
    file = site.upload(folder, error="x" * 2**21)
    assert server.get(f"/api/files/{file['id']}", person).status_code == 200
    hold(server, person, folder, 2)
    assert server.get(f"/api/files/{file['id']}", person).status_code == 429


@pytest.mark.soak
def test_fifty_files_on_the_page_wait_out_a_refusal_and_arrive_in_order(server, vendor):
    person, folder = vendor()
    files = [csv_file(f"{n}.csv", "a\n" + f"{n}\n" * (1 if n else 10**7)) for n in range(50)]
    with chromium() as browser:
        page = browser.new_page(base_url=server.url)
        page.goto(page_url(folder, "files"))
        fill(page, Email_address=person.email, Password=PASSWORD)
        click(page, "Sign in")
        page.get_by_text("Drop files here").wait_for()
        hold(server, person, folder, 2)
        page.get_by_label("Choose files").set_input_files(files)
        expect(page.locator("#queue")).to_contain_text("You have 2 uploads and downloads")
        server.hang_up()
        expect(page.locator("#queue progress")).to_have_count(0)
    listed = server.get(f"{folder.url}/files", person).json()["items"]
    assert [each["name"] for each in listed] == [each["name"] for each in files]


def test_a_killed_worker_leaves_nothing_counted(server, vendor):
    person, folder = vendor()
    hold(server, person, folder, 2)
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
    workers = set(children.read_text().split())
    for pid in workers:
        os.kill(int(pid), signal.SIGKILL)
    wait_for(lambda: not workers & set(children.read_text().split()), 30)
    assert server.upload(person, folder).status_code == 202
