"""The scorecard's figures are worked out here by hand, from a few days of files."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from lakedock.alerts.expectations import judge_all
from lakedock.names import FolderPath
from lakedock_cli.demo_history import add_history
from tests.support.deliveries import Timeline
from tests.support.site import Html

MIDNIGHT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def at(days_ago, hour):
    return MIDNIGHT + timedelta(days=-days_ago, hours=hour)


@pytest.fixture(scope="module")
def vendor(site, registry):
    """Its first folder is due each day by 06:00, and its second at no set time."""
    daily = Timeline(registry).expect(at(7, 12))
    first = daily.send(at(6, 5), rows=100, rejected=3, content="a\n1\n")  # On time.
    daily.send(at(6, 5.5), rows=100, rejected=3, content="a\n1\n")  # A duplicate.
    daily.send(at(4, 5), error="bad_file")  # The day before was missed.
    daily.send(at(4, 8), rows=200)  # Late.
    daily.send(at(3, 5), rows=300, rejected=2)  # On time.
    daily.send(at(3, 5.5), rows=100, replaces=first.id)  # A correction.
    daily.send(at(2, 5), rows=150)  # On time, and then a day is missed.
    judge_all(at(1, 7))
    other = Timeline(registry, registry.make_folder(beside=daily.folder))
    other.send(at(2, 9), rows=50, rejected=2)
    other.send(at(40, 9), rows=10, rejected=5)
    Timeline(registry).send(at(2, 9), rows=7)  # Another vendor's.
    code = daily.folder.codes[0]
    return SimpleNamespace(code=code, user=site.person("vendor", vendor=code))


def counts(figures):
    keys = "onTime late missed files failed corrections duplicates rows rejected"
    return [figures[key] for key in keys.split()]


def test_the_api_adds_up_by_day_week_and_folder(vendor):
    card = vendor.user.api.get(f"/api/vendors/{vendor.code}/scorecard?days=30").json

    assert counts(card["total"]) == [3, 1, 2, 8, 1, 1, 1, 1000, 10]
    assert (card["total"]["punctuality"], card["total"]["rejectedShare"]) == (0.5, 0.01)
    assert counts(card["before"]) == [0, 0, 0, 1, 0, 0, 0, 10, 5]
    assert card["before"]["punctuality"] is None
    daily, other = card["folders"]
    assert (counts(other), other["expects"]) == ([0, 0, 0, 1, 0, 0, 0, 50, 2], None)
    assert datetime.fromisoformat(daily["lateSince"]) == at(1, 6)
    by_day = {each["day"]: counts(each) for each in card["days"]}
    assert len(by_day) == 30
    assert by_day[str(at(4, 0).date())] == [0, 1, 0, 2, 1, 0, 0, 200, 0]
    for parts in ("days", "weeks", "folders"):
        summed = [sum(each) for each in zip(*map(counts, card[parts]), strict=True)]
        assert summed == counts(card["total"])


def test_an_analyst_sees_only_the_folders_that_they_are_granted(site, vendor):
    analyst, url = site.person("analyst"), f"/api/vendors/{vendor.code}/scorecard?days=30"
    grant = {"user": analyst.id, "vendor": vendor.code, "project": "main", "folder": "other"}
    assert site.admin.api.post("/api/grants", json=grant).status_code == 201

    card = analyst.api.get(url).json
    assert card == site.admin.api.get(f"{url}&folder=main/other").json
    assert (len(card["folders"]), card["total"]["rows"]) == (1, 50)
    assert analyst.api.get(f"{url}&folder=main/data").status_code == 404


def test_the_pages_show_the_same_figures(site, vendor):
    browser, url = vendor.user.browser(), f"/vendors/{vendor.code}/scorecard"
    home = Html(browser.get("/"))
    assert url in [link["href"] for link in home.all("a")]
    assert "Folder Late" in home.text

    page = Html(browser.get(f"{url}?days=30"))
    assert "On time 50% 3 of 6 expected" in page.text
    assert "Rejected rows 1.0% 10 of 1,000 rows 50.0% in the 30 days before" in page.text
    marked = [cell["class"] for cell in page.all("td") if "title" in cell]
    assert marked == ["good", "bad", "warn", "good", "good", "bad"]

    table = Html(site.admin.browser().get(f"/admin/scorecards?days=30&q={vendor.code}"))
    assert table.text.endswith(f"{vendor.code} 50% 1 2 8 1 1 1.0% 1")


def test_the_demos_past_is_marked_and_nobody_is_told_of_it(site, registry, vendor):
    busy = Timeline(registry)
    late = Timeline(registry, registry.make_folder(beside=busy.folder))
    add_history(*(FolderPath.parse(each.folder.path) for each in (busy, late)), datetime.now(UTC))
    assert (busy.told, busy.late_since, late.told) == ([], None, ["late"])

    browser = site.admin.browser()
    assert "This is demo data" in browser.get(f"/vendors/{busy.folder.codes[0]}/scorecard").text
    assert "This is demo data" not in browser.get(f"/vendors/{vendor.code}/scorecard").text


def test_a_vendor_sees_no_other_vendors_scorecard(registry, vendor):
    url = f"/vendors/{registry.make_folder().codes[0]}/scorecard"
    assert vendor.user.api.get(f"/api{url}").status_code == 404
    assert vendor.user.browser().get(url).status_code == 404


def test_a_vendor_with_no_past_has_a_scorecard(site):
    site.admin.api.post("/api/vendors", json={"code": "brand_new", "name": "New"})
    page = Html(site.admin.browser().get("/vendors/brand_new/scorecard?days=365"))
    assert "No file has fallen due" in page.text
