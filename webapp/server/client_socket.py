"""A connection that gives up on a client that stalls."""

import errno
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

from gunicorn.http.errors import LimitRequestHeaders

from lakedock.settings import get_settings

Result = TypeVar("Result")

MIN_PROGRESS_BYTES = 4096
# Buffers on the way empty in steps of up to megabytes, which hide a slow reader's progress.
SENDING_PATIENCE = 5
_MAX_HEAD_BYTES = 2 * 1024 * 1024
_LAST_WAIT_SECONDS = 2.0
_DRAIN_CHUNK = 256 * 1024


class ClientSocket(socket.socket):
    """Counts as lost once it has waited too long for the next `MIN_PROGRESS_BYTES`.

    Only time spent waiting for the client counts, so a slow store or query never ends a transfer.
    """

    @classmethod
    def replacing(cls, accepted: socket.socket) -> Self:
        return cls(fileno=accepted.detach())

    def __init__(self, *, fileno: int) -> None:
        super().__init__(fileno=fileno)
        self.is_waiting = False
        self.begin_request()

    def begin_request(self) -> None:
        self.began_at = time.monotonic()
        self.is_transfer = False
        self.has_stalled = False
        self._head_bytes: int | None = 0
        self._waited, self._moved = 0.0, 0

    def end_head(self) -> None:
        self._head_bytes = None

    def settimeout(self, value: float | None) -> None:
        """Ignore gunicorn's timeouts, which start again with every byte that arrives."""

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        receive = super().recv
        data = self._when_ready(select.POLLIN, lambda: receive(size, flags | socket.MSG_DONTWAIT))
        self._count(len(data))
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                raise LimitRequestHeaders("the headers are too large")
        return data

    def send(self, data: Any, flags: int = 0, /) -> int:
        send = super().send
        sent = self._when_ready(select.POLLOUT, lambda: send(data, flags | socket.MSG_DONTWAIT))
        self._count(sent)
        return sent

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self.send(rest, flags) :]

    def drain(self) -> None:
        """End the answer, and discard what the client still sends.

        Most clients read nothing until they have sent everything. Closing earlier would reset the
        connection, and they would never see why an upload was refused.
        """
        self.end_head()
        left = 2 * get_settings().upload_max_bytes + _MAX_HEAD_BYTES
        with suppress(OSError):
            self.shutdown(socket.SHUT_WR)
            while left > 0 and (data := self.recv(_DRAIN_CHUNK)):
                left -= len(data)

    def hang_up(self) -> None:
        """Wake the thread that waits for this client. Any thread may call it."""
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)

    def _when_ready(self, event: int, attempt: Callable[[], Result]) -> Result:
        patience = get_settings().transfer_stall_seconds
        if self.has_stalled:
            patience = _LAST_WAIT_SECONDS
        elif event == select.POLLOUT:
            patience *= SENDING_PATIENCE
        while True:
            with suppress(BlockingIOError):
                return attempt()
            if self._waited >= patience:
                self.has_stalled, self._waited = True, 0.0
                # gunicorn logs a traceback for any error but that of a lost connection.
                raise ConnectionResetError(errno.ECONNRESET, "The client has stalled.")
            self._wait(event, patience - self._waited)

    def _wait(self, event: int, seconds: float) -> None:
        poller = select.poll()
        poller.register(self, event)
        began, self.is_waiting = time.monotonic(), True
        poller.poll(seconds * 1000)
        self.is_waiting = False
        self._waited += time.monotonic() - began

    def _count(self, size: int) -> None:
        self._moved += size
        if self._moved >= MIN_PROGRESS_BYTES:
            self._waited, self._moved = 0.0, 0
