"""Personal data on the whole stack: at rest, in results and in reports."""

import csv
import hashlib
import io
import os
import secrets
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import pytest
import trino

from lakedock.crypto.fernet import fernet_key
from lakedock.storage import warehouse_store
from tests.support.api import Api, checked
from tests.support.markers import find_marker, in_objects
from tests.support.personal import set_contract, stock_decrypt
from tests.support.site import Browser, page_url
from tests.support.views import SavedView
from webapp import create_app

# In every personal value, and nowhere else.
MARK = "m" + secrets.token_hex(6)
NUMBER = str(10**13 + secrets.randbelow(10**13))
ANN, BOB, CAT, DAN, EVE = (
    f"{name}.{MARK}@example.com" for name in ("ann", "bob", "cat", "dan", "eve")
)

PEOPLE_CONTRACT = """
dataset: people
model:
  fields:
    - {name: id, type: long, required: true}
    - {name: name, type: string, pii: true, security_groups: [support]}
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support, sales]}
    - {name: phone, type: string, pii: true, masking: partial, security_groups: [support]}
    - {name: tax_id, type: string, pii: true, masking: hash, security_groups: [finance]}
    - {name: notes, type: string, pii: true, masking: nullify, security_groups: [support]}
    - {name: pay, type: long, min: 0, pii: true, masking: encrypt, security_groups: [finance]}
"""
DAMAGED = f"5,Eve {MARK},{EVE},{NUMBER}0005,e{MARK},,5,surplus {MARK}"
PEOPLE = f"""Staff list for {MARK}

id,Name,E-mail,phone,tax_id,notes,pay
1,Ann {MARK},{ANN},{NUMBER}0001,a{MARK},likes {MARK},{NUMBER}1
1,Ann {MARK},{ANN} ,{NUMBER}0001,a{MARK},likes {MARK},{NUMBER}1
2,Bob {MARK},\u00a0{BOB},,b{MARK},,{NUMBER}2
2,Twin {MARK},{BOB},,b{MARK},,{NUMBER}2
3,Cat {MARK},{CAT},{NUMBER}0003,c{MARK},,-{NUMBER}
4,Dan {MARK},{DAN},{NUMBER}0004,d{MARK},,ask {MARK}
{DAMAGED}
"""
ORDERS_CONTRACT = """
model:
  fields:
    - {name: order_id, type: long}
    - name: buyer
      type: string
      pii: true
      masking: encrypt
      security_groups: [sales, support]
      foreign_key: {contract: people, column: email}
    - name: tax_id
      type: string
      pii: true
      masking: hash
      foreign_key: {contract: people, column: tax_id}
"""
ORDERS = f"order_id,buyer,tax_id\n10,{ANN},b{MARK}\n11,{BOB},a{MARK}\n12,{EVE},a{MARK}\n"
# Loaded in clear, and marked afterwards.
LATE = f"id,email\n1,{ANN}\n2,{BOB}\n3,{CAT},surplus {MARK}\n"
LATE_CONTRACT = """
pii_key: test_other
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support, sales]}
"""


@pytest.fixture(scope="module")
def lake(admin):
    people = admin.make_folder(code="people")
    orders, late = (admin.make_folder(people.vendor, code=code) for code in ("orders", "late"))

    def analyst(*groups):
        user = admin.make_user("analyst", groups=list(groups))
        grant = {"user": user.user["id"], "vendor": people.vendor}
        checked(admin.post("/api/grants", json=grant), 201)
        return user

    vendor = admin.make_user("vendor", vendor=people.vendor)
    support, finance, outsider = analyst("support"), analyst("finance"), analyst()

    vendor.upload(late, "late.csv", LATE, wait=False)
    # Both fail. One keeps its rows for a report, and the other's error repeats its first row.
    vendor.upload(late, "damaged.csv", f"id,email\n1,{DAN}\n" + f"2,{EVE},x\n" * 3, wait=False)
    vendor.upload(late, "headless.csv", f"x,{DAN}\ny,{EVE}\n", wait=False)
    set_contract(admin, people, PEOPLE_CONTRACT)
    set_contract(admin, orders, ORDERS_CONTRACT)
    people_file = vendor.upload(people, "people.csv", PEOPLE)
    [[token]] = admin.sql(f"SELECT email FROM gold.{people.table} WHERE id = 1")
    orders_file = vendor.upload(orders, "orders.csv", f"{ORDERS}13,{token},a{MARK}\n")

    admin.wait_idle(late)
    late_view = SavedView(support, f"SELECT id, email AS contact FROM gold.{late.table}").settle()
    assert admin.sql(f"SELECT contact FROM bronze.{late_view.table} WHERE id = '1'") == [[ANN]]
    # The search that must find nothing in the end does find the values now.
    assert in_objects(warehouse_store(), f"gold/{late_view.table}", MARK)
    set_contract(admin, late, LATE_CONTRACT)
    late_view.settle()
    return SimpleNamespace(
        people=people,
        orders=orders,
        late=late,
        late_view=late_view,
        people_file=people_file,
        orders_file=orders_file,
        analyst=analyst,
        vendor=vendor,
        support=support,
        finance=finance,
        outsider=outsider,
    )


