"""The system's Chromium, driven by Playwright."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium():
    """Its path. Root on Debian can install it; anyone else is told how."""
    if not any(map(shutil.which, NAMES)) and os.geteuid() == 0 and shutil.which("apt-get"):
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for command in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
            subprocess.run(["apt-get", *command], env=quiet, capture_output=True)
    found = next(filter(None, map(shutil.which, NAMES)), None)
    return found or pytest.skip("Chromium is not installed. Try `apt-get install chromium`.")


@contextmanager
def chromium():
    path = find_chromium()
    expect.set_options(timeout=180_000)  # Most waits are for the pipeline.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def click(page, name):
    """Click the one button or link in the page's content that has this name."""
    main = page.get_by_role("main")
    button, link = (main.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    button.or_(link).click()
    page.wait_for_load_state()  # A new page's scripts may yet replace its fields.


def fill(page, **fields):
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def download(page, name):
    """The file's name and its text."""
    with page.expect_download() as started:
        click(page, name)
    return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")


def csv_file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
