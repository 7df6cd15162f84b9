"""The service: `python -m lakedock.inbox.sftp ADDRESS PORT`."""

import asyncio
import logging
import resource
import sys

from lakedock.errors import LakedockError
from lakedock.inbox.sftp.server import listen


async def serve(address: str, port: int) -> None:
    server = await listen(address, port)
    logging.info("Listening on %s, port %d", address, port)
    await server.wait_closed()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("asyncssh").setLevel(logging.WARNING)
    # Each connection and each unfinished file is an open file, and 1,024 would serve few vendors.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
    except LakedockError as error:
        sys.exit(error.message)
