"""The Iceberg catalog as Python sees it. Spark and Trino use the same rows in PostgreSQL."""

import os
from functools import cache

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import Table
from sqlalchemy import text

from lakedock.names import CATALOG, STAGING, Layer
from lakedock.settings import get_settings, s3_region


@cache
def _catalog(url: str, pid: int) -> SqlCatalog:
    # Keyed by process, because a forked child must not share its parent's sockets.
    settings = get_settings()
    s3 = {
        "s3.endpoint": settings.s3_endpoint,
        "s3.region": s3_region(os.environ, settings.s3_endpoint),
    }
    given = {name: value for name, value in s3.items() if value}
    warehouse = settings.warehouse_url
    return SqlCatalog(CATALOG, uri=url, warehouse=warehouse, pool_pre_ping="true", **given)


def catalog() -> SqlCatalog:
    return _catalog(get_settings().catalog_url.get_secret_value(), os.getpid())


def prepare_catalog() -> None:
    """Create the schemas and the catalog's own tables, which Trino does not create."""
    for schema in (*Layer, STAGING):
        catalog().create_namespace_if_not_exists(str(schema))


def location_of(schema: str, name: str) -> str:
    return f"{get_settings().warehouse_url.rstrip('/')}/{schema}/{name}"


def find_table(schema: str, name: str) -> Table | None:
    try:
        return catalog().load_table((str(schema), name))
    except NoSuchTableError:
        return None


def table_locations() -> list[str]:
    """List the current metadata file of every table outside the staging schema."""
    query = text("SELECT metadata_location FROM iceberg_tables WHERE table_namespace <> :staging")
    with catalog().engine.connect() as connection:
        return list(connection.scalars(query, {"staging": STAGING}))
