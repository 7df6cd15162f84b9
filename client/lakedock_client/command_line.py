"""The frame of the `lakedock` command, which the full package fills with more commands."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import click

from lakedock_client.client import Client, Json
from lakedock_client.errors import ClientError

FileWriter = Callable[[str, list[Json], Iterable[list[list[Any]]]], Iterator[bytes]]


@dataclass(frozen=True)
class Distribution:
    """What the light client and the full package each give the command."""

    name: str
    commands: Mapping[str, str]  # Each is MODULE:NAME, and is imported only when used.
    connect: Callable[[], Client] = Client.from_environment
    errors: tuple[type[Exception], ...] = ()  # More errors whose text is meant for users.
    write_file: FileWriter | None = None  # Without it, the server writes a query's files.
    note: str | None = None


def distribution() -> Distribution:
    found: Distribution = click.get_current_context().obj
    return found


def connect() -> Client:
    return distribution().connect()


def command_for(package: Distribution) -> click.Group:
    group = _LazyGroup(
        package,
        help="Turn the files that vendors send into Iceberg tables that analysts can trust.",
        epilog=package.note,
        context_settings={"help_option_names": ["-h", "--help"], "obj": package},
    )
    return click.version_option(package_name=package.name)(group)


class _LazyGroup(click.Group):
    def __init__(self, package: Distribution, **options: Any) -> None:
        super().__init__("lakedock", **options)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._package.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._package.commands:
            command: click.Command = resolve_name(self._package.commands[cmd_name])
            return command
        if self._package.note and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. {self._package.note}")
        return None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("LAKEDOCK_TRACEBACK"):
                raise
            raise click.ClickException(self._describe(error)) from error

    def _describe(self, error: Exception) -> str:
        if isinstance(error, (ClientError, *self._package.errors)):
            return str(error)
        if isinstance(error, OSError) and error.filename:
            return f"{error.filename}: {error.strerror}."
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return "The disk is full. Make room, and try again."
        cause = " ".join(str(error).splitlines()[:3])
        return f"{type(error).__name__}: {cause}\nSet LAKEDOCK_TRACEBACK=1 to see where this arose."
