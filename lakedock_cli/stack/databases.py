"""Creates the PostgreSQL cluster, and in it the three databases, each with its own role."""

import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import psycopg
from psycopg import sql

from lakedock_cli.stack.accounts import as_database_owner, give_to_database_owner
from lakedock_cli.stack.errors import StartError
from lakedock_cli.stack.health import problem_of
from lakedock_cli.stack.home import Home, write_private
from lakedock_cli.stack.ports import require_free
from lakedock_cli.stack.processes import marked_environment


def plain_url(url: str) -> str:
    """A SQLAlchemy URL as libpq takes it, without the driver's name."""
    return "postgresql://" + url.partition("://")[2]


def create_cluster(home: Home, environment: Mapping[str, str]) -> None:
    if home.database.exists():
        return
    programs = Path(environment["LAKEDOCK_POSTGRES_BIN"])
    # The cluster is renamed into place, so that an interrupted first start leaves no partial one.
    draft = home.database_draft
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    write_private(draft / "password", home.secret("postgres"))
    give_to_database_owner(draft)
    give_to_database_owner(draft / "password")
    initdb = [str(programs / "initdb"), f"--pgdata={draft / 'data'}", "--username=postgres"]
    initdb += [f"--pwfile={draft / 'password'}", "--auth=scram-sha-256"]
    initdb += ["--encoding=UTF8", "--locale=C"]
    _run(as_database_owner(draft, initdb), home, "postgres", "PostgreSQL's initdb failed.")
    (draft / "data").rename(home.database)
    shutil.rmtree(draft)


@contextmanager
def running_alone(home: Home, environment: Mapping[str, str]) -> Iterator[None]:
    """Run the PostgreSQL of a stack that is down, with no supervisor and no other service."""
    port = environment["LAKEDOCK_POSTGRES_PORT"]
    require_free("postgres", "LAKEDOCK_POSTGRES_PORT", int(port))
    create_cluster(home, environment)
    with home.log("postgres").open("ab") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "lakedock_cli.stack.launch", "postgres"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env={**marked_environment(home, "postgres"), **environment},
        )
    try:
        while problem_of("postgres", server.pid, environment):
            if server.poll() is not None:
                raise StartError("PostgreSQL would not start.", home.log("postgres"))
            time.sleep(0.1)
        yield
    finally:
        server.send_signal(signal.SIGINT)  # On SIGTERM it would wait for its clients to leave.
        server.wait()


def _connect_as_superuser(home: Home, environment: Mapping[str, str]) -> psycopg.Connection:
    return psycopg.connect(
        host="127.0.0.1",
        port=environment["LAKEDOCK_POSTGRES_PORT"],
        user="postgres",
        password=home.secret("postgres"),
        connect_timeout=5,
        autocommit=True,
    )


def create_databases(home: Home, environment: Mapping[str, str]) -> None:
    with _connect_as_superuser(home, environment) as server:
        roles = {name for (name,) in server.execute("SELECT rolname FROM pg_roles")}
        databases = {name for (name,) in server.execute("SELECT datname FROM pg_database")}
        for name in ("registry", "catalog", "airflow"):
            own, password = sql.Identifier(name), home.secret(f"{name}_database")
            if name not in roles:
                server.execute(
                    sql.SQL("CREATE ROLE {} LOGIN CREATEDB PASSWORD {}").format(own, password)
                )
            if name not in databases:
                server.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(own))
            server.execute(sql.SQL("REVOKE CONNECT ON DATABASE {} FROM PUBLIC").format(own))


def migrate_airflow(home: Home, environment: Mapping[str, str]) -> None:
    """Airflow's migration is slow even with nothing to do, so a table comment records it."""
    note = f"Migrated by Airflow {version('apache-airflow-core')}"
    url = plain_url(environment["LAKEDOCK_AIRFLOW_DATABASE_URL"])
    with psycopg.connect(url, connect_timeout=5, autocommit=True) as database:
        read_note = "SELECT obj_description(to_regclass('alembic_version'), 'pg_class')"
        if database.execute(read_note).fetchone() != (note,):
            command = [sys.executable, "-m", "lakedock_cli.stack.launch", "airflow-migrate"]
            _run(command, home, "airflow-api", "Airflow could not prepare its database.")
            database.execute(sql.SQL("COMMENT ON TABLE alembic_version IS {}").format(note))


def _run(command: list[str], home: Home, service: str, failure: str) -> None:
    environment = marked_environment(home, "set-up")
    with home.log(service).open("ab") as log:
        done = subprocess.run(command, stdout=log, stderr=log, cwd="/", env=environment)
    if done.returncode:
        raise StartError(failure, home.log(service))
