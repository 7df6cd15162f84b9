"""Saving, sharing and editing a view in a real browser."""

from playwright.sync_api import expect

from tests.support.api import random_code
from tests.support.browser import click
from tests.support.dispatching import jobs_in_process
from tests.support.sql_editor import write_sql
from tests.support.views import SavedView

SQL = "SELECT * FROM (VALUES ('Oslo', 5), (' Oslo', 5), ('Rome', 40)) t(store, qty) ORDER BY 2 DESC"


@jobs_in_process()
def test_an_author_is_asked_about_repeats_shares_and_is_warned_before_an_edit(visit, admin):
    author, reader, name = admin.make_user("analyst"), admin.make_user("analyst"), random_code()
    page = visit(author.user, expected_errors=["status of 422"])
    page.goto("/new-view")
    page.get_by_label("Name", exact=True).fill(name)
    write_sql(page, SQL)
    click(page, "Save view")
    expect(page.get_by_role("alert")).to_contain_text("3 rows, with 1 repeat")
    expect(page.get_by_role("radio", checked=False)).to_have_count(2)
    page.get_by_label("Drop them").check()
    click(page, "Save view")
    expect(page.locator("#notices")).to_contain_text("1 repeated row dropped")

    click(page, "Sharing")
    page.get_by_label("An analyst's email address").fill(reader.user["email"])
    click(page, "Share")
    expect(page.get_by_text("The view is shared.")).to_be_visible()
    total = SavedView(reader, f"SELECT sum(qty) AS total FROM view__{name}").settle()
    readers_page = visit(reader.user)
    readers_page.goto(f"/views/{name}/rows")
    expect(readers_page.get_by_role("row").nth(1)).to_contain_text("Rome")
    readers_page.goto(f"/views/{total.name}")
    expect(readers_page.locator("#notices")).to_contain_text(f"dropped by {name}")

    click(page, "Edit")
    write_sql(page, SQL.replace("qty", "n"))
    click(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text(f"break a view of {reader.user['email']}")
    expect(page.get_by_role("radio", checked=False)).to_have_count(2)
    page.get_by_label("Keep them").check()
    click(page, "Save anyway")
    expect(page.locator("#state")).to_contain_text("Ready")
    assert author.sql(f"SELECT sum(n) FROM gold.view__{name}") == [[50]]
    total.settle("failed")
