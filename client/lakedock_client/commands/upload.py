"""`lakedock upload`."""

import sys
import uuid
from datetime import datetime
from pathlib import Path

import click

from lakedock_client.client import RETRY_SECONDS, Json
from lakedock_client.command_line import connect
from lakedock_client.errors import InvalidError, NotFoundError, TooLargeError
from lakedock_client.paths import LEVELS, destination_codes
from lakedock_client.tables import printable
from lakedock_client.uploading import (
    describe,
    describe_delivery,
    ensure_destination,
    exists,
    follow,
    send,
)


@click.command()
@click.argument("destination", metavar="VENDOR/PROJECT[/FOLDER]")
@click.argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option("--create", is_flag=True, help="Create the vendor, project and folder if need be.")
@click.option("--wait", is_flag=True, help="Follow the files, and exit 1 unless all are processed.")
@click.option("--replaces", metavar="ID", type=click.UUID, help="The file that this one corrects.")
@click.option(
    "--as-of",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The day of which the files speak, such as 2025-03-01.",
)
@click.option(
    "--retry-for",
    metavar="SECONDS",
    type=click.IntRange(0),
    default=RETRY_SECONDS,
    show_default=True,
    help="How long to keep trying while the server is unavailable.",
)
def upload(
    destination: str,
    sources: tuple[Path, ...],
    create: bool,
    wait: bool,
    replaces: uuid.UUID | None,
    as_of: datetime | None,
    retry_for: int,
) -> None:
    """Send files to a folder or to a project's inbox, in the order given."""
    if replaces and len(sources) > 1:
        raise click.UsageError("With --replaces, send one file.")
    codes = destination_codes(destination)
    with connect() as client:
        client.retry_seconds = retry_for
        if create:
            ensure_destination(client, destination)
        elif not exists(client, codes):
            raise NotFoundError(
                f"You have no {LEVELS[len(codes) - 1]} {'/'.join(codes)}. Check the path, or add "
                "--create."
            )

        accepted: list[Json] = []
        succeeded = True
        for source in sources:
            try:
                answer = send(
                    client, destination, source, replaces=replaces, as_of=as_of and as_of.date()
                )
            except (InvalidError, TooLargeError) as refusal:
                click.echo(printable(f"{source.name}: refused. {refusal.message}"), err=True)
                succeeded = False
                continue
            files = [answer] if len(codes) == 3 else answer["files"]
            accepted += files
            if len(codes) == 2:
                for line in describe_delivery(answer):
                    click.echo(line, err=True)
                succeeded &= not (wait and answer["waiting"])
            for file in () if wait else files:
                click.echo(describe(file))

        for file in follow(client, accepted) if wait else ():
            click.echo(describe(file), err=file["status"] != "processed")
            succeeded &= file["status"] == "processed"
    sys.exit(0 if succeeded else 1)
