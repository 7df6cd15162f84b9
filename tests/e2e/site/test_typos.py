"""A clerk's typos and placeholders, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import click, csv_file, fill
from tests.support.dispatching import jobs_in_process
from tests.support.site import code_names_in, page_url

HEADER = "Order,Day,Qty,Price,Country\n"
GOOD = HEADER + '1,2025-01-30,5,"$1,200.50",NO\n2,2025-01-31,7,($200.00),IT\n'
CORRECTED = HEADER + "".join(f"{n},2025-02-0{n},{n},${n}.50,CH\n" for n in range(3, 9))
TYPOS = {",4,": ",four,", "2025-02-06": "2025-02-30", "$8.50": "$8.5O"}


@pytest.fixture
def folder(admin):
    return admin.make_folder()


@pytest.fixture
def page(visit, admin, folder):
    user = admin.make_user("vendor", vendor=folder.vendor).user
    return visit(user, expected_errors=["status of 422"])


def send(page, folder, name, text):
    page.goto(page_url(folder, "files"))
    page.get_by_text("Drop files here").wait_for()
    page.get_by_label("Choose files").set_input_files(csv_file(name, text))
    expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Processed")
    click(page, name)
    page.get_by_role("heading", name=name).wait_for()


def assert_plain_words(page):
    assert code_names_in(page.get_by_role("main").inner_text()) == []


@jobs_in_process()
def test_three_typos_cost_three_rows_until_the_file_is_corrected(page, admin, folder):
    with_typos = CORRECTED
    for right, wrong in TYPOS.items():
        with_typos = with_typos.replace(right, wrong)
    send(page, folder, "january.csv", GOOD)
    columns = admin.get(folder.url).json()["columns"]
    assert [each["type"] for each in columns] == ["bigint", "date", "bigint", "double", "string"]

    send(page, folder, "february.csv", with_typos)
    expect(page.get_by_role("heading", name="3 rejected rows")).to_be_visible()
    expect(page.locator(".list tbody tr")).to_contain_text(
        [
            "3 qty four qty must be a whole number",
            "5 day 2025-02-30 day must be a real date",
            "7 price $8.5O price must be a number",
        ],
        use_inner_text=True,
    )
    assert_plain_words(page)
    send(page, folder, "corrected.csv", CORRECTED)

    rows = admin.sql(f'SELECT "order", qty FROM gold.{folder.table} ORDER BY 1')
    assert rows == [[1, 5], [2, 7], *([n, n] for n in range(3, 9))]
    assert admin.get(folder.url).json()["columns"] == columns
    for tab in ("", "files", "settings", "rows?layer=quarantine", "rows"):
        page.goto(page_url(folder, tab))
        assert_plain_words(page)
    fill(page, Value="four")
    click(page, "Add filter")
    expect(page.get_by_role("alert")).to_contain_text("does not fit its column")


@jobs_in_process()
def test_a_word_is_called_blank_in_one_column_and_repeats_are_kept(page, admin, folder):
    send(page, folder, "january.csv", GOOD)
    blank = "3,2025-03-03,NA,$1.00,NA\n"
    march = HEADER + blank + "4,2025-03-04,1,<b>free,CH\n5,2025-03-05,1,$1.00,CH\n"
    send(page, folder, "march.csv", march)

    expect(page.get_by_role("group", name="In price").get_by_label("<b>free")).to_be_visible()
    page.get_by_role("group", name="In qty").get_by_label("NA").check()
    click(page, "These mean blank")
    expect(page.get_by_text("“NA” in qty")).to_be_visible()
    expect(page.get_by_role("heading", name="1 rejected row")).to_be_visible()
    send(page, folder, "april.csv", HEADER + 2 * blank.replace("-03-", "-04-"))
    expect(page.get_by_text("1 repeated row was left out")).to_be_visible()
    click(page, "Keep repeated rows")
    expect(page.get_by_text("Your change was applied to the whole folder")).to_be_visible()
    assert_plain_words(page)

    blanks = f"SELECT country FROM gold.{folder.table} WHERE qty IS NULL"
    assert admin.sql(blanks) == [["NA"]] * 3
    page.goto(page_url(folder, "settings"))
    click(page, "Forget Values that mean blank in one column")
    expect(page.get_by_text("Files to come will be read without that answer.")).to_be_visible()
    assert admin.get(folder.url).json()["newFileReading"] == {}
