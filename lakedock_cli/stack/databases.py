"""Creates the PostgreSQL cluster, and in it the three databases, each with its own role."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import psycopg
from psycopg import sql

from lakedock_cli.stack.accounts import as_database_owner, give_to_database_owner
from lakedock_cli.stack.environment import DATABASES
from lakedock_cli.stack.errors import StartError
from lakedock_cli.stack.home import Home, write_private


def create_cluster(home: Home, environment: Mapping[str, str]) -> None:
    if home.database.exists():
        return
    programs = Path(environment["LAKEDOCK_POSTGRES_BIN"])
    # Built aside and then renamed, so that an interrupted first start leaves no half cluster.
    draft = home.path / "postgres.new"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    write_private(draft / "password", home.secret("postgres"))
    give_to_database_owner(draft)
    give_to_database_owner(draft / "password")
    initdb = [str(programs / "initdb"), f"--pgdata={draft / 'data'}", "--username=postgres"]
    initdb += [f"--pwfile={draft / 'password'}", "--auth=scram-sha-256"]
    initdb += ["--encoding=UTF8", "--locale=C"]
    _run(as_database_owner(draft, initdb), home.log("postgres"), "PostgreSQL's initdb failed.")
    (draft / "data").rename(home.database)
    shutil.rmtree(draft)


def connect_as_superuser(home: Home, environment: Mapping[str, str]) -> psycopg.Connection:
    return psycopg.connect(
        host="127.0.0.1",
        port=environment["LAKEDOCK_POSTGRES_PORT"],
        user="postgres",
        password=home.secret("postgres"),
        connect_timeout=5,
        autocommit=True,
    )


def create_databases(home: Home, environment: Mapping[str, str]) -> None:
    with connect_as_superuser(home, environment) as server:
        roles = {name for (name,) in server.execute("SELECT rolname FROM pg_roles")}
        databases = {name for (name,) in server.execute("SELECT datname FROM pg_database")}
        for name in DATABASES:
            own, password = sql.Identifier(name), home.secret(f"{name}_database")
            if name not in roles:
                server.execute(
                    sql.SQL("CREATE ROLE {} LOGIN CREATEDB PASSWORD {}").format(own, password)
                )
            if name not in databases:
                server.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(own))
            server.execute(sql.SQL("REVOKE CONNECT ON DATABASE {} FROM PUBLIC").format(own))


def migrate_airflow(home: Home, environment: Mapping[str, str]) -> None:
    """Bring Airflow's tables to its version. It takes many seconds even with nothing to do."""
    place = environment["LAKEDOCK_AIRFLOW_DATABASE_URL"].rpartition("@")[2]
    wanted = f"{version('apache-airflow-core')} at {place}"
    if home.read("versions").get("airflow") != wanted:
        command = [sys.executable, "-m", "lakedock_cli.stack.launch", "airflow-migrate"]
        summary = "Airflow could not prepare its database."
        _run(command, home.log("airflow-api"), summary, LAKEDOCK_HOME=str(home.path))
        home.update("versions", {"airflow": wanted})


def _run(command: list[str], log: Path, failure: str, **variables: str) -> None:
    with log.open("ab") as output:
        done = subprocess.run(
            command, stdout=output, stderr=output, cwd="/", env={**os.environ, **variables}
        )
    if done.returncode:
        raise StartError(failure, log)
