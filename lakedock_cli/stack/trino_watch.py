"""Kills Trino, its parent, when the catalog's database returns from an outage, to restart it.

The Iceberg library in Trino 434 never replaces a lost connection: every later query would fail.
"""

import os
import signal
import sys
import time
from contextlib import suppress

import psycopg

from lakedock_cli.stack.databases import plain_url


def watch(trino_pid: int, url: str) -> None:
    connection: psycopg.Connection | None = None
    while os.getppid() == trino_pid:
        with suppress(psycopg.OperationalError):
            if connection is None:
                connection = psycopg.connect(url, connect_timeout=5, autocommit=True)
            elif connection.closed:
                psycopg.connect(url, connect_timeout=5).close()
                print("The catalog's database is back from a break, so Trino must restart.")
                os.kill(trino_pid, signal.SIGKILL)
                return
            connection.execute("SELECT 1")
        time.sleep(1)


if __name__ == "__main__":
    watch(int(sys.argv[1]), plain_url(os.environ["LAKEDOCK_CATALOG_URL"]))