def through_trino(user, sql):
    address = urlsplit(str(user.base_url))
    with trino.dbapi.connect(
        host=address.hostname,
        port=address.port,
        user=user.user["email"],
        auth=trino.auth.JWTAuthentication(user.token),
        allow_insecure_auth=True,
        catalog="lake",
    ) as connection:
        return connection.cursor().execute(sql).fetchall()


def through_the_api(user, sql):
    return user.sql(sql)


def column(rows):
    return [value for (value,) in rows]


def rejects(user, file):
    response = user.get(f"/api/files/{file['id']}/rejects")
    assert response.status_code == 200
    return [row[:3] for row in csv.reader(io.StringIO(response.text))][1:]


def test_silver_holds_each_mask_of_the_real_distinct_rows(lake):
    assert lake.people_file["counts"] == {"read": 7, "silver": 3, "duplicates": 1, "rejected": 3}
    ann, bob, twin = lake.outsider.sql(
        "SELECT name, phone, notes, tax_id, email, pay "
        f"FROM silver.{lake.people.table} ORDER BY _row_id"
    )
    salted = hashlib.sha256(f"{os.environ['LAKELOGIC_PII_SALT']}a{MARK}".encode()).hexdigest()
    assert bob == twin
    assert ann[:4] == ["***REDACTED***", "***-***-0001", None, salted]
    assert bob[1] is None
    assert [*map(stock_decrypt, ann[4:] + bob[4:])] == [ANN, f"{NUMBER}1", BOB, f"{NUMBER}2"]


def test_bronze_is_faithful_and_only_encrypt_fields_can_be_matched_there(lake):
    table = lake.people.table
    first, second = lake.outsider.sql(
        f"SELECT email, tax_id FROM bronze.{table} WHERE id = '1' ORDER BY _row_id"
    )
    assert [*map(stock_decrypt, second)] == [f"{ANN} ", f"a{MARK}"]
    assert [[first[0]]] == lake.outsider.sql(f"SELECT email FROM gold.{table} WHERE id = 1")
    assert first[1] != second[1]


@pytest.mark.parametrize(
    ("condition", "pairs"),
    [("o.buyer = p.email", [[10, 1], [11, 2]]), ("o.tax_id = p.tax_id", [[10, 2], [11, 1]])],
)
def test_folders_join_on_masked_columns(lake, condition, pairs):
    joined = (
        f"SELECT DISTINCT order_id, id FROM gold.{lake.orders.table} o "
        f"JOIN gold.{lake.people.table} p ON {condition} ORDER BY 1"
    )
    assert through_trino(lake.outsider, joined) == pairs


def test_a_foreign_key_is_compared_in_the_parents_form(lake):
    assert lake.orders_file["counts"]["silver"] == 2
    assert rejects(lake.vendor, lake.orders_file)[0] == ["4", "buyer", EVE]


def test_a_senders_scoped_token_gets_the_report_masked(lake):
    body = {"name": "narrow", "scopes": [f"read:{lake.orders.table}"]}
    issued = checked(
        lake.vendor.post(f"/api/users/{lake.vendor.user['id']}/tokens", json=body), 201
    )
    narrow = Api(lake.vendor.base_url, issued["token"])
    assert stock_decrypt(rejects(narrow, lake.orders_file)[0][2]) == EVE


