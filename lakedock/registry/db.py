"""Connections to the registry."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from sqlalchemy import Connection, Engine, create_engine, func, select
from sqlalchemy.orm import Session

from lakedock.settings import get_settings


@cache
def _engine(url: str, pid: int) -> Engine:
    # Keyed by process, because a forked child must not share its parent's sockets.
    return create_engine(
        url,
        pool_pre_ping=True,
        pool_size=4,
        max_overflow=28,
        hide_parameters=True,
        connect_args={"connect_timeout": 5, "options": "-c timezone=UTC"},
    )


def engine() -> Engine:
    return _engine(get_settings().database_url.get_secret_value(), os.getpid())


@contextmanager
def transaction() -> Iterator[Session]:
    """Commit on success, and roll back on an error. Loaded rows stay readable afterwards."""
    with Session(engine(), expire_on_commit=False) as session, session.begin():
        yield session


def lock_key(name: str) -> int:
    """The number of PostgreSQL's advisory lock for `name`."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def lock_until_commit(session: Session | Connection, name: str) -> None:
    """Wait for the lock `name`, and hold it until the transaction ends."""
    session.execute(select(func.pg_advisory_xact_lock(lock_key(name))))


@contextmanager
def exclusive(name: str) -> Iterator[Connection]:
    """Wait for the lock `name`, and hold it for as long as the connection lives."""
    connection = engine().connect().execution_options(isolation_level="AUTOCOMMIT")
    try:
        connection.execute(select(func.pg_advisory_lock(lock_key(name))))
        yield connection
    finally:
        connection.invalidate()  # If it went back to the pool, the connection would keep the lock.
        connection.close()
