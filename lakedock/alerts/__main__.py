"""The service that judges expectations and sends events: `python -m lakedock.alerts`.

All that waits is in the registry, so kill it freely.
"""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from threading import Thread

import psycopg
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from lakedock.alerts import backlog, digests, expectations, invitations, mail, webhook_queue
from lakedock.registry import db, events
from lakedock.settings import get_settings

log = logging.getLogger("lakedock.alerts")

IDLE = timedelta(seconds=10)
BUSY = timedelta(seconds=0.5)
_CHORES: dict[str, tuple[timedelta, Callable[[datetime], None]]] = {
    "judging": (IDLE, expectations.judge_all),
    "pruning": (timedelta(hours=1), backlog.prune),
}


class Sender:
    """Each receiver has a thread of its own while it has work, so a slow one delays no other."""

    def __init__(self) -> None:
        self._threads: dict[str, Thread] = {}
        self._chores_due: dict[str, datetime] = {}

    def tick(self) -> timedelta:
        """Start all that is due, and return the time until the next look."""
        while backlog.route():
            pass
        # Forget ended threads before reading the schedule, which then shows what they did.
        self._threads = {name: each for name, each in self._threads.items() if each.is_alive()}
        with db.transaction() as session:
            now = session.execute(select(func.now())).scalar_one()
            work: dict[str, tuple[datetime | None, Callable[[], None]]] = {
                f"webhook {id}": (due, partial(webhook_queue.deliver_due, id, now))
                for id, due in webhook_queue.schedule(session).items()
            }
            first_digest = min(digests.schedule(session).values(), default=None)
            work["digests"] = first_digest, partial(digests.send_due, now)
            work["invitations"] = invitations.next_due(session), partial(invitations.send_due, now)
        for name, (interval, chore) in _CHORES.items():
            if self._chores_due.get(name, now) <= now:
                self._chores_due[name] = now + interval
                self._start(name, partial(chore, now))
        waits = [IDLE]
        for name, (due, do) in work.items():
            if due is not None:
                waits.append(max(due - now, BUSY))
                if due <= now:
                    self._start(name, do)
        return min(waits)

    def _start(self, name: str, do: Callable[[], None]) -> None:
        def run() -> None:
            try:
                do()
            except Exception:
                log.exception("Could not finish: %s", name)
                time.sleep(IDLE.total_seconds())  # The work is still due, and would fail again.

        if name not in self._threads:
            self._threads[name] = Thread(target=run, name=name, daemon=True)
            self._threads[name].start()


def serve(sender: Sender) -> None:
    # Only one instance is active. Any other waits here, and takes over when that one stops.
    with db.exclusive("alerts") as connection:
        connection.exec_driver_sql(f"LISTEN {events.CHANNEL}")
        listener = connection.connection.driver_connection
        assert isinstance(listener, psycopg.Connection)
        log.info("Sending alerts")
        while True:
            connection.execute(select(1))  # A sign of life, which the health check looks for.
            list(listener.notifies(timeout=sender.tick().total_seconds(), stop_after=1))


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if get_settings().smtp_host and not mail.is_set_up():
        log.error("No email is sent until LAKEDOCK_SITE_URL gives the address for its links.")
    sender = Sender()
    while True:
        try:
            serve(sender)
        except (SQLAlchemyError, psycopg.Error) as error:
            log.warning("Lost the registry (%s). Connecting again.", type(error).__name__)
            time.sleep(1)


if __name__ == "__main__":
    main()