def test_a_report_opens_a_value_only_once(lake, admin):
    member = admin.make_user("vendor", vendor=lake.orders.vendor, groups=["sales"])
    for user in (lake.vendor, member):
        _, [*_, token_as_sent] = rejects(user, lake.orders_file)
        assert stock_decrypt(token_as_sent) == ANN


def test_the_same_file_twice_leaves_gold_unchanged(lake):
    gold = f"SELECT * FROM gold.{lake.people.table} ORDER BY id"
    before = lake.outsider.sql(gold)
    again = lake.vendor.upload(lake.people, "again.csv", PEOPLE)
    assert (again["status"], len(before)) == ("processed", 3)
    assert lake.outsider.sql(gold) == before


@pytest.mark.parametrize("ask", [through_trino, through_the_api])
def test_each_group_reads_its_own_fields_whatever_they_are_called(lake, ask):
    swapped = f"SELECT email AS pay, pay AS email FROM gold.{lake.people.table} WHERE id = 1"
    [[email, pay]] = ask(lake.outsider, swapped)
    assert (stock_decrypt(email), stock_decrypt(pay)) == (ANN, f"{NUMBER}1")
    assert ask(lake.support, swapped) == [[ANN, pay]]
    assert ask(lake.finance, swapped) == [[email, f"{NUMBER}1"]]


def test_admins_need_the_group_too(lake, admin):
    [[email]] = admin.sql(f"SELECT email FROM gold.{lake.people.table} WHERE id = 1")
    assert stock_decrypt(email) == ANN


def test_members_read_other_masks_from_bronze_and_tokens_inside_values(lake):
    assert through_trino(
        lake.support,
        "SELECT name || ' <' || email || '>', ARRAY[phone] "
        f"FROM bronze.{lake.people.table} WHERE id = '3' LIMIT 1",
    ) == [[f"Cat {MARK} <{CAT}>", [f"{NUMBER}0003"]]]


@pytest.mark.parametrize("shape", ["json", "csv"])
def test_the_rows_route_opens_the_same_fields(lake, shape):
    def rows(user):
        return user.get(f"{lake.people.url}/rows", params={"format": shape}).text

    assert ANN in rows(lake.support)
    assert NUMBER not in rows(lake.support)
    for user in (lake.outsider, lake.vendor):
        assert "enc:" in rows(user)
        assert MARK not in rows(user)


def test_the_site_opens_the_same_fields(lake):
    app = create_app()

    def page(user):
        browser = Browser(app)
        browser.sign_in(user.user["email"], user.user["password"])
        return browser.get(page_url(lake.people, "rows")).text

    member, outsider = page(lake.support), page(lake.outsider)
    assert ANN in member
    assert NUMBER not in member
    assert "enc:" in outsider
    assert MARK not in outsider


@pytest.mark.parametrize("ask", [through_trino, through_the_api])
def test_a_pasted_token_opens_nothing(lake, ask):
    [[email]] = lake.outsider.sql(f"SELECT email FROM gold.{lake.people.table} WHERE id = 1")
    attempts = {
        "another group": (lake.finance, f"FROM gold.{lake.people.table}"),
        "no dataset": (lake.support, ""),
        "a dataset under another key": (lake.support, f"FROM gold.{lake.late.table}"),
        "a subquery named like the dataset": (lake.support, f"FROM (VALUES 1) {lake.people.table}"),
    }
    for attempt, (user, source) in attempts.items():
        assert ask(user, f"SELECT '{email}' AS email {source} LIMIT 1") == [[email]], attempt


def test_a_damaged_record_opens_only_for_a_reader_of_every_field(lake):
    record = f"SELECT _source_input FROM bronze.{lake.people.table} WHERE _error <> '' LIMIT 1"
    for user in (lake.support, lake.finance, lake.outsider):
        assert stock_decrypt(user.sql(record)[0][0]) == DAMAGED
    assert lake.analyst("support", "finance").sql(record) == [[DAMAGED]]


def test_a_view_stores_tokens_and_opens_only_its_readers_fields(lake, admin):
    swapped = f"SELECT email AS pay, pay AS email FROM gold.{lake.people.table} WHERE id = 1"
    view = SavedView(lake.finance, swapped).settle()
    [[email, pay]] = admin.sql(f"SELECT pay, email FROM gold.{view.table}")
    assert (stock_decrypt(email), stock_decrypt(pay)) == (ANN, f"{NUMBER}1")

    expected = [[email, f"{NUMBER}1"]]
    assert through_trino(lake.finance, f"SELECT pay, email FROM gold.{view.table}") == expected
    rows = lake.finance.get(f"{view.url}/rows")
    assert checked(rows, 200)["rows"] == expected


