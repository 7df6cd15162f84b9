"""`lakedock verify`."""

import sys

import click
from sqlalchemy import select

from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from lakedock.registry.folders import find_folder
from lakedock_cli.stack import use_local_settings
from registry_schema import Folder


@click.command()
@click.argument("paths", metavar="[VENDOR/PROJECT/FOLDER]...", nargs=-1)
def verify(paths: tuple[str, ...]) -> None:
    """Check the lake's four laws, in every folder or in those named."""
    from spark_jobs.verify import FolderBusyError, Violation, verify_folder  # Slow to import.

    use_local_settings()
    with transaction() as session:
        chosen = [find_folder(session, FolderPath.parse(path)) for path in paths]
        chosen = chosen or sorted(session.scalars(select(Folder)), key=lambda folder: folder.path)

    checked = breaches = 0
    for folder in chosen:
        try:
            found = verify_folder(folder)
        except FolderBusyError:
            click.echo(f"{folder.path}: not checked, because it has work waiting.")
            continue
        checked, breaches = (
            checked + 1,
            breaches + sum(isinstance(each, Violation) for each in found),
        )
        for finding in found:
            click.echo(f"{folder.path}: {finding}")
    click.echo(f"Checked {checked} of {len(chosen)} folders, and found {breaches} breaches.")
    sys.exit(1 if breaches else 0)
