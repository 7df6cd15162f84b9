"""An admin erases a person in a real browser, and no trace of them is left anywhere."""

import secrets

from playwright.sync_api import expect

from tests.support import saving
from tests.support.browser import click, fill
from tests.support.markers import find_marker
from tests.support.personal import set_contract
from tests.support.pipeline import breaches_of
from tests.support.views import SavedView

MARK = "m" + secrets.token_hex(6)
ANN = f"ann.{MARK}@example.com"
ROWS = [["email", "note", "paid"], [ANN, f"likes {MARK}", 50], ["bob@example.com", "", 50]]


def test_nothing_of_the_person_is_left_even_after_they_are_sent_again(visit, stack, admin):
    masked = admin.make_folder()
    plain = admin.make_folder(masked.vendor, code="plain")
    set_contract(admin, masked, "model: {fields: [{name: email, pii: true, masking: encrypt}]}")
    admin.upload(masked, "people.xlsx", saving.as_xlsx(ROWS), wait=False)
    admin.upload(plain, "people.csv", saving.as_csv(ROWS), wait=False)
    admin.upload(plain, "scan.pdf", b"%PDF-1.4\n\0")
    view = SavedView(admin, f"SELECT note, paid FROM gold.{plain.table}").settle()
    assert find_marker(stack, MARK)

    page = visit(admin.make_user("admin").user)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/admin/erasures")
    page.get_by_label("Vendor").select_option(masked.vendor)
    fill(page, Column="email", Value=ANN.upper())
    click(page, "Find their rows")
    expect(page.get_by_role("main")).to_contain_text("Found 2 rows in 2 files.")
    click(page, "Erase this person")
    expect(page.get_by_role("main")).to_contain_text("Erased 2 rows in 2 files.")
    expect(page.get_by_role("listitem").filter(has_text="scan.pdf")).to_contain_text("no reader")
    assert find_marker(stack, MARK) == []

    again = admin.upload(plain, "again.csv", saving.as_csv([*ROWS, ["cat@example.com", "", 7]]))
    assert (again["status"], again["counts"]["read"]) == ("processed", 2)
    assert admin.sql(f"SELECT sum(paid) FROM gold.{plain.table}") == [[57]]
    assert admin.sql(f"SELECT sum(paid) FROM gold.{masked.table}") == [[50]]
    assert view.settle().rows() == [[None, 50], [None, 7]]
    assert find_marker(stack, MARK) == breaches_of(masked) == breaches_of(plain) == []

    refused = stack.run("pii", "erase", plain.vendor, "email", "cat@example.com", check=False)
    assert (refused.returncode, "--yes" in refused.stderr) == (1, True)
    erased = stack.run("pii", "erase", plain.vendor, "email", "cat@example.com", "--yes")
    assert "Rows erased: 1. Files: 1." in erased.stdout
    assert admin.sql(f"SELECT sum(paid) FROM gold.{plain.table}") == [[50]]
