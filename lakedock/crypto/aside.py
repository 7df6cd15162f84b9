"""Encrypting a large file's batches in helper processes, while this one reads on.

Threads would not do: each token's HMAC is a call of its own, and holds the GIL.
"""

import logging
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing, suppress
from typing import Any

import pyarrow as pa

from lakedock.crypto.batches import BatchEncryptor
from lakedock.crypto.protection import Protection

log = logging.getLogger(__name__)

# A process takes about as long to start as this many rows take to encrypt.
_ROWS_BEFORE_HELP = 20_000
_HELPERS = 2  # A few personal columns take longer to encrypt than the whole row takes to read.
_SIZE_BYTES = 8


def encrypted(
    batches: Iterable[pa.RecordBatch], encrypt: BatchEncryptor
) -> Generator[pa.RecordBatch, None, None]:
    """Each batch as `encrypt` gives it, in order. Closing this ends any helpers."""
    rows = 0
    # Each has one batch at a time, so the two sides never both wait to write.
    busy: deque[_Helper] = deque()
    with ExitStack() as started:
        for batch in batches:
            if rows < _ROWS_BEFORE_HELP:
                rows += len(batch)
                yield encrypt(batch)
            elif len(busy) < _HELPERS:
                busy.append(started.enter_context(closing(_Helper(encrypt.protection))))
                busy[-1].send(batch)
            else:
                busy.rotate(-1)
                done = busy[-1].receive()
                busy[-1].send(batch)
                yield done
        yield from (helper.receive() for helper in busy)


class _Helper:
    """It reads the key from its environment, and ends by itself if this process is killed."""

    def __init__(self, protection: Protection) -> None:
        self._link, theirs = socket.socketpair()
        for end in (self._link, theirs):
            end.setblocking(True)  # Whatever default timeout a library has set.
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                start_new_session=True,  # Ctrl-C is for its parent to handle.
            )
        self.send(protection)

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # `receive` reports it.
            _send(self._link, message)

    def receive(self) -> pa.RecordBatch:
        try:
            return _receive(self._link)
        except ConnectionError:
            # Logged here, since a job records only the kind of an error.
            log.error("A process that encrypts ended with status %d.", self._process.wait())
            raise ChildProcessError("A process that encrypts personal fields ended.") from None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._link.close()


def _send(link: socket.socket, message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    link.sendall(len(data).to_bytes(_SIZE_BYTES))
    link.sendall(data)


def _receive(link: socket.socket) -> Any:
    return pickle.loads(_read(link, int.from_bytes(_read(link, _SIZE_BYTES))))


def _read(link: socket.socket, size: int) -> bytes:
    # In one call if possible. A pipe would take hundreds, and each waits for the GIL.
    data = b""
    while len(data) < size:
        if not (more := link.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionResetError
        data += more
    return data


def _serve(link: socket.socket) -> None:
    with link, suppress(ConnectionError):
        encrypt = BatchEncryptor(_receive(link))
        while True:
            _send(link, encrypt(_receive(link)))


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
