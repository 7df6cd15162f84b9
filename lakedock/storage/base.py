"""The interface of an object store, and its errors."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from lakedock.errors import ConflictError, NotFoundError, UnavailableError

CHUNK = 1024 * 1024


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class ObjectExistsError(ConflictError):
    def __init__(self, key: str) -> None:
        super().__init__(f"{key} is already stored, and is never rewritten.")


class NoSuchObjectError(NotFoundError):
    def __init__(self, key: str) -> None:
        super().__init__(f"{key} is missing from the store. Restore it from a backup.")


class ObjectRefusedError(NotFoundError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(
            f"The store does not give out {key} ({cause}). Ask an admin to check its storage "
            "class, its KMS key and who may read it."
        )


class StoreUnavailableError(UnavailableError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The file store cannot be used now ({cause}). Try again later, and tell an admin if "
            "this goes on."
        )
        self.cause = cause


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailableError(error.strerror or type(error).__name__) from error


class Store(Protocol):
    def put(self, key: str, stream: Readable) -> None:
        """Store the whole stream under a new key, durably, or store nothing."""

    def open(self, key: str) -> BinaryIO: ...

    def local_copy(self, key: str, scratch: Path) -> AbstractContextManager[Path]:
        """A path from which the object can be read while the context lasts."""

    def delete(self, key: str) -> None:
        """Remove the object, if it is there. To erase it, `purge` afterwards."""

    def purge(self, prefix: str) -> None:
        """Remove what `list` does not show, at or below `prefix`.

        This removes old versions and unfinished uploads. An upload in progress then fails.
        """

    def list(self, prefix: str) -> Iterator[str]:
        """The key of every object below `prefix`, which names a directory."""

    def check(self) -> None:
        """Raise UnavailableError unless the store can be reached and written."""


def erase_directory(store: Store, prefix: str) -> None:
    """Remove every object below `prefix`, with its old versions and unfinished uploads."""
    for key in list(store.list(prefix)):
        store.delete(key)
    store.purge(prefix)
