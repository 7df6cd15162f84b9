"""What each role comes to do, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.api import checked, random_code
from tests.support.browser import click, csv_file, download, fill
from tests.support.dispatching import jobs_in_process
from tests.support.site import page_url
from tests.support.sql_editor import write_sql
from tests.support.waiting import wait_for

GOOD = "Order,City,Quantity\n1,Oslo,5\n2,Rome,7\n3,Oslo,1\n"
RENAMED = "Order,City,Qty\n4,Bern,2\n5,Riga,3,surplus\n6,Kyiv,4\n7,Graz,1\n"
CONTRACT = """\
schema_policy: {evolution: strict}
model:
  fields:
    - {name: order, type: long}
    - {name: city, type: string}
    - {name: quantity, type: int, max: 6}
"""


def test_a_vendor_uploads_two_files_fixes_the_bad_one_and_downloads_its_rejects(visit, admin):
    vendor = admin.make_folder().vendor
    page = visit(admin.make_user("vendor", vendor=vendor).user)

    click(page, "New folder")
    fill(page, Name="Weekly Orders (Zürich)")
    expect(page.get_by_label("Code")).to_have_value("weekly_orders_zurich")
    click(page, "Create folder")
    page.get_by_text("Drop files here").wait_for()
    page.evaluate("window.notReloaded = true")
    files = [csv_file("good.csv", GOOD), csv_file("bad.csv", RENAMED)]
    page.get_by_label("Choose files").set_input_files(files)

    good, bad = (page.get_by_role("row").filter(has_text=name) for name in ("good.csv", "bad.csv"))
    expect(good).to_contain_text("Processed")
    expect(bad).to_contain_text("qty may be quantity")
    assert page.evaluate("window.notReloaded")

    click(page, "bad.csv")
    expect(page.get_by_label("“Qty” in this file is the same as")).to_have_value("quantity")
    click(page, "Save and run again")
    expect(page.get_by_role("row").filter(has_text="5,Riga,3,surplus")).to_contain_text("Whole row")
    name, report = download(page, "Download rejected rows")
    assert name == "bad-rejects.csv"
    assert report.splitlines()[1].startswith('3,,"5,Riga,3,surplus",')
    assert download(page, "Original") == ("bad.csv", RENAMED)

    click(page, "Weekly Orders (Zürich)")
    assert download(page, "Blank template")[1] == "Order,City,Quantity\n"
    assert admin.sql(f"SELECT sum(quantity) FROM gold.{vendor}__main__weekly_orders_zurich") == [
        [20]
    ]


@pytest.fixture(scope="module")
@jobs_in_process()
def dataset(admin):
    folder = admin.make_folder(code="shipments")
    assert admin.upload(folder, "good.csv", GOOD)["status"] == "processed"
    analyst = admin.make_user("analyst")
    body = {"user": analyst.user["id"], "vendor": folder.vendor}
    checked(admin.post("/api/grants", json=body), 201)
    return folder, analyst.user


def test_an_analyst_finds_a_dataset_queries_it_and_saves_a_view(visit, dataset):
    (folder, analyst), view = dataset, random_code()
    page = visit(analyst)

    page.get_by_role("searchbox").fill("quantity")
    page.keyboard.press("Enter")
    page.wait_for_url("**/?q=quantity")
    click(page, "shipments")
    expect(page.get_by_role("row").filter(has_text="quantity")).to_contain_text("bigint")
    click(page, "Rows")
    page.get_by_label("Column to filter").select_option("city")
    fill(page, Value="Oslo")
    click(page, "Add filter")
    expect(page.get_by_role("heading", name='2 rows where city is "Oslo"')).to_be_visible()
    assert len(download(page, "Download CSV")[1].splitlines()) == 3

    click(page, "Edit as SQL")
    page.get_by_text("Ctrl+Enter runs").wait_for()
    expect(page.locator(".sql-editor")).to_contain_text("'Oslo'")
    sql = f"SELECT city, sum(quantity) + 9007199254740987 AS big FROM {folder.table} GROUP BY 1"
    write_sql(page, sql)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("row").filter(has_text="Oslo")).to_contain_text("9007199254740993")
    assert "Rome,9007199254740994" in download(page, "Download CSV")[1]
    write_sql(page, "")
    click(page, sql)  # From the history.

    click(page, "Save as view")
    fill(page, Name=view)
    click(page, "Save view")
    expect(page.locator("#state")).to_contain_text("Ready")
    expect(page.get_by_role("img", name=f"{view} reads shipments")).to_be_attached()
    click(page, "Rows")
    expect(page.get_by_role("heading", name="2 rows")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("You have signed out.")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_an_analyst_cancels_a_query_and_reads_what_is_wrong_with_another(visit, dataset, admin):
    _, analyst = dataset
    page = visit(analyst, expected_errors=["status of 404", "status of 422"])
    page.goto("/sql")

    numbers = "UNNEST(sequence(1, 10000))"
    write_sql(page, f"SELECT sum(a + b + c) FROM {numbers} x(a), {numbers} y(b), {numbers} z(c)")
    click(page, "Run")
    click(page, "Cancel")
    expect(page.get_by_text("The query was cancelled").first).to_be_visible()
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    log = {"actor": analyst["email"], "outcome": "cancelled"}
    wait_for(lambda: admin.get("/api/audit", params=log).json()["items"])

    write_sql(page, "SELECT no_such_column")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("no_such_column")
    expect(page.get_by_role("alert")).to_be_focused()
    assert page.title().startswith("Error: ")


def test_an_admin_sets_up_people_applies_a_contract_and_runs_a_failed_file_again(
    visit, admin, stack
):
    code = random_code()
    page = visit(admin.make_user("admin").user)

    page.get_by_role("link", name="Admin", exact=True).click()
    click(page, "Vendors")
    fill(page, Vendor_name=f"Shop {code}", Vendor_code=code)
    click(page, "Add vendor")
    fill(page, Project_name="Sales")
    click(page, "Add project")
    click(page, "Invite a person")
    fill(page, Email_address=f"clerk@{code}.example")
    click(page, "Make the invitation")
    clerk = accept(visit, page)

    page.goto("/admin/people/new")
    fill(page, Email_address=f"analyst@{code}.example")
    page.get_by_label("Analyst:").check()
    click(page, "Make the invitation")
    analyst = accept(visit, page)
    expect(analyst.get_by_text("Nothing is shared with you yet")).to_be_visible()
    click(page, "Choose what they can read")
    page.get_by_label("Give access to").select_option(label=f"Shop {code} ({code}): Sales")
    click(page, "Grant access")
    expect(page.get_by_text("Access is granted.")).to_be_visible()

    click(clerk, "New folder")
    fill(clerk, Name="Orders")
    click(clerk, "Create folder")
    clerk.get_by_text("Drop files here").wait_for()
    analyst.reload()
    expect(analyst.get_by_role("link", name="Orders")).to_be_visible()

    contract = f"/folders/{code}/sales/orders/contract"
    page.goto(contract)
    page.get_by_label("Contract (YAML)").fill(CONTRACT + "quarantine: {fail_on_quarantine: true}")
    click(page, "Check")
    expect(page.get_by_text("The contract is valid: 3 fields")).to_be_visible()
    click(page, "Dry run")
    expect(page.get_by_text("Every processed file would pass.")).to_be_visible()
    click(page, "Apply this contract")
    expect(page.get_by_text("Applied.", exact=True)).to_be_visible()

    clerk.get_by_label("Choose files").set_input_files(csv_file("orders.csv", GOOD))
    expect(clerk.get_by_role("row").filter(has_text="orders.csv")).to_contain_text("Failed")

    page.goto(f"/admin/files?show=failed&q={code}")
    run = page.get_by_role("link", name="Airflow run").get_attribute("href")
    assert run.startswith(f"{stack.env['LAKEDOCK_AIRFLOW_URL']}/dags/process_file/runs/")
    click(page, "Run again orders.csv")
    expect(page.get_by_text("The file will be processed again.")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="orders.csv")).to_contain_text("Failed")
    click(page, "orders.csv")
    expect(page.get_by_text("Reprocess requested.")).to_be_visible()
    expect(page.locator(".list tr").filter(has_text="quantity")).to_contain_text("at most 6")


def accept(visit, admins_page):
    page = visit()
    page.goto(admins_page.get_by_label("Link for").input_value())
    fill(page, New_password="several plain words", New_password_again="several plain words")
    click(page, "Set password")
    expect(page.get_by_text("Your password is set.")).to_be_visible()
    return page


def test_a_dropped_file_that_is_refused_says_why_with_and_without_scripts(visit, admin):
    folder = admin.make_folder()
    user = admin.make_user("vendor", vendor=folder.vendor).user
    page, plain = (visit(user, ["status of 422"], java_script_enabled=on) for on in (True, False))

    page.goto(page_url(folder, "files"))
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("data => { data.items.add(new File(['MZ'], '<b>setup.exe')) }")
    page.dispatch_event("#upload", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("<b>setup.exe is a program")

    plain.goto(page_url(folder, "files"))
    click(plain, "Upload")
    expect(plain.get_by_role("alert")).to_contain_text("Choose a file")
    plain.get_by_label("Choose files").set_input_files(csv_file("empty.csv", ""))
    click(plain, "Upload")
    expect(plain.get_by_role("alert")).to_contain_text("empty.csv is empty")
