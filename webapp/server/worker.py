"""gunicorn's threaded worker, with a thread for each connection.

The stock worker reads a request and writes its answer in one of a few threads, with no time limit,
and waits for a closing client in its main loop. Here a thread that waits for a client costs only
itself, and `--threads` limits the requests that are being worked on.
"""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from gunicorn.workers.gthread import TConn, ThreadWorker

from lakedock.settings import get_settings
from webapp.server.client_socket import ClientSocket

_SPARE_CONNECTIONS = 400  # With the transfers, this fits the usual limit of 1,024 open files.
_SLOW_SECONDS = 1.0
_serving = threading.local()


class Exchange:
    """One request and its answer, as the application sees them."""

    def __init__(self, client: ClientSocket, turns: threading.Semaphore) -> None:
        self.client = client
        self.until_sent = ExitStack()
        self._turns = turns
        self._turn = self.until_sent.enter_context(ExitStack())

    def take_turn(self) -> None:
        """Wait until fewer than `--threads` requests are being worked on."""
        self._turn.enter_context(self._turns)

    def end_turn(self) -> None:
        self._turn.close()

    def begin_transfer(self, slots: ExitStack) -> None:
        """Hold `slots` until the answer is sent. For that long the client is never dropped."""
        self.client.is_transfer = True
        self.until_sent.enter_context(slots)
        self.until_sent.callback(setattr, self.client, "is_transfer", False)


def current_exchange() -> Exchange | None:
    """None under any other server."""
    return getattr(_serving, "exchange", None)


class Worker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.worker_connections = get_settings().max_transfers + _SPARE_CONNECTIONS
        self._turns = threading.Semaphore(self.cfg.threads)
        self._clients: set[ClientSocket] = set()  # Only the main thread uses it.

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.worker_connections)  # It starts threads as they are needed.

    def enqueue_req(self, conn: TConn) -> None:
        if not isinstance(conn.sock, ClientSocket):
            conn.sock = ClientSocket.replacing(conn.sock)
        conn.data_ready = True  # The socket does the waiting for the first byte.
        conn.sock.begin_request()
        self._clients.add(conn.sock)
        super().enqueue_req(conn)

    def handle(self, conn: TConn) -> bool:
        keep_alive = bool(super().handle(conn))
        if not keep_alive:
            conn.sock.drain()
        return keep_alive

    def handle_request(self, req: Any, conn: TConn) -> bool:
        conn.sock.end_head()
        _serving.exchange = exchange = Exchange(conn.sock, self._turns)
        try:
            with exchange.until_sent:
                return bool(super().handle_request(req, conn)) and not conn.sock.has_stalled
        finally:
            _serving.exchange = None

    def finish_request(self, conn: TConn, fs: Future[bool]) -> None:
        self._clients.discard(conn.sock)
        if not fs.cancelled() and not fs.exception() and fs.result():
            super().finish_request(conn, fs)
        else:
            self.nr_conns -= 1
            conn.close()

    def murder_pending(self) -> None:
        """Make room when full, by dropping the slowest client that is no admitted transfer.

        gunicorn calls this in each round of its main loop.
        """
        super().murder_pending()
        if self.nr_conns < self.worker_connections:
            return
        waiting = (each for each in self._clients if each.is_waiting and not each.is_transfer)
        slowest = min(waiting, key=lambda each: each.began_at, default=None)
        if slowest and time.monotonic() - slowest.began_at > _SLOW_SECONDS:
            slowest.hang_up()
