"""A store in a local directory. It never creates the directory, whose disk may be unmounted."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lakedock.storage.base import (
    CHUNK,
    NoSuchObjectError,
    ObjectExistsError,
    Readable,
    disk_errors,
)

_PROBE_BYTES = 64 * 1024


class LocalStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, key: str, stream: Readable) -> None:
        path = self._path(key)
        with disk_errors():
            descriptor, source = self._open_unnamed()
        try:
            # An error in reading the stream is not a disk error, so it is raised unchanged.
            while chunk := stream.read(CHUNK):
                with disk_errors():
                    _write_all(descriptor, chunk)
            with disk_errors():
                os.fsync(descriptor)
                self._link(source, path)
        finally:
            os.close(descriptor)
            if source.parent == self.root:
                source.unlink()

    def open(self, key: str) -> BinaryIO:
        with disk_errors():
            return self._existing(key).open("rb")

    @contextmanager
    def local_copy(self, key: str, scratch: Path) -> Iterator[Path]:
        with disk_errors():
            path = self._existing(key)
        yield path

    def delete(self, key: str) -> None:
        path = self._path(key)
        with disk_errors():
            self.root.stat()
            path.unlink(missing_ok=True)
        if path.parent != self.root:
            with suppress(OSError):
                path.parent.rmdir()  # Only if it is now empty.

    def purge(self, prefix: str) -> None:
        """Do nothing, since a directory has no old versions or unfinished uploads."""

    def list(self, prefix: str) -> Iterator[str]:
        with disk_errors():
            self.root.stat()
        for directory, _, names in os.walk(self._path(prefix), onerror=_raise_if_unreadable):
            for name in names:
                yield Path(directory, name).relative_to(self.root).as_posix()

    def check(self) -> None:
        with disk_errors(), tempfile.TemporaryFile(dir=self.root) as probe:
            probe.write(bytes(_PROBE_BYTES))  # A full disk still takes an empty file.

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise ValueError(f"The key {key!r} leads out of the store")
        return self.root / key

    def _existing(self, key: str) -> Path:
        path = self._path(key)
        if not path.is_file():
            self.root.stat()  # A missing root is an outage, and not a lost object.
            raise NoSuchObjectError(key)
        return path

    def _open_unnamed(self) -> tuple[int, Path]:
        # A file with no name vanishes even if this process is killed. Only Linux has them.
        with suppress(AttributeError, OSError):
            descriptor = os.open(self.root, os.O_TMPFILE | os.O_WRONLY, 0o600)
            return descriptor, Path(f"/proc/self/fd/{descriptor}")
        descriptor, name = tempfile.mkstemp(dir=self.root, prefix=".incoming-")
        return descriptor, Path(name)

    def _link(self, source: Path, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _directory(path.parent) as parent:
            try:
                # With a directory descriptor Python calls linkat, which can follow /proc's link.
                os.link(source, path.name, dst_dir_fd=parent, follow_symlinks=True)
            except FileExistsError:
                raise ObjectExistsError(path.relative_to(self.root).as_posix()) from None
        for directory in path.relative_to(self.root).parents:
            with _directory(self.root / directory) as descriptor:
                os.fsync(descriptor)


def _raise_if_unreadable(error: OSError) -> None:
    """An erasure must not mistake a directory that it cannot read for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        with disk_errors():
            raise error


def _write_all(descriptor: int, chunk: bytes) -> None:
    rest = memoryview(chunk)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


@contextmanager
def _directory(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
