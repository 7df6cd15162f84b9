"""Files get reading settings of their own, and the types that inference gave become settings."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"

Json = dict[str, Any]

_JSON = JSONB(none_as_null=True)
_FOLDERS = sa.table(
    "folders", sa.column("id"), *(sa.column(c, _JSON) for c in ("reading", "schema"))
)
_FILES = sa.table(
    "files", *map(sa.column, ("id", "folder_id", "loaded")), sa.column("profile", _JSON)
)
_JOBS = sa.table("jobs", *map(sa.column, ("id", "folder_id", "state")), sa.column("request", _JSON))
# Today's inference could read these otherwise. A folder holds bigint and date by itself.
_CARRIED = ("string", "double")


def upgrade() -> None:
    for table, name in (("files", "reading"), ("folders", "new_file_reading")):
        op.add_column(table, sa.Column(name, JSONB(), nullable=False, server_default="{}"))
    connection = op.get_bind()
    for id, reading, schema in connection.execute(sa.select(_FOLDERS)).all():
        inferred = _rewrite_profiles(connection, id, reading.get("null_values", []))
        columns = [c for c in schema["columns"] if c["in_silver"]] if schema else []
        # A setting for one of two names that differ only in underscores would apply to both.
        twins = {column["key"].partition("#")[0] for column in columns if "#" in column["key"]}
        types = {
            column["name"]: column["rule_type"]
            for column in columns
            if column["key"] in inferred
            and (column["rule_type"] in _CARRIED or column["key"].partition("#")[0] in twins)
        }
        if types:
            _set(connection, _FOLDERS, id, reading=reading | {"types": types})
            _add_to_waiting_rebuilds(connection, id, types)


def _rewrite_profiles(connection: sa.Connection, folder_id: object, blanks: list[str]) -> set[str]:
    """Record each column's words for blank. Return the keys of the columns that inference typed."""
    filled: set[str] = set()
    declared: set[str] = set()
    asked: set[str] = set()
    text: set[str] = set()
    query = sa.select(_FILES).where(_FILES.c.folder_id == folder_id, _FILES.c.profile.is_not(None))
    for id, _, loaded, profile in connection.execute(query.execution_options(yield_per=100)):
        if loaded:
            for column in filter(lambda each: each["type"], profile["columns"]):
                filled.add(key := column["name"].replace("_", ""))
                if column["type"] == "string":
                    (asked if column["needs_setting"] else text).add(key)
            declared.update(profile["declared"])
        if blanks:
            columns = [column | {"null_values": blanks} for column in profile["columns"]]
            _set(connection, _FILES, id, profile=profile | {"columns": columns})
    # A column that is text only until a question is answered must still take the answer.
    filled -= asked - text
    # A key ends in #2 where two names differ only in underscores.
    return {f"{key}{twin}" for key in filled for twin in ("", "#2", "#3")} - declared


def _add_to_waiting_rebuilds(connection: sa.Connection, folder_id: object, types: Json) -> None:
    """A rebuild that is under way holds all of the folder's next settings."""
    is_open = _JOBS.c.state.in_(("queued", "running"))
    query = sa.select(_JOBS).where(_JOBS.c.folder_id == folder_id, is_open)
    for id, _, _, request in connection.execute(query).all():
        if "reading" in request:
            reading = request["reading"] | {"types": types}
            _set(connection, _JOBS, id, request=request | {"reading": reading})


def _set(connection: sa.Connection, table: sa.TableClause, id: object, **values: Json) -> None:
    connection.execute(table.update().where(table.c.id == id).values(values))
