from datetime import UTC, datetime, timedelta

import pytest

from lakedock.alerts.expectations import judge_all
from lakedock.registry.db import transaction
from registry_schema.sources import Source
from tests.support.deliveries import Timeline, utc
from tests.support.site import Html, page_url

FILLED = {"repeats": "weekly", "weekdays": [0, 2], "at": "06:30", "timezone": "Europe/Berlin"}


@pytest.fixture(scope="module")
def browser(site):
    return site.admin.browser()


@pytest.mark.parametrize(
    ("fields", "saved"),
    [
        ({"grace": "15", "percent": "33.3"}, ("30 6 * * 1,3", 15, 0.333)),
        ({"repeats": "monthly", "day_of_month": "L", "weekdays": []}, ("30 6 L * *", 0, None)),
        ({"repeats": "cron", "cron": "0 6,18 * * *", "at": ""}, ("0 6,18 * * *", 0, None)),
        ({"repeats": "none", "cron": "bad", "percent": "0"}, (None, 0, 0)),
    ],
)
def test_each_kind_of_schedule_is_saved_and_shown_again(site, browser, fields, saved):
    folder = site.folder()
    url, sent = page_url(folder, "expectation"), FILLED | fields
    assert browser.submit(url, "ExpectationForm", **sent).status_code == 303

    found = site.admin.api.get(f"{folder.url}/expectation").json
    assert (found["schedule"], found["graceMinutes"], found["rowsWithin"]) == saved
    page = Html(browser.get(url))
    chosen = [each["value"] for each in page.all("input") if "checked" in each]
    assert chosen[0] == sent["repeats"]
    assert page.value_of("percent") == sent.get("percent", "")

    assert browser.submit(f"{url}/remove").status_code == 303
    assert site.admin.api.get(f"{folder.url}/expectation").status_code == 404


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"weekdays": []}, "Choose at least one day"),
        ({"at": "six"}, "Enter a time"),
        ({"repeats": "cron", "cron": "6am"}, "five fields"),
        ({"repeats": "none"}, "or both"),
        ({"grace": "1.5"}, "whole minutes"),
        ({"percent": "nan"}, "from 0 to 400"),
    ],
)
def test_a_fault_in_the_form_is_named(site, browser, fields, message):
    url = page_url(site.folder(), "expectation")
    refused = browser.submit(url, "ExpectationForm", **FILLED | fields)
    assert refused.status_code == 422
    assert message in Html(refused).text


def test_a_form_from_before_another_change_is_refused(site, browser):
    folder = site.folder()
    url = page_url(folder, "expectation")
    inputs = Html(browser.get(url)).all("input")
    (shown,) = (each["value"] for each in inputs if each.get("name") == "record_version")
    site.admin.api.put(f"{folder.url}/expectation", json={"rowsWithin": 0.1})
    assert browser.submit(url, "ExpectationForm", record_version=shown, **FILLED).status_code == 409


def test_the_form_is_filled_in_from_the_folders_past(registry, browser):
    timeline = Timeline(registry)
    for day in (3, 4, 5, 6, 7, 10, 11):  # The clocks change on the 9th.
        timeline.send(utc(f"03-{day:02} {11 if day < 9 else 10}:20"))
    url = page_url(timeline.folder, "expectation?timezone=America/Chicago")
    page = Html(browser.get(url))
    assert "weekdays by 06:00, Chicago. That was met 7 of the last 7 times" in page.text
    assert page.value_of("at") == "06:00"


def test_the_admins_first_page_has_what_is_late_held_failed_and_stuck(site, registry, browser):
    folder = site.folder(name="<b>Acme</b>")
    site.upload(folder, "small.csv", status="failed", error_code="unusual_size")
    for number in range(11):
        site.upload(folder, f"broken{number}.csv", status="failed")
    site.upload(folder, "forgotten.csv", updated_at="2020-01-01")
    site.upload(folder, "fresh.csv")
    now = datetime.now(UTC)
    late = Timeline(registry).expect(now - timedelta(days=2)).folder
    judge_all(now)

    first, overview = Html(browser.get("/")), Html(browser.get("/admin"))
    for page in (first, overview):
        for words in ("1 late folder", "1 held file", "11 failed files", "1 stuck file"):
            assert words in page.text
        assert "<b>Acme</b>" in page.text
        assert "fresh.csv" not in page.text
    assert f"{late.path} every day by 06:00, UTC" in overview.text
    assert "Let it in small.csv" in overview.text
    assert "All 11" in overview.text
    assert "small.csv" in browser.get("/admin/files?show=held").text

    vendor = site.person("vendor", vendor=late.codes[0]).browser()
    assert "This folder is late" in vendor.get(page_url(late, "files")).text
    assert "held file" not in vendor.get("/").text


def test_a_failing_source_needs_an_admin_until_it_is_paused(registry, browser):
    folder, now = registry.make_folder(), datetime.now(UTC)
    with transaction() as session:
        source = Source(project_id=folder.project_id, name="Nightly", location={}, credentials="")
        source.pattern, source.schedule, source.timezone = "*", "0 * * * *", "UTC"
        source.settle_seconds, source.next_poll_at = 0, now
        source.last_error_at, source.last_error = now, "The server did not answer."
        session.add(source)
    assert "1 failing source Vendor: Nightly" in Html(browser.get("/")).text
    assert "The server did not answer." in browser.get("/admin").text

    with transaction() as session:
        session.get_one(Source, source.id).next_poll_at = None
    assert "failing source" not in Html(browser.get("/")).text
