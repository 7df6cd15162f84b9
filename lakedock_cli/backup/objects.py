"""Copying originals and table files."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lakedock.storage.base import CHUNK
from lakedock_cli.backup.manifest import FileChecksum


class Mirror:
    """A copy of a directory that is in use. Each pass copies only what changed since the last."""

    def __init__(self, source: Path, target: Path) -> None:
        self.source = source
        self.target = target
        self.entries: dict[str, FileChecksum] = {}
        self._stamps: dict[str, tuple[int, int]] = {}

    def follow(self, keys: Iterable[str]) -> set[str]:
        """Make the copy hold exactly these objects. Return those that the source lacks."""
        wanted = set(keys)
        missing = {key for key in wanted if not self._refresh(key)}
        for key in self.entries.keys() - (wanted - missing):
            del self.entries[key], self._stamps[key]
            (self.target / key).unlink()
            with suppress(OSError):  # The directory stays if it is not empty.
                (self.target / key).parent.rmdir()
        return missing

    def _refresh(self, key: str) -> bool:
        source = self.source / key
        try:
            # This precedes the copy, so that a file that is still being written is copied again.
            status = source.stat()
            stamp = (status.st_size, status.st_mtime_ns)
            if self._stamps.get(key) != stamp:
                self.entries[key] = copy_file(source, self.target / key)
                self._stamps[key] = stamp
        except FileNotFoundError as error:
            if error.filename != str(source):
                raise
            return False
        return True


def keys_under(root: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:  # By default, the walk would skip what it may not read.
        if not isinstance(error, FileNotFoundError):
            raise error

    for directory, _, names in os.walk(root, onerror=fail, followlinks=True):
        prefix = Path(directory).relative_to(root)
        yield from ((prefix / name).as_posix() for name in names)


def copy_file(source: Path, target: Path) -> FileChecksum:
    digest = hashlib.sha256()
    with source.open("rb") as reader:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as writer:
            while chunk := reader.read(CHUNK):
                digest.update(chunk)
                writer.write(chunk)
            return FileChecksum(size=writer.tell(), sha256=digest.hexdigest())


def remove(directory: Path, names: Iterable[str]) -> None:
    for path in (directory / name for name in names):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)  # A mount point can only be emptied.
        else:
            path.unlink(missing_ok=True)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_files(root: Path, names: Iterable[str]) -> None:
    """Return once these files, and the directories that lead to them, would outlast a crash."""
    for path in {path for name in map(Path, names) for path in (name, *name.parents)}:
        flush(root / path)


@contextmanager
def private_files() -> Iterator[None]:
    """Make the files that are created in this block accessible to their owner only."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
