"""`lakedock verify`."""

import shutil
import sys
from collections.abc import Sequence

import click
from sqlalchemy import select

from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from lakedock.registry.folders import find_folder
from lakedock_cli.stack import use_local_settings
from registry_schema import Folder


class Progress:
    """On stderr: a line for each folder or, in a terminal, one line that follows each step."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._begun: set[str] = set()

    def show(self, folder: Folder, step: str) -> None:
        is_new = folder.path not in self._begun
        self._begun.add(folder.path)
        line = f"Checking {folder.path} ({len(self._begun)} of {self._total})"
        if sys.stderr.isatty():
            self.clear()
            # A line that wraps could not be written over.
            room = shutil.get_terminal_size().columns - 1
            click.echo(f"{line}: {step}"[-room:], err=True, nl=False)
        elif is_new:
            click.echo(line, err=True)

    def clear(self) -> None:
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", err=True, nl=False)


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
    progress = Progress(len(chosen))
    for folder, found in verify_when_idle(chosen, wait, waiting, progress.show):
        progress.clear()
        if found is None:
            click.echo(f"{folder.path}: not checked, because it still has work. Raise --wait.")
            continue
        checked += 1
        breaches += sum(isinstance(each, Violation) for each in found)
        for finding in found:
            click.echo(f"{folder.path}: {finding}")
    click.echo(f"Checked {checked} of {len(chosen)} folders, and found {breaches} breaches.")
    sys.exit(1 if breaches or checked < len(chosen) else 0)
