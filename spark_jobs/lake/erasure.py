"""Removing old snapshots, and every object that no snapshot needs.

Call these only with the lock of the table's folder or view: a file that another writer has not yet
committed looks like an orphan. Iceberg's own procedure spares young files, so it cannot erase.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import Table
from pyiceberg.table.update import RemoveSchemasUpdate, RemoveSnapshotsUpdate, TableUpdate

from lakedock.names import STAGING, Layer
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import catalog, find_table


def drop_table(schema: str, name: str) -> None:
    with suppress(NoSuchTableError):
        catalog().drop_table((str(schema), name))
    _remove_objects(_objects(schema, name), keep=set())
    _purge(schema, name)


def erase_history(name: str, fence: Callable[[], None]) -> None:
    """Remove all but the present rows from every table of this name."""
    fence()
    drop_table(STAGING, name)
    for layer in Layer:
        expire(layer, name, fence, replaced_before=None)
        _purge(layer, name)


def remove_orphans(schema: str, name: str, fence: Callable[[], None]) -> None:
    """Remove what a killed writer left, and no snapshot."""
    expire(schema, name, fence, replaced_before=datetime.fromtimestamp(0, UTC))
    _purge(schema, name)


def expire(
    schema: str, name: str, fence: Callable[[], None], replaced_before: datetime | None
) -> None:
    """Drop the snapshots that stopped being current before that time; with None, all old ones."""
    objects = _objects(schema, name)
    fence()  # We had the lock while listing, so no other writer's file is among them.
    table = find_table(schema, name)
    if table is None:
        _remove_objects(objects, keep=set())  # They are from a write that never committed.
        return
    if updates := _expiry(table, replaced_before):
        catalog().commit_table(table, (), updates)
        table.refresh()
    keep = _live_paths(table)
    if replaced_before is not None:
        # Keep old metadata files, since a running query may use one. They hold no rows.
        keep.update(entry.metadata_file for entry in table.metadata.metadata_log)
    _remove_objects(objects, keep)


def _expiry(table: Table, replaced_before: datetime | None) -> tuple[TableUpdate, ...]:
    history = sorted(table.snapshots(), key=lambda snapshot: snapshot.sequence_number or 0)
    old = {
        snapshot.snapshot_id
        for snapshot, successor in pairwise(history)
        if replaced_before is None or successor.timestamp_ms < replaced_before.timestamp() * 1000
    } - {table.metadata.current_snapshot_id}
    in_use = {snapshot.schema_id for snapshot in history if snapshot.snapshot_id not in old}
    unused = set(table.schemas()) - in_use - {table.metadata.current_schema_id}

    updates: list[TableUpdate] = []
    if old:
        updates.append(RemoveSnapshotsUpdate.model_validate({"snapshot-ids": list(old)}))
    if unused:
        updates.append(RemoveSchemasUpdate.model_validate({"schema-ids": list(unused)}))
    return tuple(updates)


def _live_paths(table: Table) -> set[str]:
    paths = {table.metadata_location}
    for snapshot in table.snapshots():
        paths.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            if manifest.manifest_path not in paths:
                paths.add(manifest.manifest_path)
                entries = manifest.fetch_manifest_entry(table.io, discard_deleted=True)
                paths.update(entry.data_file.file_path for entry in entries)
    return paths


def _objects(schema: str, name: str) -> list[str]:
    return list(warehouse_store().list(f"{schema}/{name}"))


def _purge(schema: str, name: str) -> None:
    """A killed writer leaves half an upload, and a bucket with versions keeps what is deleted."""
    warehouse_store().purge(f"{schema}/{name}")


def _remove_objects(objects: list[str], keep: set[str]) -> None:
    # Engines spell one path in several ways (file:/a, file:///a). Every file's own name is unique.
    kept = {path.rpartition("/")[2] for path in keep}
    store = warehouse_store()
    for key in objects:
        own_name = key.rpartition("/")[2]
        if own_name.startswith("."):  # Hadoop keeps `.NAME.crc` beside NAME.
            own_name = own_name.removeprefix(".").removesuffix(".crc")
        if own_name not in kept:
            store.delete(key)
