"""`lakedock upload`."""

import sys
import uuid
from datetime import datetime
from pathlib import Path

import click

from lakedock.errors import InvalidError, NotFoundError, TooLargeError
from lakedock.names import FolderPath
from lakedock_cli.client import Client
from lakedock_cli.console import say
from lakedock_cli.tables import printable
from lakedock_cli.uploading import describe, ensure_folder, folder_url, follow, send


@click.command()
@click.argument("folder", metavar="VENDOR/PROJECT/FOLDER")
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
def upload(
    folder: str,
    sources: tuple[Path, ...],
    create: bool,
    wait: bool,
    replaces: uuid.UUID | None,
    as_of: datetime | None,
) -> None:
    """Send files to a folder, in the order given."""
    if replaces and len(sources) > 1:
        raise click.UsageError("With --replaces, send one file.")
    given = {"replaces": replaces, "asOf": as_of and as_of.date()}
    params = {name: str(value) for name, value in given.items() if value}
    path = FolderPath.parse(folder)
    with Client.connect() as client:
        if create:
            ensure_folder(client, path)
        try:
            client.get(folder_url(path))
        except NotFoundError:
            raise NotFoundError(
                f"You have no folder {path}. Check the path, or add --create."
            ) from None

        accepted = []
        for source in sources:
            try:
                accepted.append(send(client, path, source, **params))
            except (InvalidError, TooLargeError) as refusal:
                say(printable(f"{source.name}: refused. {refusal.message}"))
            else:
                if not wait:
                    click.echo(describe(accepted[-1]))

        succeeded = len(accepted) == len(sources)
        for file in follow(client, accepted) if wait else ():
            click.echo(describe(file), err=file["status"] != "processed")
            succeeded &= file["status"] == "processed"
    sys.exit(0 if succeeded else 1)
