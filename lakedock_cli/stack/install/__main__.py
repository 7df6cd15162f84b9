"""Fills the cache with all that the services may need, as when an image is built."""

import sys
from pathlib import Path

from lakedock.errors import LakedockError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import install_for, jars

try:
    found = install_for(Home.current(), ["spark", "trino"], {"LAKEDOCK_WAREHOUSE_URL": "s3://"})
    for jar in (*jars.WEB, jars.COMET):
        jars.fetch(jar, Path(found["JAVA_HOME"]))
except LakedockError as error:
    sys.exit(error.message)
