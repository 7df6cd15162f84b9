"""The light client's `lakedock` command."""

from importlib.util import find_spec
from pkgutil import resolve_name

from lakedock_client.command_line import Distribution, command_for

COMMANDS = {
    "upload": "lakedock_client.commands.upload:upload",
    "sql": "lakedock_client.commands.sql:sql",
    "config": "lakedock_client.commands.config:config",
    "pii": "lakedock_client.commands.pii:pii",
}
_NOTE = "This is the light client. The full package, lakedock, has the other commands."

light = command_for(Distribution("lakedock-client", COMMANDS, note=_NOTE))


def main() -> None:
    # Both packages install a script of this name, and the later one replaces the earlier.
    command = resolve_name("lakedock_cli.main:main") if find_spec("lakedock_cli") else light
    command(prog_name="lakedock")
