"""The `lakedock` command: the light client's commands, and those that need the rest."""

from collections.abc import Iterable, Iterator
from typing import Any

from lakedock.errors import LakedockError
from lakedock_cli.connecting import connect
from lakedock_client import Json
from lakedock_client.command_line import Distribution, command_for
from lakedock_client.main import COMMANDS as CLIENT_COMMANDS

COMMANDS = {
    "demo": "lakedock_cli.commands.demo:demo",
    "up": "lakedock_cli.commands.stack:up",
    "down": "lakedock_cli.commands.stack:down",
    "restart": "lakedock_cli.commands.stack:restart",
    "status": "lakedock_cli.commands.stack:status",
    "logs": "lakedock_cli.commands.stack:logs",
    "token": "lakedock_cli.commands.token:token",
    **CLIENT_COMMANDS,
    "pii": "lakedock_cli.commands.pii:pii",  # This adds to the client's group.
    "preview": "lakedock_cli.commands.preview:preview",
    "verify": "lakedock_cli.commands.verify:verify",
    "backup": "lakedock_cli.commands.backup:backup",
    "restore": "lakedock_cli.commands.backup:restore",
    "contract": "lakedock_cli.commands.contract:contract",
    "warehouse": "lakedock_cli.commands.warehouse:warehouse",
    "export": "lakedock_cli.commands.export:export",
}


def _write_file(
    style: str, columns: list[Json], batches: Iterable[list[list[Any]]]
) -> Iterator[bytes]:
    from lakedock.sql.result_files import FileFormat, file_chunks  # Arrow is slow to import.

    return file_chunks(FileFormat(style), columns, batches)


main = command_for(Distribution("lakedock", COMMANDS, connect, (LakedockError,), _write_file))

if __name__ == "__main__":
    main(prog_name="lakedock")
