"""Creates the three databases in an empty volume, then starts PostgreSQL as `up` does."""

import os
import shutil
import subprocess
from pathlib import Path

from psycopg import sql

from lakedock_cli.stack.accounts import as_database_owner, give_to_database_owner
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.launch import launch

DATABASES = ("registry", "catalog", "airflow")
# Each role reaches only the database of its own name. The superuser has no password.
ACCESS = "host sameuser all samenet scram-sha-256\n"


def create_cluster(data: Path) -> None:
    # The cluster is renamed into place, so that an interrupted first start leaves no partial one.
    draft = data.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    give_to_database_owner(draft)

    def run(program: str, *arguments: str, text: str = "") -> None:
        path = Path(os.environ["LAKEDOCK_POSTGRES_BIN"]) / program
        command = as_database_owner(draft, [str(path), *arguments])
        subprocess.run(command, input=text, text=True, check=True, cwd="/")

    run("initdb", f"-D{draft}", "-Upostgres", "--auth=reject", "--encoding=UTF8", "--locale=C")
    (draft / "pg_hba.conf").write_text(ACCESS)
    statements = "".join(map(_creation, DATABASES))
    run("postgres", "--single", f"-D{draft}", "--exit_on_error=on", "postgres", text=statements)
    draft.rename(data)


def _creation(name: str) -> str:
    password = os.environ[f"{name.upper()}_DATABASE_PASSWORD"]
    statements = sql.SQL("CREATE ROLE {0} LOGIN PASSWORD {1}\nCREATE DATABASE {0} OWNER {0}\n")
    return statements.format(sql.Identifier(name), password).as_string()


if __name__ == "__main__":
    if not (data := Home.current().database).exists():
        create_cluster(data)
    launch("postgres")
