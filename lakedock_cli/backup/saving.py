"""Taking a backup while the stack works.

The backup is a snapshot of the lake at one instant, as a power failure would have left it. Every
step of a job is safe to repeat, so a job that was running then continues after a restore.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, text

from lakedock.errors import ConflictError, InvalidError, NotFoundError
from lakedock.registry import migrate
from lakedock_cli.backup import objects
from lakedock_cli.backup.local_data import open_databases, require_local, snapshot
from lakedock_cli.backup.manifest import (
    CHECKSUM,
    DATABASES,
    FORMAT,
    MANIFEST,
    STORES,
    UNFINISHED,
    Manifest,
    entry_of,
    write_manifest,
)
from lakedock_cli.backup.tables import save_tables
from lakedock_cli.stack.environment import given_settings
from lakedock_cli.stack.home import Home, locked

_SHORT_PASS_SECONDS = 2
_MOST_PASSES = 4

# This avoids the models, since the registry may still be that of an earlier release.
_ORIGINALS = text(
    "SELECT key, sha256, status = 'deleting' FROM files JOIN folders ON folders.id = folder_id "
    "WHERE status != 'deleted' AND frozen_at IS NULL"
)
_IN_INBOXES = text(
    "SELECT key, sha256, false FROM waiting_parts "
    "UNION ALL SELECT key, sha256, false FROM deliveries WHERE key IS NOT NULL"
)


class Original(NamedTuple):
    sha256: str
    may_be_gone: bool


def back_up(home: Home, directory: Path) -> Manifest:
    require_local({*home.read("elsewhere"), *home.elsewhere(given_settings(os.environ))})
    home.require_no_unfinished_restore()
    if not home.database.exists():
        raise NotFoundError(f"{home.path} holds no stack to back up. Check LAKEDOCK_HOME.")
    with locked(home.path):
        _require_free(directory, home)
        with open_databases(home), objects.private_files(), _unfinished(directory):
            manifest = _BackupWriter(home, directory).take()
            objects.flush_files(directory, manifest.files)
            write_manifest(directory, manifest)
    return manifest


def _require_free(directory: Path, home: Home) -> None:
    if directory.is_relative_to(home.path):
        raise InvalidError(f"{directory} is inside the home. Name a directory outside it.")
    if (directory / UNFINISHED).exists():
        raise ConflictError(
            f"{directory} holds a backup that is running or was interrupted. Name another "
            "directory, or delete this one if no backup is running."
        )
    if directory.exists() and set(os.listdir(directory)) - {"lost+found"}:
        raise ConflictError(f"{directory} is not empty. Name a new or empty directory.")


@contextmanager
def _unfinished(directory: Path) -> Iterator[None]:
    """Mark the directory as unfinished during the block. After a failure, leave it empty."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / UNFINISHED).touch(exist_ok=False)
    try:
        yield
    except BaseException:
        objects.remove(directory, (MANIFEST, CHECKSUM, *DATABASES, *STORES, UNFINISHED))
        raise
    (directory / UNFINISHED).unlink()
    objects.flush(directory)


class _BackupWriter:
    def __init__(self, home: Home, directory: Path) -> None:
        self.home = home
        self.directory = directory
        self.raw = objects.Mirror(home.path / "raw", directory / "raw")
        self.warehouse = objects.Mirror(home.path / "warehouse", directory / "warehouse")
        self.missing: set[str] = set()

    def take(self) -> Manifest:
        self._copy_ahead()
        while (manifest := self._take_snapshot()) is None:
            pass
        return manifest

    def _copy_ahead(self) -> None:
        """Copy nearly everything without a lock, so that the snapshot holds its lock briefly."""
        for _ in range(_MOST_PASSES):
            began = time.monotonic()
            with snapshot("registry") as registry:
                self._revision(registry)
                originals = _originals(registry)
            self.missing = self.raw.follow(originals)
            self.warehouse.follow(objects.keys_under(self.warehouse.source))
            if time.monotonic() - began < _SHORT_PASS_SECONDS:
                return

    def _take_snapshot(self) -> Manifest | None:
        """Return None if an original was erased just after the snapshot, which must be retaken."""
        with snapshot("registry") as registry:
            with snapshot("catalog") as catalog:
                # While no table can commit, none of the files that one needs can be removed.
                # Readers and uploads go on, and the lock ends with this process.
                catalog.exec_driver_sql("SET LOCAL lock_timeout = '60s'")
                catalog.exec_driver_sql("LOCK TABLE iceberg_tables IN SHARE MODE")
                originals = _originals(registry)  # The first query fixes the snapshot's instant.
                taken_at = datetime.now(UTC)
                self.warehouse.follow(objects.keys_under(self.warehouse.source))
                tables = save_tables(catalog, "catalog", self.directory)
                lost = self._lost_tables(catalog)

            missing_before, self.missing = self.missing, self.raw.follow(originals)
            if self.missing - missing_before:
                return None
            tables += save_tables(registry, "registry", self.directory)
            revision = self._revision(registry)

        files = {table.path: entry_of(self.directory / table.path) for table in tables}
        for mirror in (self.raw, self.warehouse):
            files |= {f"{mirror.target.name}/{k}": e for k, e in sorted(mirror.entries.items())}
        return Manifest(
            format=FORMAT,
            lakedock=version("lakedock"),
            taken_at=taken_at,
            home=str(self.home.path),
            revision=revision,
            tables=tables,
            files=files,
            lost=sorted([*lost, *self._lost_originals(originals)]),
        )

    def _revision(self, registry: Connection) -> str:
        if revision := migrate.revision_of(registry):
            return revision
        raise NotFoundError(f"The stack in {self.home.path} has never started, so it has no data.")

    def _lost_tables(self, catalog: Connection) -> list[str]:
        locations = catalog.scalars(text("SELECT metadata_location FROM iceberg_tables"))
        root = f"{self.warehouse.source}/"
        return [path for path in locations if path.partition(root)[2] not in self.warehouse.entries]

    def _lost_originals(self, originals: dict[str, Original]) -> Iterator[str]:
        for key, original in originals.items():
            copy = self.raw.entries.get(key)
            if not original.may_be_gone and (copy is None or copy.sha256 != original.sha256):
                yield str(self.raw.source / key)


def _originals(registry: Connection) -> dict[str, Original]:
    rows = [*registry.execute(_ORIGINALS)]
    if registry.scalar(text("SELECT to_regclass('waiting_parts')")):
        rows += registry.execute(_IN_INBOXES)
    return {key: Original(*about) for key, *about in rows}
