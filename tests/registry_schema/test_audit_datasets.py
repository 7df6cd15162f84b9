"""The audit entries of the first release are found by dataset after an upgrade."""

import json

from sqlalchemy import NullPool, create_engine, text

from lakedock.registry.migrate import upgrade
from tests.registry_schema.test_migrations import ROWS
from tests.support.pipeline import empty_database

TABLE = "acme__sales__orders"
ENTRIES = [
    ("query", {"tables": [f"lake.gold.{TABLE}"], "sql": "SELECT a__b"}, {TABLE}),
    ("query", {"tables": ["lake.gold.view__totals"]}, {"view__totals", TABLE}),
    ("download:original", {"folder": "acme/sales/orders"}, {TABLE}),
    ("pii:read", {"fields": [f"{TABLE}.email"]}, {TABLE}),
    ("grant:add", {"vendor": "acme", "project": None}, {"acme"}),
    ("grant:add", {"vendor": "acme", "project": "sales"}, {"acme__sales"}),
    ("user:update", {"role": "analyst", "before": {"role": "admin"}}, {"*"}),
    ("sign_in", {"address": "127.0.0.1"}, set()),
]
ADD = (
    "INSERT INTO audit_log (actor, action, outcome, detail) VALUES ('ann', :action, 'ok', :detail)"
)


def test_earlier_entries_are_filed_under_their_datasets(postgres):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to="0005")
        with engine.begin() as connection:
            for table in ("vendors", "users", "views"):
                connection.exec_driver_sql(f"INSERT INTO {table} {ROWS[table]}")
            connection.exec_driver_sql(
                f"""UPDATE views SET name = 'totals', holds = '["{TABLE}"]'"""
            )
            for action, detail, _ in ENTRIES:
                connection.execute(text(ADD), {"action": action, "detail": json.dumps(detail)})
        upgrade(engine)
        with engine.connect() as connection:
            found = connection.exec_driver_sql("SELECT detail, datasets FROM audit_log ORDER BY id")
            assert [(detail, set(names)) for detail, names in found] == [e[1:] for e in ENTRIES]
