"""Limits that keep one vendor from using up the server: connections, and files that stall."""

import asyncio
from collections import Counter
from collections.abc import Callable

from lakedock.errors import InvalidError
from lakedock.settings import get_settings

_MIN_PROGRESS_BYTES = 4096
# A write is seen only once its whole block has come, which takes long on a slow line.
_PATIENCE = 5


class Connections:
    """Those that have signed in. It is not for threads."""

    def __init__(self) -> None:
        self._of_user: Counter[str] = Counter()
        self._of_vendor: Counter[str] = Counter()

    def add(self, email: str, vendor: str) -> None:
        settings = get_settings()
        if self._of_user[email] >= (limit := settings.max_transfers_per_user):
            raise _too_many("You have", limit)
        if self._of_vendor[vendor] >= (limit := settings.max_transfers_per_vendor):
            raise _too_many("Your vendor has", limit)
        self._of_user[email] += 1
        self._of_vendor[vendor] += 1

    def remove(self, email: str, vendor: str) -> None:
        self._of_user[email] -= 1
        self._of_vendor[vendor] -= 1


class StallTimer:
    """Calls `on_stall` when too little has been written for too long."""

    def __init__(self, on_stall: Callable[[], None]) -> None:
        self._on_stall = on_stall
        self._timer: asyncio.TimerHandle | None = None
        self._written = 0

    def restart(self) -> None:
        self.stop()
        seconds = _PATIENCE * get_settings().transfer_stall_seconds
        self._timer = asyncio.get_running_loop().call_later(seconds, self._on_stall)
        self._written = 0

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def count(self, size: int) -> None:
        self._written += size
        if self._written >= _MIN_PROGRESS_BYTES:
            self.restart()


def _too_many(who: str, limit: int) -> InvalidError:
    return InvalidError(
        f"{who} {limit} SFTP connections open, which is the limit. Close one, and try again."
    )
