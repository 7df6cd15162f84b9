"""The commands' client of a remote Lakedock, or else of the local stack."""

import os

from lakedock_cli.stack.environment import running_environment, site_url
from lakedock_cli.stack.home import Home
from lakedock_client import Client


def connect() -> Client:
    if os.environ.get("LAKEDOCK_URL"):  # The local admin's token is never sent to another address.
        return Client.from_environment()
    return local_client(Home.current(), os.environ.get("LAKEDOCK_TOKEN"))


def local_client(home: Home, token: str | None = None) -> Client:
    return Client(site_url(running_environment(home)), token or home.read("secrets")["token"])
