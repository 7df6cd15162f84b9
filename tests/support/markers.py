"""Looking for a value everywhere that the stack could have kept it."""

import gzip
import io
import os
from functools import cache
from pathlib import Path

import fastavro
import pyarrow.parquet as pq
from sqlalchemy import NullPool, create_engine, text

from lakedock.settings import get_settings
from lakedock.storage import raw_store, warehouse_store
from lakedock.storage.base import NoSuchObjectError


def find_marker(stack, *markers, originals=True):
    """The places that hold any of the markers, in any letter case. Empty when none does."""
    wanted = [marker.lower().encode() for marker in markers]
    stores = [warehouse_store(), raw_store()] if originals else [warehouse_store()]
    places = [*_in_objects(stores, wanted), *_in_files(Path(stack.home), wanted)]
    return places + list(_in_databases(stack, markers))


def in_objects(store, prefix, *markers):
    return list(_in_objects([store], [marker.lower().encode() for marker in markers], prefix))


def in_contents(objects, *markers):
    """The keys of those (key, content) pairs that hold any of the markers."""
    wanted = [marker.lower().encode() for marker in markers]
    return [key for key, content in objects if _holds_decoded(content, wanted)]


def _holds_decoded(content, wanted):
    return _holds(content, wanted) or _holds(_decoded(content), wanted)


def _holds(content, wanted):
    content = content.lower()
    return any(marker in content for marker in wanted)


def _in_objects(stores, wanted, prefix=""):
    for store in stores:
        for key in store.list(prefix):
            try:
                with store.open(key) as source:
                    content = source.read()
            except NoSuchObjectError:  # Another folder's job has just removed it.
                continue
            if _holds_decoded(content, wanted):
                yield key


@cache  # Each search goes through the whole lake, most of which an earlier one has seen.
def _decoded(content):
    if content.startswith(b"PAR1") and content.endswith(b"PAR1") and len(content) > 8:
        columns = pq.ParquetFile(io.BytesIO(content)).read().columns
        return repr([column.to_pylist() for column in columns]).encode()
    if content.startswith(b"Obj\x01"):
        try:
            return repr(list(fastavro.reader(io.BytesIO(content)))).encode()
        except (EOFError, ValueError):  # Another worker's job is still writing it.
            return b""
    if content.startswith(b"\x1f\x8b"):
        try:
            return gzip.decompress(content)
        except (OSError, EOFError):  # Tests upload broken archives.
            return b""
    return b""


def _in_files(home, wanted):
    """Logs and scratch space: all of the home but the stores and PostgreSQL's own files."""
    roots = {getattr(store, "root", None) for store in (raw_store(), warehouse_store())}
    for directory, children, names in os.walk(home):
        if Path(directory) in roots or "PG_VERSION" in names:
            children.clear()
            continue
        for path in (Path(directory, name) for name in names):
            try:
                if path.is_file() and not path.is_symlink() and _holds(path.read_bytes(), wanted):
                    yield str(path)
            except FileNotFoundError:
                continue


def _in_databases(stack, markers):
    urls = [get_settings().database_url.get_secret_value()]  # The test may have its own.
    urls += [stack.env[f"LAKEDOCK_{name}_URL"] for name in ("CATALOG", "AIRFLOW_DATABASE")]
    patterns = [f"%{marker}%" for marker in markers]
    patterns += [f"%{marker.encode().hex()}%" for marker in markers]  # As bytea is shown.
    for url in urls:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            names = text("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            for table in connection.scalars(names).all():
                search = text(f'SELECT 1 FROM "{table}" t WHERE t::text ILIKE ANY(:patterns)')
                if connection.execute(search, {"patterns": patterns}).first():
                    yield f"{connection.engine.url.database}.{table}"
