"""The files of the first release make up the first history of a scorecard."""

import uuid

from sqlalchemy import NullPool, create_engine, text

from lakedock.registry.migrate import upgrade
from tests.registry_schema.test_migrations import ID, ROWS
from tests.support.pipeline import empty_database

FIRST = uuid.uuid4()
FILE = f"""INSERT INTO files (id, folder_id, name, key, size, sha256, uploaded_by, uploaded_at,
    status, loaded, duplicate_of, warnings, rows_read, rows_silver, rows_duplicate, rows_rejected)
    VALUES (:id, {ID}, 'a.csv', 'k', 9, 'h', 'ann', '2025-03-03 23:30-06', :status, :loaded,
    :duplicate_of, '[]', 6, 3, 2, 1)"""


def test_each_file_whose_load_had_ended_gets_a_record(postgres):
    files = [
        {"id": FIRST, "status": "processed", "duplicate_of": None},
        {"id": uuid.uuid4(), "status": "processed", "duplicate_of": FIRST},
        {"id": uuid.uuid4(), "status": "failed", "duplicate_of": None},
        {"id": uuid.uuid4(), "status": "uploaded", "duplicate_of": None},
    ]
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to="0005")
        with engine.begin() as connection:
            for table in ("vendors", "projects", "folders"):
                connection.exec_driver_sql(f"INSERT INTO {table} {ROWS[table]}")
            for file in files:
                connection.execute(text(FILE), file | {"loaded": file["status"] == "processed"})
        upgrade(engine)
        with engine.connect() as connection:
            records = connection.exec_driver_sql(
                "SELECT kind, day::text, failed, rows, rejected FROM delivery_records "
                "ORDER BY file_seq"
            )
            assert records.all() == [
                ("new", "2025-03-04", False, 6, 1),
                ("duplicate", "2025-03-04", False, 6, 1),
                ("new", "2025-03-04", True, 0, 0),
            ]
