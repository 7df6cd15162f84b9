"""The `lakedock` command."""

import errno
import os
from importlib import import_module

import click

from lakedock.errors import LakedockError

# Command: (module in lakedock_cli.commands, name in it). A module is imported only when used.
COMMANDS = {
    "demo": ("demo", "demo"),
    "up": ("stack", "up"),
    "down": ("stack", "down"),
    "restart": ("stack", "restart"),
    "status": ("stack", "status"),
    "logs": ("stack", "logs"),
    "token": ("token", "token"),
    "upload": ("upload", "upload"),
    "sql": ("sql", "sql"),
    "preview": ("preview", "preview"),
    "verify": ("verify", "verify"),
    "backup": ("backup", "backup"),
    "restore": ("backup", "restore"),
    "contract": ("contract", "contract"),
    "pii": ("pii", "pii"),
    "warehouse": ("warehouse", "warehouse"),
    "export": ("export", "export"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"lakedock_cli.commands.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("LAKEDOCK_TRACEBACK"):
                raise
            raise click.ClickException(_describe(error)) from error


def _describe(error: Exception) -> str:
    if isinstance(error, LakedockError):
        return error.message
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Make room, and try again."
    cause = " ".join(str(error).splitlines()[:3])
    return f"{type(error).__name__}: {cause}\nSet LAKEDOCK_TRACEBACK=1 to see where this arose."


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lakedock")
def main() -> None:
    """Turn the files that vendors send into Iceberg tables that analysts can trust."""


if __name__ == "__main__":
    main(prog_name="lakedock")
