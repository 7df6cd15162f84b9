"""Kills Trino, its parent, when it has lost the catalog's database, so that it is restarted.

The Iceberg library in Trino 434 never replaces a lost connection: every later query would fail.
The probe goes through Trino, since a server or a firewall may drop idle connections alone.
"""

import logging
import os
import signal
import sys
import time

import psycopg

from lakedock.errors import LakedockError
from lakedock.sql import trino
from lakedock.sql.errors import CatalogDownError
from lakedock_cli.stack.databases import plain_url

PROBE_SECONDS = 10


def needs_restart(catalog_url: str) -> bool:
    """Whether Trino cannot use the catalog's database although that answers."""
    try:
        trino.check()
    except CatalogDownError:
        try:
            psycopg.connect(catalog_url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True
    except LakedockError:
        pass  # Trino is starting or its rules are down, and a restart would mend neither.
    return False


def watch(trino_pid: int, catalog_url: str) -> None:
    while os.getppid() == trino_pid:
        if needs_restart(catalog_url):
            print("Trino has lost its connection to the catalog's database, so it must restart.")
            os.kill(trino_pid, signal.SIGKILL)
            return
        time.sleep(PROBE_SECONDS)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Each probe of a Trino that is starting would log one.
    watch(int(sys.argv[1]), plain_url(os.environ["LAKEDOCK_CATALOG_URL"]))
