"""Fills the cache with all that the services may need, as when an image is built."""

import sys

from lakedock.errors import LakedockError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import install_for

try:
    install_for(Home.current(), ["spark", "trino", "web"], {"LAKEDOCK_WAREHOUSE_URL": "s3://"})
except LakedockError as error:
    sys.exit(error.message)
