"""Holds the bytes of files that are on their way in, since SFTP writes them in any order."""

import asyncio
import heapq
import os
import tempfile
import time
from typing import BinaryIO

from lakedock.errors import InvalidError, LakedockError, TooLargeError
from lakedock.inbox.sftp.tree import Path
from lakedock.intake.upload import check_declared_size
from lakedock.settings import get_settings
from lakedock.storage.base import disk_errors

KEEP_SECONDS = 3600
MAX_UNFINISHED = 100
# Clients are asked to write blocks of this size. It is a prime, so few files end where one does.
BLOCK = 261_101
_MAX_UNFINISHED_SIZE = 10  # This is a multiple of the largest upload.
_VENDOR_SHARES = 2  # A vendor's users together may hold this many times what one may.
_MAX_PIECES = 100_000


class Upload:
    """A file with no name on disk, so that nothing of it outlives the process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self.modified = time.time()
        self.appends = False
        self.failure: LakedockError | None = None  # Clients close a file after a failed write too.
        self._wrote_whole_block = False
        self._filled = 0  # Every byte before this offset has come.
        self._ahead: list[tuple[int, int]] = []  # A heap of the pieces beyond the first gap.
        scratch = get_settings().scratch_dir
        with disk_errors():
            scratch.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115

    def write(self, offset: int, data: bytes) -> None:
        start = self.size if self.appends else offset
        end = start + len(data)
        check_declared_size(end)
        if len(self._ahead) > _MAX_PIECES:
            raise self._incomplete()
        with disk_errors():
            self._file.seek(start)
            self._file.write(data)
            self._file.flush()
        self.size, self.modified = max(self.size, end), time.time()
        self._wrote_whole_block = len(data) == BLOCK
        heapq.heappush(self._ahead, (start, end))
        while self._ahead and self._ahead[0][0] <= self._filled:
            self._filled = max(self._filled, heapq.heappop(self._ahead)[1])

    def resize(self, size: int) -> None:
        check_declared_size(size)
        with disk_errors():
            os.ftruncate(self._file.fileno(), size)
        self.size, self._filled = size, min(self._filled, size)
        self._ahead = sorted((start, min(end, size)) for start, end in self._ahead if start < size)

    def check_not_interrupted(self) -> None:
        """On Ctrl-C, OpenSSH stops after a block and closes the file as if it were whole."""
        if self._wrote_whole_block and self.size % BLOCK == 0:
            raise InvalidError(
                f"The transfer of {self.path[-1]} seems to have been interrupted, so none of it is "
                f"loaded. Send it again. If it really has {self.size:,} bytes, compress it or use "
                "`sftp -B 32768`."
            )

    def content(self) -> BinaryIO:
        if self._filled < self.size:
            raise self._incomplete()
        self._file.seek(0)
        return self._file

    def discard(self) -> None:
        self._file.close()

    def _incomplete(self) -> InvalidError:
        return InvalidError(
            f"Part of {self.path[-1]} did not come, so none of it is loaded. A transfer cannot be "
            "resumed: send the whole file again."
        )


class Spool:
    """One user's unfinished files, over all of their connections. It is not for threads."""

    def __init__(self, of_vendor: set[Upload]) -> None:
        """The spools of a vendor's users share `of_vendor`."""
        self._uploads: set[Upload] = set()
        self._of_vendor = of_vendor
        self.storing = asyncio.Semaphore(2)  # So that one user cannot take every thread.
        # Those that were closed under a temporary name. Another connection may rename one.
        self.held: dict[Path, Upload] = {}
        self._expiries: dict[Path, asyncio.TimerHandle] = {}

    def start(self, path: Path) -> Upload:
        if len(self._uploads) >= MAX_UNFINISHED:
            raise _too_much("your")
        if len(self._of_vendor) >= _VENDOR_SHARES * MAX_UNFINISHED:
            raise _too_much("your vendor's")
        upload = Upload(path)
        self._uploads.add(upload)
        self._of_vendor.add(upload)
        return upload

    def check_room(self) -> None:
        limit = _MAX_UNFINISHED_SIZE * get_settings().upload_max_bytes
        if sum(upload.size for upload in self._uploads) > limit:
            raise _too_much("your")
        if sum(upload.size for upload in self._of_vendor) > _VENDOR_SHARES * limit:
            raise _too_much("your vendor's")

    def hold(self, upload: Upload) -> None:
        self.forget(upload.path)
        self.held[upload.path] = upload
        loop = asyncio.get_running_loop()
        self._expiries[upload.path] = loop.call_later(KEEP_SECONDS, self.forget, upload.path)

    def take(self, path: Path) -> Upload | None:
        if expiry := self._expiries.pop(path, None):
            expiry.cancel()
        return self.held.pop(path, None)

    def forget(self, path: Path) -> None:
        if upload := self.take(path):
            self.discard(upload)

    def discard(self, upload: Upload) -> None:
        self._uploads.discard(upload)
        self._of_vendor.discard(upload)
        upload.discard()


def _too_much(whose: str) -> TooLargeError:
    return TooLargeError(
        f"Too many of {whose} files are open, or still have a temporary name. Close, rename or "
        "remove some first."
    )
