"""The directory that holds one stack's data, logs, ports and secrets."""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import platformdirs

from lakedock_cli.console import say
from lakedock_cli.stack.errors import StackError

# `given` (the operator's settings) and `environment` (all that the services get) exist only
# between up and down. `elsewhere` stays, to tell a backup which data is kept outside the home.
Record = Literal["ports", "secrets", "given", "environment", "sign-ins", "elsewhere"]

DIRECTORIES = ("logs", "raw", "run", "scratch", "warehouse")
LOCK = ".lock"
_DATA = {
    "LAKEDOCK_DATABASE_URL": "registry",
    "LAKEDOCK_CATALOG_URL": "catalog",
    "LAKEDOCK_RAW_URL": "raw",
    "LAKEDOCK_WAREHOUSE_URL": "warehouse",
}


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> Self:
        return cls(_directory("LAKEDOCK_HOME", platformdirs.user_data_path("lakedock")))

    @property
    def database(self) -> Path:
        return self.path / "postgres"

    @property
    def database_draft(self) -> Path:
        return self.path / "postgres.new"

    @property
    def restoring(self) -> Path:
        """A file that exists from the start of a restore to its end."""
        return self.path / "RESTORING"

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def record_path(self, record: Record) -> Path:
        return self.path / f"{record}.json"

    def create(self) -> None:
        # These characters have a special meaning in file URLs or in Java's class path.
        if odd := sorted(set(str(self.path)) & set("#%:?")):
            raise StackError(f"LAKEDOCK_HOME, {self.path}, may not contain {' or '.join(odd)}.")
        # Under root, PostgreSQL's account must be able to enter. Everything inside is private.
        self.path.mkdir(mode=0o711, parents=True, exist_ok=True)
        for name in DIRECTORIES:
            (self.path / name).mkdir(mode=0o700, exist_ok=True)

    def require_no_unfinished_restore(self) -> None:
        if self.restoring.exists():
            raise StackError(
                f"A restore into {self.path} has not finished. Run `lakedock restore` again."
            )

    def elsewhere(self, given: Mapping[str, str]) -> dict[str, str]:
        """Map each given setting that moves data out of the home to the name of that data."""
        return {setting: data for setting, data in _DATA.items() if setting in given}

    def read(self, record: Record) -> dict[str, str]:
        try:
            return dict(json.loads(self.record_path(record).read_text()))
        except FileNotFoundError:
            return {}

    def update(self, record: Record, values: Mapping[str, str]) -> None:
        self.write(record, {**self.read(record), **values})

    def write(self, record: Record, values: Mapping[str, str]) -> None:
        write_private(self.record_path(record), json.dumps(dict(values), indent=2) + "\n")

    def delete(self, record: Record) -> None:
        self.record_path(record).unlink(missing_ok=True)

    def secret(self, name: str) -> str:
        """The secret of this name, which is generated on first use."""
        if name not in self.read("secrets"):
            self.update("secrets", {name: secrets.token_hex(32)})
        return self.read("secrets")[name]


def cache_directory() -> Path:
    return _directory("LAKEDOCK_CACHE", platformdirs.user_cache_path("lakedock"))


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Wait until no other command is changing this directory."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another command that is using {directory}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _directory(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
