"""Markup and formulas, put in every place that takes text, and looked for on every page."""

import csv
import io
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import pytest
import yaml

from tests.support.api import PATIENCE, checked, random_code
from tests.support.dispatching import jobs_in_process
from tests.support.site import Html, Site, page_url
from tests.support.waiting import wait_for

MARKUP = "=1+'\" onfocus=x><marquee>{{7*191}}"
ESCAPE = f"</textarea></title></pre>{MARKUP}"


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
@jobs_in_process()
def world(admin):
    site = Site()
    folder = site.folder(code="a_code_as_long_as_any_may_be_0", name=ESCAPE)
    field = {"name": "note", "type": "string", "description": ESCAPE, "accepted_values": [ESCAPE]}
    contract = {"info": {"description": ESCAPE}, "model": {"fields": [field]}}
    checked(admin.put(f"{folder.url}/contract", content=yaml.safe_dump(contract)), 202)
    rows = [["note", MARKUP, "n"], [ESCAPE, MARKUP, "-5"], [MARKUP, "@x", "6"], [ESCAPE, "b", "7"]]
    file = admin.upload(folder, f"{MARKUP}.csv".replace('"', ""), as_csv(*rows))
    assert file["counts"]["rejected"] == 1
    failed = site.upload(folder, f"{ESCAPE}.csv".replace('"', ""), b"%PDF-1.4\n\0")

    analyst = site.person("analyst", groups=[ESCAPE])
    site.grant(analyst, folder.vendor)
    analyst.api.post(f"/api/users/{analyst.id}/tokens", json={"name": ESCAPE})
    view = random_code()
    body = {"name": view, "sql": f"SELECT note FROM {folder.table} -- {ESCAPE}"}
    assert analyst.api.post("/api/views", json=body).status_code == 201
    wait_for(lambda: analyst.api.get(f"/api/views/{view}").json["builtAt"], PATIENCE)
    admin.wait_idle(folder)
    return SimpleNamespace(
        folder=folder, file=file, failed=failed, view=view, analyst=analyst, site=site
    )


def addresses(world):
    folder, vendor = world.folder, world.folder.vendor
    return [
        *(page_url(folder, tab) for tab in ("", "files", "rows", "settings", "contract")),
        page_url(folder, "rows?layer=quarantine"),
        *(
            f"/files/{f['id']}{tail}"
            for f in (world.file, world.failed)
            for tail in ("", "/delete")
        ),
        *(f"/views/{world.view}{tab}" for tab in ("", "/rows", "/edit")),
        *(f"{url}?q={vendor}" for url in ("/", "/admin/files", "/admin/vendors")),
        f"/admin/vendors/{vendor}",
        f"/admin/vendors/{vendor}/main",
        f"/admin/people?q={world.analyst.email}",
        f"/admin/people/{world.analyst.id}",
        f"/admin/audit?q={world.analyst.email}",
        "/admin/people/new",
        "/folders/new",
    ]


def assert_only_text(response):
    page = Html(response)
    assert "marquee" in response.text, "the page does not show the text at all"
    assert not page.all("marquee")
    assert "{{7*191}}" in page.text + str(page.elements)
    for tag, attributes in page.elements:
        # The policy allows nothing inline, and nothing from another host.
        assert not [name for name in attributes if name.startswith("on") or name == "style"]
        if tag in ("script", "link", "img"):
            source = attributes.get("src") or attributes["href"]
            assert urlsplit(urljoin("http://site/", source)).netloc == "site"
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_stored_text_stays_text_on_every_page(world, subtests):
    browser = world.site.admin.browser()
    for url in addresses(world):
        with subtests.test(url=url):
            response = browser.get(url)
            assert response.status_code == 200
            assert_only_text(response)


def test_text_that_is_echoed_stays_text(world):
    browser, rows = world.analyst.browser(), page_url(world.folder, "rows")
    literal, name = ESCAPE.replace("'", "''"), ESCAPE.replace('"', '""')
    answers = [
        browser.get("/account"),
        browser.get("/", query_string={"q": ESCAPE, "vendor": ESCAPE}),
        browser.get(rows, query_string={"filter": f"note:ne:{ESCAPE}"}),
        browser.get(rows, query_string={"sort": ESCAPE}),
        browser.get("/sql", query_string={"sql": ESCAPE}),
        browser.submit("/sql", "SqlForm", sql=f"SELECT '{literal}' AS \"{name}\""),
        browser.submit("/sql", "SqlForm", sql=f"SELECT CAST('{literal}' AS bigint)"),
        browser.submit("/new-view", "NewViewForm", name=ESCAPE, sql=ESCAPE),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 422, 200, 200, 422, 422]
    for answer in answers:
        assert_only_text(answer)


def test_no_download_holds_a_formula_and_numbers_stay_numbers(world):
    browser = world.site.admin.browser()

    def cells(response):
        assert response.headers["Content-Disposition"].startswith("attachment")
        text = response.data.decode("utf-8-sig")
        return [cell for row in csv.reader(io.StringIO(text)) for cell in row]

    sql = f"SELECT * FROM {world.folder.table}"
    rows = cells(browser.get(f"{world.folder.url}/rows?format=csv"))
    assert "-5" in rows
    for found in (
        rows,
        cells(browser.submit("/sql", "SqlForm", sql=sql, step="download")),
        cells(browser.get(f"/api/files/{world.file['id']}/rejects")),
        cells(browser.get(page_url(world.folder, "template.csv"))),
    ):
        assert f"'{MARKUP}" in found
        assert not [cell for cell in found if cell.startswith(("=", "@", "+"))]


def test_no_page_is_wider_than_a_phone(world, visit, admin):
    page = visit(admin.make_user("admin").user, viewport={"width": 360, "height": 700})
    for url in [*addresses(world), "/sql", "/views", "/account"]:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
