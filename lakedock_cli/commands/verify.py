"""`lakedock verify`."""

import sys
from collections.abc import Sequence

import click
from sqlalchemy import select

from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from lakedock.registry.folders import find_folder
from lakedock_cli.stack import use_local_settings
from registry_schema import Folder


@click.command()
@click.argument("paths", metavar="[VENDOR/PROJECT/FOLDER]...", nargs=-1)
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.IntRange(min=0),
    default=600,
    show_default=True,
    help="How long to wait for the folders that have work.",
)
def verify(paths: tuple[str, ...], wait: int) -> None:
    """Check the lake's four laws, in every folder or in those named."""
    from spark_jobs.verify import Violation, verify_when_idle  # Slow to import.

    use_local_settings()
    with transaction() as session:
        chosen = [find_folder(session, FolderPath.parse(path)) for path in paths]
        chosen = chosen or sorted(session.scalars(select(Folder)), key=lambda folder: folder.path)

    def waiting(busy: Sequence[Folder]) -> None:
        click.echo(f"Waiting for the work in {', '.join(each.path for each in busy)}.", err=True)

    checked = breaches = 0
    for folder, found in verify_when_idle(chosen, wait, waiting):
        if found is None:
            click.echo(f"{folder.path}: not checked, because it still has work. Raise --wait.")
            continue
        checked += 1
        breaches += sum(isinstance(each, Violation) for each in found)
        for finding in found:
            click.echo(f"{folder.path}: {finding}")
    click.echo(f"Checked {checked} of {len(chosen)} folders, and found {breaches} breaches.")
    sys.exit(1 if breaches or checked < len(chosen) else 0)
