"""Pins a table to one Iceberg snapshot, so that several queries read the same rows."""

from dataclasses import dataclass

from lakedock.errors import ConflictError
from lakedock.storage.catalog import find_table

_TRINO_TYPES = {
    "string": "varchar",
    "int": "bigint",
    "long": "bigint",
    "float": "real",
    "timestamp": "timestamp(6)",
    "timestamptz": "timestamp(6) with time zone",
}


class ExpiredError(ConflictError):
    code = "cursor_expired"

    def __init__(self) -> None:
        super().__init__(
            "The version of the table that was being read is no longer kept. Start again from "
            "the first page."
        )


@dataclass(frozen=True)
class Snapshot:
    id: int | None  # None if nothing was ever written.
    types: dict[str, str]  # For each column, a Trino type that its values can be compared with.


def find_snapshot(layer: str, name: str, snapshot_id: int | None = None) -> Snapshot | None:
    """Return the snapshot with this id, or the current one. Return None if there is no table.

    If an id is given and that snapshot is gone, raise ExpiredError.
    """
    table = find_table(layer, name)
    if snapshot_id is not None and not (table and table.snapshot_by_id(snapshot_id)):
        raise ExpiredError
    if table is None:
        return None
    found = table.current_snapshot() if snapshot_id is None else table.snapshot_by_id(snapshot_id)
    schema_id = found.schema_id if found else None
    schema = table.schema() if schema_id is None else table.schemas()[schema_id]
    types = {}
    for field in schema.fields:
        kind = str(field.field_type).partition("(")[0] if field.field_type.is_primitive else "json"
        types[field.name.lower()] = _TRINO_TYPES.get(kind, kind)
    return Snapshot(found.snapshot_id if found else None, types)
