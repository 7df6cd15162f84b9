"""Copying the rows of a database.

This does not use pg_dump, whose output an older PostgreSQL cannot load. Only rows are kept, and
the migrations create the tables again.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import psycopg
from psycopg import sql
from sqlalchemy import Connection, MetaData

from lakedock.storage.base import CHUNK
from lakedock_cli.backup.manifest import TableDump

# The text of a date or a number must not depend on how either server is set up.
_PLAIN_TEXT = (
    "SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; "
    "SET LOCAL IntervalStyle = 'postgres'; SET LOCAL extra_float_digits = 3"
)


def save_tables(connection: Connection, database: str, directory: Path) -> list[TableDump]:
    """Write every table as the connection's transaction sees it."""
    (directory / database).mkdir(exist_ok=True)
    tables = list(_tables_of(connection, database))
    with _cursor(connection) as cursor:
        for table in tables:
            statement = sql.SQL("COPY {} TO STDOUT").format(_with_columns(table))
            with cursor.copy(statement) as rows, (directory / table.path).open("wb") as stream:
                stream.writelines(rows)
    return tables


def load_tables(connection: Connection, tables: Iterable[TableDump], directory: Path) -> None:
    """Fill tables that exist and are empty."""
    with _cursor(connection) as cursor:
        for table in tables:
            statement = sql.SQL("COPY {} FROM STDIN").format(_with_columns(table))
            with cursor.copy(statement) as rows, (directory / table.path).open("rb") as stream:
                while chunk := stream.read(CHUNK):
                    rows.write(chunk)
        _advance_sequences(cursor)
        cursor.execute("ANALYZE")


def _tables_of(connection: Connection, database: str) -> Iterator[TableDump]:
    found = MetaData()
    found.reflect(connection)
    for table in found.sorted_tables:
        if table.name != "alembic_version":
            yield TableDump(database=database, name=table.name, columns=table.columns.keys())


def _advance_sequences(cursor: psycopg.Cursor) -> None:
    identity_columns = (
        "SELECT table_name, column_name FROM information_schema.columns WHERE is_identity = 'YES'"
    )
    advance = sql.SQL("SELECT setval(pg_get_serial_sequence(%s, %s), max({})) FROM {}")
    for table, column in cursor.execute(identity_columns).fetchall():
        statement = advance.format(sql.Identifier(column), sql.Identifier(table))
        cursor.execute(statement, (table, column))


def _with_columns(table: TableDump) -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, table.columns))
    return sql.SQL("{} ({})").format(sql.Identifier(table.name), columns)


def _cursor(connection: Connection) -> psycopg.Cursor:
    connection.exec_driver_sql(_PLAIN_TEXT)
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver.cursor()
