"""Counting across the site's processes, with locks on the bytes of one empty file.

The system frees a process's locks when it dies, so a killed worker leaves nothing counted.
"""

import fcntl
import hashlib
import tempfile
import threading
from contextlib import ExitStack

_SLOT_BITS = 20


class Slots:
    """Make this before the workers fork, so that they share its file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        # A process's own locks do not keep its other threads out.
        self._held: set[int] = set()
        self._guard = threading.Lock()

    def take(self, name: str, count: int, until: ExitStack) -> int | None:
        """Hold the first free of `name`'s `count` slots, and give its number from 1."""
        first = int.from_bytes(hashlib.sha256(name.encode()).digest()[:5]) << _SLOT_BITS
        with self._guard:
            for offset in range(first, first + count):
                if offset not in self._held and self._try_lock(offset):
                    self._held.add(offset)
                    until.callback(self._free, offset)
                    return offset - first + 1
        return None

    def _try_lock(self, offset: int) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _free(self, offset: int) -> None:
        with self._guard:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, offset)
            self._held.remove(offset)
