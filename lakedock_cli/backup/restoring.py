"""Restoring a backup into an empty home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lakedock.errors import ConflictError
from lakedock.registry import migrate
from lakedock.registry.db import transaction
from lakedock.removal import retention
from lakedock.storage.catalog import catalog
from lakedock_cli.backup import objects
from lakedock_cli.backup.local_data import open_databases, require_local, snapshot
from lakedock_cli.backup.manifest import (
    DATABASES,
    STORES,
    BackupError,
    DamagedBackupError,
    Manifest,
    check_files,
    read_manifest,
)
from lakedock_cli.backup.tables import load_tables
from lakedock_cli.console import say
from lakedock_cli.stack import databases
from lakedock_cli.stack.environment import given_settings
from lakedock_cli.stack.home import DIRECTORIES, LOCK, Home, locked
from lakedock_cli.stack.keys import warn_of_missing_keys
from lakedock_cli.stack.shutdown import stop_everything


def restore(home: Home, directory: Path) -> Manifest:
    """Check the whole backup before changing anything, restore it, and leave the stack down."""
    require_local(home.elsewhere(given_settings(os.environ)))
    manifest = read_manifest(directory)
    _require_compatible(home, manifest)
    _require_empty(home)
    say(f"Checking {len(manifest.files)} files")
    check_files(directory, manifest)

    home.create()
    with locked(home.path):
        _require_empty(home)  # Another command may have filled it while this one waited.
        with _all_or_nothing(home):
            say(f"Restoring into {home.path}")
            _copy_objects(directory, manifest, home)
            with open_databases(home):
                databases.create_databases(home, os.environ)
                _load_databases(directory, manifest)
                warn_of_missing_keys()
                _pause_retention()
    return manifest


def _pause_retention() -> None:
    """A legal hold or a longer period that was set since the backup is not in it."""
    with transaction() as session:
        if retention.pause(session):
            say("Retention periods delete nothing for a day. Set newer legal holds again by then.")


def _require_compatible(home: Home, manifest: Manifest) -> None:
    if manifest.revision not in migrate.revisions():
        raise BackupError(
            f"Lakedock {manifest.lakedock}, a later release than this one, made the backup. "
            "Install that release to restore it."
        )
    if manifest.home != str(home.path):
        raise ConflictError(
            f"This is a backup of {manifest.home}, and cannot be restored into {home.path}, "
            f"because Iceberg records absolute paths. Set LAKEDOCK_HOME={manifest.home}."
        )


def _require_empty(home: Home) -> None:
    if not home.path.exists() or home.restoring.exists():
        return
    # These two are what a backup leaves out, and the operator may have put them back.
    allowed = {home.record_path("secrets").name, home.record_path("sign-ins").name}
    found = sorted(
        path.name
        for path in home.path.iterdir()
        if path.name not in {*allowed, LOCK, "lost+found"}
        and not (path.name in DIRECTORIES and path.is_dir() and not any(path.iterdir()))
    )
    if found:
        raise ConflictError(
            f"{home.path} is not empty (it holds {', '.join(found[:5])}), and `restore` takes only "
            "an empty home. Run `lakedock down`, move the directory aside, and restore again."
        )


@contextmanager
def _all_or_nothing(home: Home) -> Iterator[None]:
    """Clear the home on failure. After a kill, a marker makes `up` refuse and `restore` retry."""
    home.restoring.touch()
    objects.flush(home.path)
    try:
        _clear(home)
        home.create()
        yield
    except BaseException:
        _clear(home)
        home.restoring.unlink()
        raise
    home.restoring.unlink()
    objects.flush(home.path)


def _clear(home: Home) -> None:
    stop_everything(home)
    objects.remove(home.path, (*DIRECTORIES, home.database.name, home.database_draft.name))


def _copy_objects(directory: Path, manifest: Manifest, home: Home) -> None:
    names = [name for name in manifest.files if name.partition("/")[0] in STORES]
    with objects.private_files():
        for name in names:
            if objects.copy_file(directory / name, home.path / name) != manifest.files[name]:
                raise DamagedBackupError(directory / name, "changed while it was being read")
    objects.flush_files(home.path, names)


def _load_databases(directory: Path, manifest: Manifest) -> None:
    migrate.upgrade(to=manifest.revision)
    catalog()  # Opening the catalog creates its tables.
    for database in DATABASES:
        with snapshot(database) as connection:
            load_tables(
                connection, (t for t in manifest.tables if t.database == database), directory
            )
    migrate.upgrade()
