"""The three layers in DuckDB's SQL. Unlike Lakedock, the peers are told the columns' types."""

import re
from pathlib import Path

import duckdb

LAYERS = ("bronze", "silver", "gold")
TYPES = {
    "order_id": "BIGINT",
    "customer_id": "BIGINT",
    "email": "VARCHAR",
    "zip": "VARCHAR",
    "city": "VARCHAR",
    "sku": "VARCHAR",
    "quantity": "BIGINT",
    "unit_price": "DOUBLE",
    "ordered_on": "DATE",
    "shipped_on": "DATE",
    "status": "VARCHAR",
    "note": "VARCHAR",
}

_TYPED = ", ".join(f"nullif(trim({name}), '')::{kind} AS {name}" for name, kind in TYPES.items())
_BRONZE = """
CREATE TABLE bronze AS
SELECT *, $id AS _file_id, $name AS _source_file, now()::TIMESTAMP AS _ingested_at,
    row_number() OVER () + 1 AS _row_id
FROM read_csv($path, header = true, all_varchar = true, delim = ',', quote = '"', escape = '"')
"""
_SILVER = f"""
CREATE TABLE silver AS
SELECT {_TYPED}, _file_id, _source_file, _ingested_at, min(_row_id) AS _row_id
FROM bronze GROUP BY ALL
"""
# One file's silver has no duplicates left, and Lakedock does not look for any either.
_GOLD = f"CREATE VIEW gold AS SELECT {', '.join(TYPES)} FROM silver"


def build_layers(source: Path) -> duckdb.DuckDBPyConnection:
    """A database in memory that has each of LAYERS."""
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.execute(_BRONZE, {"id": source.stem, "name": source.name, "path": str(source)})
    database.execute("SET preserve_insertion_order = false")  # The rows have their numbers now.
    database.execute(_SILVER)
    database.execute(_GOLD)
    return database


def print_peak_memory() -> None:
    """Print this process's peak memory in bytes.

    The parent cannot use `wait4` for this, whose figure is never below the parent's own size.
    """
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(int(kibibytes) * 1024)
