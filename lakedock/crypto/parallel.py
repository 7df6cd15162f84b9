"""Encrypting a large file's batches in helper processes, while this one reads on.

Threads would not do: each token's HMAC is a call of its own, and holds the GIL.
"""

import logging
import os
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any

import pyarrow as pa

from lakedock.crypto.batches import BatchEncryptor

log = logging.getLogger(__name__)

# A process takes about as long to start as this many rows take to encrypt.
_ROWS_BEFORE_HELP = 20_000
# One core reads. A few personal columns take about as long to encrypt as the row takes to read.
_HELPERS = 2 if (os.cpu_count() or 1) > 2 else 1
_BATCHES_AHEAD = 6  # Enough to read on while a helper starts.
_BYTES_AHEAD = 32 * 2**20  # A wide file has large batches.
_SIZE_BYTES = 8
# A helper multiplies no matrices, and should keep its freed memory for the next batch.
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


def encrypted(
    batches: Iterable[pa.RecordBatch], encrypt: BatchEncryptor
) -> Generator[pa.RecordBatch, None, None]:
    """Each batch as `encrypt` gives it, in order. Closing this ends any helpers."""
    rows = 0
    helpers: deque[_Helper] = deque()
    coming: deque[Future[pa.RecordBatch]] = deque()
    with ExitStack() as started:
        for batch in batches:
            if rows < _ROWS_BEFORE_HELP:
                rows += len(batch)
                yield encrypt(batch)
                continue
            if len(helpers) < _HELPERS:
                helpers.append(started.enter_context(closing(_Helper(encrypt))))
            else:
                helpers.rotate(-1)
            coming.append(helpers[-1].submit(batch))
            fitting = max(_BYTES_AHEAD // max(batch.nbytes, 1), _HELPERS)
            while len(coming) > min(fitting, _BATCHES_AHEAD):
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


class _Helper:
    """It reads the key from its environment, and ends by itself if this process is killed."""

    def __init__(self, encrypt: BatchEncryptor) -> None:
        self._encrypt = encrypt
        self._is_closed = False
        self._link, theirs = socket.socketpair()
        for end in (self._link, theirs):
            end.setblocking(True)  # Whatever default timeout a library has set.
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                env=os.environ | _TUNING,
                start_new_session=True,  # Ctrl-C is for its parent to handle.
            )
        # One exchange at a time, so the two sides never both wait to write.
        self._thread = ThreadPoolExecutor(max_workers=1)
        with suppress(ConnectionError):  # The first exchange reports it.
            _send(self._link, encrypt.protection)

    def submit(self, batch: pa.RecordBatch) -> Future[pa.RecordBatch]:
        return self._thread.submit(self._exchange, batch)

    def _exchange(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        try:
            _send(self._link, batch.select(list(filter(self._encrypt.covers, batch.schema.names))))
            tokens = _receive(self._link)
        except ConnectionError:
            if not self._is_closed:  # Logged here, since a job records only an error's kind.
                log.error("A process that encrypts ended with status %d.", self._process.wait())
            raise ChildProcessError("A process that encrypts personal fields ended.") from None
        for field, column in zip(tokens.schema, tokens.columns, strict=True):
            batch = batch.set_column(batch.schema.get_field_index(field.name), field, column)
        return batch

    def close(self) -> None:
        self._is_closed = True
        self._process.kill()
        self._process.wait()
        self._thread.shutdown(cancel_futures=True)
        self._link.close()


def _send(link: socket.socket, message: object) -> None:
    """The number of parts, then each with its size. Arrow's buffers are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
    link.sendall((1 + len(buffers)).to_bytes(_SIZE_BYTES))
    for part in (memoryview(data), *(buffer.raw() for buffer in buffers)):
        link.sendall(len(part).to_bytes(_SIZE_BYTES))
        link.sendall(part)


def _receive(link: socket.socket) -> Any:
    def number() -> int:
        return int.from_bytes(_read(link, _SIZE_BYTES))

    data, *buffers = (_read(link, number()) for _ in range(number()))
    return pickle.loads(data, buffers=buffers)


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
