"""Bringing the registry's tables up to this release."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, func, select

from lakedock.errors import ConflictError
from lakedock.registry import db


def upgrade(engine: Engine | None = None) -> None:
    """Apply the missing migrations in one transaction. Refuse a registry of a later release."""
    config = Config()
    location = str(files("registry_schema") / "migrations")
    config.set_main_option("script_location", location.replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with (engine or db.engine()).begin() as connection:
        connection.execute(select(func.pg_advisory_xact_lock(db.lock_key("migrations"))))
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise ConflictError(
                f"The registry is at revision {current}, which a later Lakedock wrote. "
                "Install that release, or restore a backup made with this one.",
                code="registry_too_new",
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
