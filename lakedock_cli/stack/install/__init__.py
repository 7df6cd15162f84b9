"""Finds the programs that the services run, and downloads those that are missing."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from lakedock_cli.console import say
from lakedock_cli.stack.errors import DownloadError, StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import conda, jars
from lakedock_cli.stack.native import runs_natively
from lakedock_cli.stack.placement import uses_s3_warehouse

# Trino 434 needs at least 17.0.3, and predates the changes in later releases of Java.
_JAVA_MAJOR, _OLDEST_JAVA_PATCH = 17, 3
_OLDEST_POSTGRES = 14


def install_for(
    home: Home, services: Collection[str], settings: Mapping[str, str]
) -> dict[str, str]:
    """Find or download the programs that the settings do not locate, and return their paths."""
    found = {}

    def is_missing(variable: str, *users: str) -> bool:
        return variable not in settings and any(user in services for user in users)

    if is_missing("LAKEDOCK_POSTGRES_BIN", "postgres"):
        found["LAKEDOCK_POSTGRES_BIN"] = str(postgres_programs(home))
    if {"spark", "spark-master", "spark-worker", "trino"} & set(services):
        found["JAVA_HOME"] = str(java_home())
    if is_missing("LAKEDOCK_SPARK_JARS", "spark", "spark-worker"):
        wanted = [jars.ICEBERG, jars.POSTGRES_DRIVER]
        if uses_s3_warehouse(settings):
            wanted.append(jars.ICEBERG_AWS)
        if runs_natively(settings):
            wanted.append(jars.COMET)
        paths = (jars.fetch(jar, Path(found["JAVA_HOME"])) for jar in wanted)
        found["LAKEDOCK_SPARK_JARS"] = os.pathsep.join(map(str, paths))
    if is_missing("LAKEDOCK_TRINO_DIR", "trino"):
        found["LAKEDOCK_TRINO_DIR"] = str(conda.install(conda.TRINO) / "opt" / "trino-server")
    if is_missing("LAKEDOCK_WEB_JARS", "web"):
        found["LAKEDOCK_WEB_JARS"] = os.pathsep.join(map(str, _web_jars()))
    return found


def _web_jars() -> list[Path]:
    """The site starts without them, since they only improve the SQL page."""
    try:
        return [jars.cached(jar) or jars.fetch(jar, java_home()) for jar in jars.WEB]
    except DownloadError as error:
        say(f"Warning: the SQL page has no editor or charts. {error.message}")
        return []


def java_home() -> Path:
    for java in _installed_javas():
        about = _output(java, "-XshowSettings:properties", "-version")
        home = re.search(r"java\.home = (.+)", about)
        release = re.search(rf"java\.version = {_JAVA_MAJOR}\.0\.(\d+)", about)
        if home and release and int(release[1]) >= _OLDEST_JAVA_PATCH:
            return Path(home[1])
    return conda.install(conda.JAVA) / "lib" / "jvm"


def postgres_programs(home: Home) -> Path:
    """The directory of a PostgreSQL that can open this home's data."""
    stamp = home.database / "PG_VERSION"
    needed = int(stamp.read_text()) if stamp.exists() else None
    for server in _installed_postgres_servers():
        release = re.search(r"\(PostgreSQL\) (\d+)", _output(server, "--version"))
        major = int(release[1]) if release else 0
        suitable = major == needed if needed else major >= _OLDEST_POSTGRES
        if suitable and server.with_name("initdb").exists():
            return server.parent
    if needed and not conda.POSTGRES.version.startswith(f"{needed}."):
        raise StackError(
            f"The data in {home.database} was written by PostgreSQL {needed}, which cannot be "
            f"found now. Install PostgreSQL {needed}, and put its programs on PATH."
        )
    return conda.install(conda.POSTGRES) / "bin"


def _installed_javas() -> Iterator[Path]:
    if _may_use_system_tools() and (home := os.environ.get("JAVA_HOME")):
        yield Path(home) / "bin" / "java"
    yield from _installed("java", "usr/lib/jvm/*/bin")


def _installed_postgres_servers() -> Iterator[Path]:
    return _installed("postgres", "usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


def _installed(program: str, *usual_places: str) -> Iterator[Path]:
    if not _may_use_system_tools():
        return
    if on_path := shutil.which(program):
        yield Path(on_path).resolve()
    for place in usual_places:
        yield from sorted(Path("/").glob(f"{place}/{program}"), reverse=True)


def _may_use_system_tools() -> bool:
    return os.environ.get("LAKEDOCK_SYSTEM_TOOLS", "").lower() not in ("0", "false", "no")


def _output(program: Path, *arguments: str) -> str:
    try:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout + done.stderr
