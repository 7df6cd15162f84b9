import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from lakedock.errors import ConflictError
from lakedock.registry.migrate import revision_of, revisions, upgrade
from registry_schema import Base
from tests.support.pipeline import empty_database
from tests.support.renamed_columns import RENAMED, with_present_names

ID = "'00000000-0000-0000-0000-000000000001'"
# One row for each table, in the columns that it had when it was made. A new table adds one.
ROWS = {
    "vendors": f"(id, code, name) VALUES ({ID}, 'acme', 'Acme')",
    "projects": f"(id, vendor_id, code, name) VALUES ({ID}, {ID}, 'sales', 'Sales')",
    "folders": "(id, project_id, code, name, reading, unsettled) "
    f"VALUES ({ID}, {ID}, 'orders', 'Orders', '{{}}', false)",
    "files": "(id, folder_id, name, key, size, sha256, uploaded_by, status, loaded, warnings, "
    "rows_read, rows_silver, rows_duplicate, rows_rejected) "
    f"VALUES ({ID}, {ID}, 'a.csv', 'k', 9, 'h', 'ann', 'processed', true, '[]', 6, 3, 2, 1)",
    "file_events": f"(file_id, actor, status) VALUES ({ID}, 'ann', 'uploaded')",
    "pending_uploads": "(key) VALUES ('k')",
    "jobs": "(id, kind, target, actor, request, result, state, steps_done, runs, clear_number, "
    "attempt, failures) "
    f"VALUES ({ID}, 'process', 't', 'ann', '{{}}', '{{}}', 'running', 1, 1, 0, 2, 0)",
    "removals": f"(id, path, inventory, created_by) VALUES ({ID}, 'acme', '{{}}', 'ann')",
    "shared_values": "(name, value) VALUES ('n', 'v')",
    "contract_versions": "(folder_id, version, text, system_text, job_id, created_by) "
    f"VALUES ({ID}, 1, 'dataset: orders', '', {ID}, 'ann')",
    "pii_keys": "(name, fingerprint) VALUES ('LAKELOGIC_PII_KEY', 'f')",
    "users": f"(id, email, role, groups, active) VALUES ({ID}, 'ann', 'admin', '[]', true)",
    "tokens": f"(id, user_id, name, sha256) VALUES ({ID}, {ID}, 'n', 'h')",
    "ssh_keys": f"(id, user_id, name, public_key, fingerprint) VALUES ({ID}, {ID}, 'n', 'k', 'f')",
    "sources": "(id, project_id, name, location, credentials, pattern, schedule, timezone, "
    f"revision) VALUES ({ID}, {ID}, 'n', '{{}}', 'c', '*', '0 * * * *', 'UTC', 1)",
    "source_objects": "(source_id, digest, name, size, state) "
    f"VALUES ({ID}, 'h', 'a.csv', 9, 'taken')",
    "deliveries": "(id, project_id, name, size, sha256, uploaded_by, via) "
    f"VALUES ({ID}, {ID}, 'a.zip', 9, 'h', 'ann', 'HTTP')",
    "waiting_parts": f"(id, delivery_id, key, size, sha256) VALUES ({ID}, {ID}, 'k', 9, 'h')",
    "routes": f"(project_id, position, file) VALUES ({ID}, 0, '*')",
    "pgp_keys": f"(vendor_id, public, secret) VALUES ({ID}, 'p', 's')",
    "grants": f"(id, user_id, vendor_id) VALUES ({ID}, {ID}, {ID})",
    "audit_log": "(actor, action, outcome, detail) VALUES ('ann', 'query', 'ok', '{}')",
    "browser_sessions": f"(sha256, user_id, expires_at) VALUES ('h', {ID}, now())",
    "invitations": f"(sha256, user_id, expires_at) VALUES ('h', {ID}, now())",
    "password_attempts": "(email_sha256, address) VALUES ('h', '127.0.0.1')",
    "request_rates": "(caller, whole_at) VALUES ('h', now())",
    "form_submissions": "(digest, answer, expires_at) VALUES ('h', 'a', now())",
    "running_queries": "(id, user_id, actor, action, sql, tables) "
    f"VALUES ({ID}, {ID}, 'ann', 'query', 'SELECT ?', '[]')",
    "trino_queries": "(id, trino_user, author, fingerprint, suspicion) "
    f"VALUES ({ID}, 'ann', 'ann', 'f', 8)",
    "suspect_queries": "(fingerprint, author, stops) VALUES ('f', 'ann', 1)",
    "views": "(id, name, owner_id, sql, version, sources, auto_refresh, columns, runs, holds, "
    "traces, epoch, was_blocked, must_erase, deleted) "
    f"VALUES ({ID}, 'big', {ID}, 'SELECT 1 AS n', 1, '[]', true, '[]', '[]', '[]', '[]', "
    "0, false, false, false)",
    "view_shares": "(id, view_id, user_id, folders, created_by) "
    f"VALUES ({ID}, {ID}, {ID}, '[]', 'ann')",
    "erasures": '(id, vendor_id, "column", dry_run, folders_without_column, frozen_folders, '
    f"created_by) VALUES ({ID}, {ID}, 'email', false, '[]', '[]', 'ann')",
    "expectations": f"(folder_id, timezone, grace_minutes) VALUES ({ID}, 'UTC', 0)",
    "delivery_periods": "(folder_id, due_at, day, opens_at, deadline) "
    f"VALUES ({ID}, now(), now(), now(), now())",
    "delivery_records": "(folder_id, kind, sent_at, day, failed, rows, rejected) "
    f"VALUES ({ID}, 'new', now(), now(), false, 2, 0)",
    "file_changes": f"(file_id, counts, rows) VALUES ({ID}, '{{}}', '[]')",
    "erasure_findings": f"(erasure_id, file_id, rows) VALUES ({ID}, {ID}, 2)",
    "events": "(id, type, data, published, routed) "
    f"VALUES ({ID}, 'file.failed', '{{}}', true, true)",
    "earlier_columns": f"(folder_id, columns, personal) VALUES ({ID}, '[]', '[]')",
    "webhooks": "(id, url, events, format, secret, created_by) "
    f"VALUES ({ID}, 'u', '[]', 'json', 's', 'ann')",
    "webhook_deliveries": f"(id, webhook_id, state, failures) VALUES ({ID}, {ID}, 'pending', 0)",
    "webhook_attempts": f"(delivery_id, milliseconds) VALUES ({ID}, 9)",
    "notifications": f"(user_id, event_id, read, email_pending) VALUES ({ID}, {ID}, false, true)",
    "recipients": f"(user_id) VALUES ({ID})",
    "invitation_emails": "(sha256, failures) VALUES ('h', 0)",
}