def test_leaving_a_group_counts_at_once_and_the_audit_log_has_each_opening(lake, admin):
    user = lake.analyst("sales")
    email = f"SELECT email FROM gold.{lake.people.table} WHERE id = 1"
    assert user.sql(f"SELECT id FROM gold.{lake.people.table} WHERE id = 1") == [[1]]
    assert through_trino(user, email) == [[ANN]]
    checked(admin.patch(f"/api/users/{user.user['id']}", json={"groups": []}), 200)
    assert stock_decrypt(through_trino(user, email)[0][0]) == ANN

    wanted = {"actor": user.user["email"], "action": "pii:read"}
    entries = checked(admin.get("/api/audit", params=wanted), 200)["items"]
    assert [entry["detail"]["fields"] for entry in entries] == [[f"{lake.people.table}.email"]]


def test_the_vendors_report_shows_what_they_sent_and_an_analysts_does_not(lake):
    sent = [["8", "pay", f"-{NUMBER}"], ["9", "pay", f"ask {MARK}"], ["10", "", DAMAGED]]
    assert rejects(lake.vendor, lake.people_file) == sent
    assert [stock_decrypt(value) for *_, value in rejects(lake.support, lake.people_file)] == [
        value for *_, value in sent
    ]


def test_a_report_is_masked_for_an_admin_who_did_not_send_it_and_audited_if_opened(lake, admin):
    assert stock_decrypt(rejects(admin, lake.people_file)[-1][2]) == DAMAGED
    colleague = admin.make_user("vendor", vendor=lake.people.vendor)
    assert rejects(colleague, lake.people_file)[-1][2] == DAMAGED
    wanted = {"actor": colleague.user["email"], "action": "pii:read"}
    [entry] = checked(admin.get("/api/audit", params=wanted), 200)["items"]
    fields = [f"{lake.people.table}.{name}" for name in ("_source_input", "pay")]
    assert entry["detail"] == {"file": lake.people_file["id"], "fields": fields}


def test_only_an_admin_changes_the_reading_settings(lake):
    aliases = {"reading": {"aliases": {"E-mail": "contact"}}}
    assert lake.vendor.patch(lake.people.url, json=aliases).status_code == 403


def test_an_export_keeps_masks_on_for_a_member(lake, stack, tmp_path):
    client = {"LAKEDOCK_URL": stack.url, "LAKEDOCK_TOKEN": lake.support.token}
    stack.run("export", lake.people.path, "--out", tmp_path / "out", **client)
    tables = [pq.read_table(path) for path in (tmp_path / "out").rglob("*.parquet")]
    assert len(tables) >= 3
    for table in tables:
        assert "enc:" in repr(table.to_pydict())
        assert MARK not in repr(table.to_pydict())


def test_a_field_marked_late_is_masked_in_the_folder_and_its_view(lake, admin):
    contacts = f"SELECT contact FROM gold.{lake.late_view.table} ORDER BY id"
    key = "LAKELOGIC_PII_KEY_TEST_OTHER"
    assert [stock_decrypt(token, key) for token in column(admin.sql(contacts))] == [ANN, BOB]
    assert column(lake.support.sql(contacts)) == [ANN, BOB]


def test_no_value_and_no_key_is_kept_anywhere_but_the_originals(lake, stack):
    headless = lake.vendor.upload(lake.late, "headless.csv", f"x,{DAN}\ny,{EVE}\n")
    assert "has no column email" in headless["error"]

    names = ("LAKELOGIC_PII_KEY", "LAKELOGIC_PII_KEY_TEST_OTHER", "LAKELOGIC_PII_SALT")
    keys = [os.environ[name] for name in names]
    derived = [fernet_key(key.encode()).decode() for key in keys]
    places = find_marker(stack, MARK, NUMBER, *keys, *derived, originals=False)

    # The local stack has to keep its secrets somewhere.
    own = {stack.home / name for name in ("secrets.json", "given.json", "environment.json")}
    assert set(map(Path, places)) <= own
    assert all(path.stat().st_mode & 0o077 == 0 for path in own)
    assert not any(MARK in path.read_text() for path in own)
