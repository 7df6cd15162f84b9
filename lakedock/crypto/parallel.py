"""Encrypts a large file's batches in helper processes while this process goes on reading.

Threads would not help, since each token's HMAC is a separate call that holds the GIL.

The helpers are plain subprocesses because `ProcessPoolExecutor` does not suit an Airflow task.
Forking is unsafe beside gRPC's threads, spawning imports the parent's `__main__` again, a daemonic
worker may not start a pool at all, and a pool's processes outlive a parent that is killed.
"""

import logging
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection

import pyarrow as pa

from lakedock.crypto.batches import BatchEncryptor

log = logging.getLogger(__name__)

# A process takes about as long to start as this many rows take to encrypt.
_ROWS_BEFORE_HELPERS = 20_000
# One core is left for reading. Encrypting a few columns takes about as long as reading the row.
_HELPERS = 2 if (os.cpu_count() or 1) > 2 else 1
_BATCHES_AHEAD = 6  # This lets reading continue while a helper starts.
_BYTES_AHEAD = 32 * 2**20  # This limits memory for a wide file, whose batches are large.
# A helper needs no BLAS threads, and should keep freed memory for the next batch.
_HELPER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


def encrypted(
    batches: Iterable[pa.RecordBatch], encrypt: BatchEncryptor
) -> Generator[pa.RecordBatch, None, None]:
    """Yield each batch encrypted, in order. Closing the generator ends any helpers."""
    rows = 0
    helpers: deque[_Helper] = deque()
    pending: deque[Future[pa.RecordBatch]] = deque()
    with ExitStack() as cleanup:
        for batch in batches:
            if rows < _ROWS_BEFORE_HELPERS:
                rows += len(batch)
                yield encrypt(batch)
                continue
            if len(helpers) < _HELPERS:
                helpers.append(cleanup.enter_context(closing(_Helper(encrypt))))
            else:
                helpers.rotate(-1)
            pending.append(helpers[-1].submit(batch))
            within_memory = max(_BYTES_AHEAD // max(batch.nbytes, 1), _HELPERS)
            while len(pending) > min(within_memory, _BATCHES_AHEAD):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Helper:
    """One helper process. It reads the key from the environment that it inherits."""

    def __init__(self, encrypt: BatchEncryptor) -> None:
        self._encrypt = encrypt
        self._is_closed = False
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setblocking(True)  # A library may have set a default timeout.
            # Receive a batch in one call. It would take hundreds, each waiting for the GIL.
            end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _BYTES_AHEAD)
        self._connection = Connection(ours.detach())
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                env=os.environ | _HELPER_ENVIRONMENT,
                start_new_session=True,  # Ctrl-C must reach only the parent.
            )
        # With one exchange at a time, the two sides can never both be blocked on a write.
        self._thread = ThreadPoolExecutor(max_workers=1)
        with suppress(ConnectionError):  # The first exchange will report the failure.
            self._connection.send(encrypt.protection)

    def submit(self, batch: pa.RecordBatch) -> Future[pa.RecordBatch]:
        return self._thread.submit(self._exchange, batch)

    def _exchange(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        personal = batch.select(list(filter(self._encrypt.covers, batch.schema.names)))
        try:
            self._connection.send(personal)
            tokens = pa.ipc.read_record_batch(self._connection.recv_bytes(), personal.schema)
        except (EOFError, OSError):
            if not self._is_closed:  # The status is logged because a job keeps no error text.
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
        self._connection.close()


def _serve(parent: Connection) -> None:
    """Encrypt batches until the connection closes, which it also does if the parent is killed."""
    with parent, suppress(EOFError, OSError):
        encrypt = BatchEncryptor(parent.recv())
        while True:
            # Tokens are much larger than their values, and pickling would copy them several times.
            parent.send_bytes(encrypt(parent.recv()).serialize())


if __name__ == "__main__":
    _serve(Connection(os.dup(sys.stdin.fileno())))
