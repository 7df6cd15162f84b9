"""Bringing the registry's tables up to this release."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

from lakedock.errors import ConflictError
from lakedock.registry import db


def upgrade(engine: Engine | None = None, *, to: str = "head") -> None:
    """Apply the missing migrations in one transaction."""
    config = _config()
    with (engine or db.engine()).begin() as connection:
        db.lock_until_commit(connection, "migrations")
        revision_of(connection)
        config.attributes["connection"] = connection
        command.upgrade(config, to)


def revision_of(connection: Connection) -> str | None:
    """Return the registry's revision, or None if it has no tables.

    Raise if a later release wrote it.
    """
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in revisions():
        raise ConflictError(
            f"The registry is at revision {current}, which a later Lakedock wrote. "
            "Install that release, or restore a backup made with this one.",
            code="registry_too_new",
        )
    return current


def revisions() -> list[str]:
    """The revisions that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    config = Config()
    location = str(files("registry_schema") / "migrations")
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config
