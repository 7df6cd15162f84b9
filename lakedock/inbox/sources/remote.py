"""What the poller needs of either kind of source."""

import hashlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Protocol

from lakedock.errors import ConflictError


@dataclass(frozen=True)
class RemoteFile:
    """One version of a file."""

    path: str
    name: str  # The path, from the source's directory on.
    size: int
    modified: datetime
    etag: str = ""

    @cached_property
    def digest(self) -> str:
        version = self.path, self.size, self.modified.timestamp(), self.etag
        return hashlib.sha256(ascii(version).encode()).hexdigest()


class ChangedError(ConflictError):
    """The file is gone, or is no longer the version that was listed."""

    def __init__(self) -> None:
        super().__init__("The file changed while it was read.")


class Remote(Protocol):
    """Its methods raise LakedockError, in words that quote nothing that the server sent."""

    has_true_times: bool  # Whether a sender is unable to choose a file's time.

    def files(self) -> Iterator[RemoteFile]: ...

    def chunks(self, file: RemoteFile) -> Generator[bytes, None, None]:
        """The whole of that version, or else an error."""
