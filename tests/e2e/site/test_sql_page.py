"""The SQL page and the Rows page, in a browser."""

import io

import openpyxl
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.support.api import checked
from tests.support.browser import click, fill
from tests.support.dispatching import jobs_in_process
from tests.support.sql_editor import sql_of, write_sql
from tests.support.sql_world import make_analyst, shared_world, write_table
from tests.support.views import SavedView, revoke
from tests.support.waiting import wait_for

NUMBERS = "UNNEST(sequence(1, 10000))"
ENDLESS = f"SELECT sum(a + b + c) FROM {NUMBERS} x(a), {NUMBERS} y(b), {NUMBERS} z(c)"
CONTRACT = """
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [care]}
    - {name: phone, type: string, pii: true, masking: redact, security_groups: [care]}
    - {name: paid, type: long}
"""


@pytest.fixture
def world(admin):
    return shared_world(admin)


def open_editor(visit, user, **options):
    page = visit(user, **options)
    page.goto("/sql")
    page.locator("[data-completes]").wait_for()
    return page


def test_the_editor_highlights_completes_and_draws(visit, admin):
    folder = admin.make_folder()
    with jobs_in_process():
        admin.upload(folder, "a.csv", "id,city\n1,Oslo\n2,Oslo\n3,Rome\n")
    page = open_editor(visit, make_analyst(admin, folder.vendor).user)
    write_sql(page, "SELECT city, sum(id) AS total FROM ")
    for typed, offered in ((folder.vendor[:5], folder.table), (" GROUP BY ci", "city")):
        page.keyboard.insert_text(typed)  # At once, since Ace updates an open list after a delay.
        expect(page.locator(".ace_autocomplete")).to_contain_text(offered)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    assert sql_of(page).endswith(f"FROM {folder.table} GROUP BY city")
    expect(page.locator(".ace_keyword").first).to_have_text("SELECT")
    assert page.request.get("/sql/tables").json() == {
        folder.table: [["id", "bigint"], ["city", "string"]]
    }

    click(page, "Run")
    for kind in ("bar", "line"):
        page.get_by_role("combobox", name="Chart").select_option(kind)
        expect(page.get_by_role("img", name=f"A {kind} chart of total by city")).to_be_visible()
        drawn = "Chart.getChart(document.querySelector('canvas')).data.datasets[0].data"
        assert page.evaluate(drawn) == [3, 3]
    with page.expect_download() as started:
        click(page, "Download Excel")
    sheet = openpyxl.load_workbook(io.BytesIO(started.value.path().read_bytes())).active
    assert set(sheet.values) == {("city", "total"), ("Oslo", 3), ("Rome", 3)}


def test_typing_that_began_before_the_editor_loaded_goes_on_in_it(visit, admin):
    page, held = visit(admin.make_user("analyst").user), []
    page.route("**/site.js*", lambda route: held.append(route))  # The other scripts wait for it.
    page.goto("/new-view", wait_until="commit")
    page.get_by_label("SQL", exact=True).fill("SELECT\n 2")
    page.keyboard.press("ArrowLeft")
    wait_for(lambda: page.evaluate("1") and held)[0].continue_()  # Playwright delivers in a call.
    page.locator(".sql-editor").wait_for()
    page.keyboard.insert_text("1")
    assert sql_of(page) == "SELECT\n 12"


def test_history_keeps_a_draft_and_a_query_is_cancelled_after_a_reload(visit, world, admin):
    analyst = make_analyst(admin, world.mine.vendor)
    page = open_editor(visit, analyst.user, expected_errors=["status of 422"])
    write_sql(page, "SELECT 1")
    click(page, "Run")
    expect(page.get_by_role("heading", name="1 row")).to_be_visible()
    write_sql(page, "SELECT nope")
    click(page, "SELECT 1")
    assert sql_of(page) == "SELECT 1"
    click(page, "Draft SELECT nope")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("nope")

    write_sql(page, ENDLESS)
    click(page, "Run")
    assert page.locator(".error-summary, .field-error").count() == 0
    wait_for(lambda: analyst.get("/api/query").json()["items"])
    page.reload()
    click(page, "Cancel this query")
    expect(page.get_by_role("heading", name="Running")).to_be_hidden()
    assert sql_of(page) == ENDLESS
    assert analyst.get("/api/query").json()["items"] == []


