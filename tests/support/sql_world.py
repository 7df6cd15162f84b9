"""Tables for the tests of SQL, written straight into the lake, since reading is their subject."""

import datetime
import functools
from dataclasses import dataclass

import pyarrow as pa

from lakedock.access import authenticate_token
from lakedock.registry.db import transaction
from lakedock.storage.catalog import catalog
from tests.support.api import Api, Folder, checked, random_code
from tests.support.sql_cases import fill

SECRETS = ("secret_column", "secret value")
ORDERS = pa.table(
    {
        "id": [1, 2, 3],
        "city": ["Oslo", "Oslo", "Rome"],
        "amount": [1.5, 2.5, 2.0],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
    }
)
ERRORS = pa.list_(pa.struct(dict.fromkeys(("rule", "column", "category", "message"), pa.string())))


def write_table(layer, folder, rows):
    table = catalog().create_table((layer, folder.table), rows.schema)
    table.append(rows)
    return table


def grant(admin, user, vendor, project=None):
    body = {"user": user.user["id"], "vendor": vendor, "project": project}
    return checked(admin.post("/api/grants", json=body), 201)["id"]


def make_analyst(admin, vendor):
    analyst = admin.make_user("analyst")
    analyst.grant = grant(admin, analyst, vendor)
    return analyst


@dataclass(frozen=True)
class World:
    mine: Folder
    theirs: Folder  # Its vendor's code starts with that of `mine`.
    analyst: Api

    def fill(self, sql):
        return fill(sql, self.mine.table, self.theirs.table)


@functools.cache
def shared_world(admin):
    """Made once for all modules. No test changes it."""
    vendor = random_code()
    mine, theirs = admin.make_folder(vendor), admin.make_folder(f"{vendor}_two")
    secret = ORDERS.append_column(SECRETS[0], pa.array([SECRETS[1]] * 3))
    for folder, rows in ((mine, ORDERS), (theirs, secret)):
        numbered = rows.append_column("_ROW_ID", pa.array([2, 3, 4]))
        write_table("gold", folder, rows)
        for layer in ("bronze", "silver", "staging"):
            write_table(layer, folder, numbered)
        errors = pa.array([[("r", "id", "c", "m")]] * 3, ERRORS)
        write_table("quarantine", folder, numbered.append_column("_errors", errors))
    return World(mine, theirs, make_analyst(admin, vendor))


def post_statement(api, sql, **headers):
    sent = {f"X-Trino-{name.replace('_', '-')}": value for name, value in headers.items()}
    return api.post("/v1/statement", content=sql, headers={"X-Trino-Schema": "gold"} | sent)


def all_pages(api, sql, **headers):
    pages = [checked(post_statement(api, sql, **headers), 200)]
    while "nextUri" in pages[-1]:
        pages.append(checked(api.get(pages[-1]["nextUri"]), 200))
    return pages


def rows_of(api, sql, **headers):
    pages = all_pages(api, sql, **headers)
    assert "error" not in pages[-1], pages[-1]["error"]["message"]
    return [row for page in pages for row in page.get("data", [])]


def assert_refused(pages):
    assert pages[-1]["error"]["errorName"] in ("PERMISSION_DENIED", "SYNTAX_ERROR")
    assert not any("columns" in page or "data" in page for page in pages)
    assert not any(secret in str(pages) for secret in SECRETS)


def actor_of(api):
    with transaction() as session:
        return authenticate_token(session, api.token)
