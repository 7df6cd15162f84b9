"""The upgrade keeps Windows-1252 for the folders that were read so."""

import json
import uuid

from sqlalchemy import NullPool, create_engine, text

from lakedock.registry.migrate import upgrade
from tests.support.pipeline import empty_database

WESTERN = "The file is not UTF-8, and was read as Windows-1252. If its letters look wrong, set"
MIXED = "The file mixes UTF-8 with bytes that are not, which were read as Windows-1252. If its"
SET = {"encoding": "windows-1252"}
# A folder's settings and its file's status and warning. Then the folder's and the file's settings.
CASES = {
    "western": ({"decimal": ","}, "processed", WESTERN, {"decimal": ","} | SET, {}),
    "archived": ({}, "archived", WESTERN, SET, {}),
    "failed": ({}, "failed", WESTERN, {}, {}),
    "unicode": ({}, "processed", "Skipped above the header: row 1.", {}, {}),
    "chosen": ({"encoding": "koi8-r"}, "archived", WESTERN, {"encoding": "koi8-r"}, {}),
    "mixed": ({}, "processed", MIXED, {}, {"encoding": "utf-8"}),
}
ROWS = (
    "INSERT INTO folders (id, project_id, code, name, reading, unsettled) "
    "VALUES (:id, :parent, :code, 'A', CAST(:reading AS jsonb), false)",
    "INSERT INTO files (id, folder_id, name, key, size, sha256, uploaded_by, status, loaded, "
    "warnings, rows_read, rows_silver, rows_duplicate, rows_rejected) VALUES (:id, :id, 'a.csv', "
    ":code, 9, 'h', 'ann', :status, true, CAST(:warnings AS jsonb), 1, 1, 0, 0)",
    "INSERT INTO jobs (id, folder_id, kind, target, actor, request, result, state, steps_done, "
    "runs, clear_number, attempt, failures) VALUES (:id, :id, 'rebuild', :code, 'ann', "
    "jsonb_build_object('reading', CAST(:reading AS jsonb)), '{}', 'queued', 0, 0, 0, 0, 0)",
)


def test_folders_read_as_windows_1252_get_that_setting(postgres):
    parent = {"parent": uuid.uuid4()}
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine, to="0005")
        with engine.begin() as connection:
            for row in (
                "vendors (id, code, name) VALUES (:parent, 'acme', 'Acme')",
                "projects (id, vendor_id, code, name) VALUES (:parent, :parent, 'sales', 'Sales')",
            ):
                connection.execute(text(f"INSERT INTO {row}"), parent)
            for code, (reading, status, warning, *_) in CASES.items():
                values = {"id": uuid.uuid4(), "code": code, "status": status} | parent
                values |= {"reading": json.dumps(reading), "warnings": json.dumps([warning])}
                for row in ROWS:
                    connection.execute(text(row), values)

        upgrade(engine)

        with engine.connect() as connection:
            found = connection.exec_driver_sql(
                "SELECT code, folders.reading, request -> 'reading', files.reading "
                "FROM folders JOIN files USING (id) JOIN jobs USING (id)"
            )
            assert {code: settings for code, *settings in found} == {
                code: [of_folder, of_folder, own] for code, (*_, of_folder, own) in CASES.items()
            }
