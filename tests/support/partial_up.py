"""`lakedock up` for PostgreSQL, Spark or both: `python -m tests.support.partial_up SERVICE...`."""

import sys

from lakedock_cli.stack import databases, prepare, startup
from lakedock_cli.stack.home import Home


def start(home, services):
    home.create()
    stack = startup._configure(home)
    if "postgres" in services:
        databases.create_cluster(home, stack.environment)
    stack.start(*services)
    if "postgres" in services:
        stack.wait_until_healthy("postgres")
        databases.create_databases(home, stack.environment)
        prepare.prepare(home)
    if "spark" in services:
        stack.wait_until_healthy("spark")


if __name__ == "__main__":
    start(Home.current(), sys.argv[1:])
