"""The row counts of many tables at once, for lists."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from pyiceberg.table import StaticTable, Table
from sqlalchemy import text

from lakedock.names import Layer
from lakedock.storage.catalog import catalog

_LOCATIONS = text(
    "SELECT table_name, metadata_location FROM iceberg_tables "
    "WHERE table_namespace = :layer AND table_name = ANY(:names)"
)


def rows_in(table: Table) -> int:
    snapshot = table.current_snapshot()
    summary = snapshot.summary if snapshot else None
    return int(summary["total-records"] or 0) if summary else 0


def row_counts(layer: Layer, names: Collection[str]) -> dict[str, int]:
    """By table name, from one query of the catalog. A table that does not exist has 0 rows.

    If the store cannot be read, some names are left out, so that a list can still be shown.
    """
    with catalog().engine.connect() as connection:
        found = connection.execute(_LOCATIONS, {"layer": str(layer), "names": list(names)})
        locations: dict[str, str] = dict(found.all())
    counts = {name: 0 for name in names if name not in locations}
    with suppress(OSError):
        for name, location in locations.items():
            with suppress(FileNotFoundError):  # One damaged table must not hide the others.
                counts[name] = _rows_at(location)
    return counts


@lru_cache(maxsize=20_000)
def _rows_at(metadata_location: str) -> int:
    # Each commit writes a new metadata file, so a cached count is never stale.
    return rows_in(StaticTable.from_metadata(metadata_location, catalog().properties))
