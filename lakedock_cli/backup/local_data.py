"""Connects to a home's databases, whether or not its stack is up."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, NullPool, create_engine

from lakedock.errors import ConflictError
from lakedock_cli.stack import databases, ports
from lakedock_cli.stack.environment import apply_settings, given_settings, local_settings
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import install_for
from lakedock_cli.stack.running import RunningStack
from lakedock_cli.stack.shutdown import stop_everything
from lakedock_cli.stack.supervisor import Supervisor

URLS = {"registry": "LAKEDOCK_DATABASE_URL", "catalog": "LAKEDOCK_CATALOG_URL"}


def require_local(elsewhere: Collection[str]) -> None:
    """Refuse if any setting takes data out of the home."""
    if elsewhere:
        raise ConflictError(
            f"This stack keeps data outside its home ({', '.join(sorted(elsewhere))}), and "
            "`backup` and `restore` cover only what is inside. Use your database's point-in-time "
            "recovery and versioned replicas of your buckets, as docs/backup.md describes.",
            code="not_local",
        )


@contextmanager
def open_databases(home: Home) -> Iterator[None]:
    """Apply the home's settings, and start PostgreSQL if needed. The caller must lock the home."""
    if Supervisor(home).is_running():
        stack = RunningStack.attach(home)
        stack.start("postgres")
        stack.wait_until_healthy("postgres")
        yield
        return
    stop_everything(home)  # A killed supervisor or backup may have left processes.
    given = given_settings(os.environ)
    chosen = ports.choose_ports(home, given)
    settings = {**local_settings(home, chosen), **given}
    settings |= install_for(home, ["postgres"], settings)
    apply_settings(settings)
    with databases.running_alone(home, settings):
        yield


@contextmanager
def snapshot(database: str) -> Iterator[Connection]:
    """A transaction that sees the database as it is at its first query."""
    engine = create_engine(
        os.environ[URLS[database]],
        poolclass=NullPool,
        isolation_level="REPEATABLE READ",
        connect_args={"connect_timeout": 5},
    )
    with engine.begin() as connection:
        yield connection