def test_a_blocked_view_says_so_and_its_download_is_a_page(visit, world, admin):
    analyst = make_analyst(admin, world.mine.vendor)
    with jobs_in_process():
        view = SavedView(analyst, f"TABLE {world.mine.table}").settle()
    revoke(admin, analyst.grant)
    page = open_editor(visit, analyst.user, expected_errors=["status of 403", "status of 503"])
    expect(page.locator("#tables")).to_contain_text("Blocked")
    write_sql(page, f"TABLE {view.table}")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("may no longer read one of its sources")
    page.goto(f"{view.url}/rows?format=csv")
    expect(page.get_by_role("main")).to_contain_text("may no longer read one of its sources")


def test_a_bad_filter_is_mended_at_its_field_and_page_two_can_be_shared(visit, admin):
    folder = admin.make_folder()
    write_table("gold", folder, pa.table({"n": range(900, 1200)}))
    ann, bob = (make_analyst(admin, folder.vendor).user for _ in range(2))
    page = visit(ann, expected_errors=["status of 422"])
    page.goto(f"/folders/{folder.path}/rows")
    page.get_by_label("Comparison").select_option("ge")
    fill(page, Value="a thousand")
    click(page, "Add filter")
    expect(page.get_by_label("Value")).to_have_accessible_description(
        "Error: The value for n does not fit its column. Enter a number, such as 1234.5."
    )
    fill(page, Value="1,000")
    click(page, "Add filter")
    click(page, "Next page")
    expect(page.get_by_text("Rows 51 to 100")).to_be_visible()

    colleague = visit(bob)
    colleague.goto(page.url)
    expect(colleague.get_by_role("heading", name="200 rows where n is at least")).to_be_visible()
    expect(colleague.get_by_role("cell").first).to_have_text("1050")


def test_a_personal_value_is_in_no_address_and_not_in_the_history(visit, admin):
    folder = admin.make_folder()
    with jobs_in_process():
        checked(admin.put(f"{folder.url}/contract", content=CONTRACT), 202)
        admin.upload(folder, "a.csv", "email,phone,paid\nannlee@x.org,1,5\nbob@x.org,2,5\n")
    member, outsider = (make_analyst(admin, folder.vendor).user for _ in range(2))
    checked(admin.patch(f"/api/users/{member['id']}", json={"groups": ["care"]}), 200)
    page, addresses = visit(member), []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(f"/folders/{folder.path}/rows")
    expect(page.get_by_text("masked here: phone. Bronze has the values")).to_be_visible()
    operators = page.get_by_label("Comparison").get_by_role("option")
    expect(operators).to_have_text(["is", "is not", "is blank", "is not blank"])
    expect(page.get_by_role("columnheader").get_by_role("link")).to_have_text(["paid"])
    fill(page, Value="annlee@x.org")
    click(page, "Add filter")
    expect(page.get_by_role("heading", name='1 row where email is "annlee@x.org"')).to_be_visible()

    other = visit(outsider, expected_errors=["status of 422"])
    other.goto(page.url)
    expect(other.get_by_role("alert")).to_be_visible()
    assert "annlee" not in other.content()
    assert "Bronze has the values" not in other.content()

    with page.expect_download() as started:
        click(page, "Download CSV")
    assert "annlee" not in started.value.url
    assert len(started.value.path().read_text().splitlines()) == 2
    click(page, "Edit as SQL")
    page.get_by_text("Ctrl+Enter runs").wait_for()
    click(page, "Run")
    expect(page.get_by_role("cell", name="annlee@x.org")).to_be_visible()
    stored = page.evaluate("JSON.stringify(localStorage)")
    assert folder.table in stored
    audit = admin.get("/api/audit", params={"actor": member["email"]}).text
    assert "annlee" not in f"{addresses} {stored} {audit}"