@pytest.fixture(scope="module")
def engine(postgres):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine)
        yield engine


def test_migrations_give_the_tables_of_the_models(engine):
    upgrade(engine)  # A second time changes nothing.
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.parametrize("table", ["file_events", "audit_log"])
@pytest.mark.parametrize("change", ["UPDATE {} SET actor = 'x'", "DELETE FROM {}", "TRUNCATE {}"])
def test_history_is_permanent(engine, table, change):
    with engine.connect() as connection, pytest.raises(DBAPIError, match="permanent"):
        connection.exec_driver_sql(change.format(table))


@pytest.mark.parametrize("revision", revisions()[1:])
def test_rows_of_each_earlier_revision_survive_the_migrations(postgres, revision):
    def row_of(connection, table):
        return connection.exec_driver_sql(f"SELECT * FROM {table}").mappings().one()

    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to=revision)
        with engine.begin() as connection:
            assert revision_of(connection) == revision
            tables = set(inspect(connection).get_table_names()) - {"alembic_version"}
            for table in sorted(tables, key=list(ROWS).index):
                row = ROWS[table]
                for old, new in RENAMED.items() if revision >= "0006" else ():
                    row = row.replace(old, new)
                connection.exec_driver_sql(f"INSERT INTO {table} {row}")
            before = {table: row_of(connection, table) for table in tables}

        upgrade(engine)
        with engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
            for table, row in before.items():
                assert with_present_names(row).items() <= dict(row_of(connection, table)).items()


def test_registry_of_a_later_release_is_refused(postgres):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine)
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(ConflictError, match="later Lakedock"):
            upgrade(engine)
