"""The service that sends events: `python -m lakedock.alerts`."""

import logging
import time

import psycopg
from sqlalchemy.exc import SQLAlchemyError

from lakedock.registry import db, events

log = logging.getLogger("lakedock.alerts")


def serve() -> None:
    # Only one instance is active. Any other waits here, and takes over when that one stops.
    with db.exclusive("alerts") as connection:
        connection.exec_driver_sql(f"LISTEN {events.CHANNEL}")
        listener = connection.connection.driver_connection
        assert isinstance(listener, psycopg.Connection)
        log.info("Sending alerts")
        while True:
            with db.transaction() as session:
                events.publish(session)
            list(listener.notifies(timeout=30, stop_after=1))


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    while True:
        try:
            serve()
        except (SQLAlchemyError, psycopg.Error) as error:
            log.warning("Lost the registry (%s). Connecting again.", type(error).__name__)
            time.sleep(1)


if __name__ == "__main__":
    main()
