"""The upload page in a real browser. No job runs, so every file stays waiting."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.support.browser import chromium, click, csv_file, fill
from tests.support.site import PASSWORD, page_url


class Gate:
    """Serves the site, but can keep back the answer to an upload that has been stored."""

    def __init__(self, app):
        self.app, self.is_cut = app, False
        self.stored, self.opened = threading.Event(), threading.Event()

    def __call__(self, environ, start_response):
        if not (environ["REQUEST_METHOD"] == "POST" and environ["PATH_INFO"].endswith("/files")):
            return self.app(environ, start_response)
        if self.is_cut:
            list(self.app(environ, lambda *_: None))
            start_response("504 Gateway Timeout", [])
            return []
        answer = self.app(environ, start_response)
        self.stored.set()
        self.opened.wait(60)
        return answer


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def gate(site):
    return Gate(site.app)


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def page(site, browser, gate, folder):
    server = make_server("127.0.0.1", 0, gate, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with browser.new_context(base_url=f"http://127.0.0.1:{server.port}") as context:
        page = context.new_page()
        page.goto(page_url(folder, "files"))
        fill(page, Email_address=site.admin.email, Password=PASSWORD)
        click(page, "Sign in")
        page.get_by_text("Drop files here").wait_for()
        yield page
    server.shutdown()


def choose(page):
    page.get_by_label("Choose files").set_input_files(csv_file("a.csv", "a\n1\n"))


def files_of(site, folder, *keys):
    files = site.admin.api.get(f"{folder.url}/files").json["items"]
    return [tuple(file[key] for key in keys) for file in files]


def test_a_known_name_is_asked_about_and_a_date_is_used_once(site, folder, page, gate):
    gate.opened.set()
    old = site.upload(folder, "a.csv")
    page.get_by_label("Date of the data").fill("2025-03-01")
    for answer, waiting in (("Replace the earlier file", 2), ("Keep both", 3)):
        choose(page)
        click(page, answer)
        expect(page.get_by_text(f"{waiting} files are waiting")).to_be_visible()

    sent = files_of(site, folder, "replaces", "asOf")[1:]
    assert sent == [(old["id"], "2025-03-01"), (None, None)]


def test_cancel_after_the_last_byte_archives_the_stored_file(site, folder, page, gate):
    choose(page)
    expect(page.get_by_text("Uploading, 100%")).to_be_visible()
    assert gate.stored.wait(60)
    click(page, "Cancel")
    gate.opened.set()

    expect(page.locator("#queue")).to_contain_text("It is archived, and was not read")
    assert files_of(site, folder, "status") == [("archived",)]


def test_a_lost_answer_is_not_taken_for_a_refusal(site, folder, page, gate):
    gate.is_cut = True
    choose(page)
    expect(page.locator("#queue")).to_contain_text("it may have been stored")
    expect(page.get_by_role("row").filter(has_text="a.csv")).to_contain_text("Waiting")
