"""`lakedock config`."""

import sys
from pathlib import Path

import click

from lakedock_client.command_line import connect
from lakedock_client.config import applying, files, report, server
from lakedock_client.config.plan import make_plan
from lakedock_client.tables import printable


@click.group()
def config() -> None:
    """Keep vendors, projects, folders and their rules and grants in YAML files."""


@config.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--prune", is_flag=True, help="Delete the files of what the server no longer has.")
def export(directory: Path, prune: bool) -> None:
    """Write the server's configuration to DIR."""
    with connect() as client:
        written, stale = files.write(directory, server.fetch(client))
    for path in written:
        click.echo(printable(f"Wrote {path}"))
    for path in stale:
        if prune:
            path.unlink()
        verdict = "Deleted" if prune else "Not on the server, so --prune would delete"
        click.echo(printable(f"{verdict} {path}"))
    click.echo(f"Files written: {len(written):,}.")


@config.command()
@click.argument(
    "directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--dry-run", is_flag=True, help="Print the changes and each contract's effect, and make none."
)
@click.option(
    "--prune",
    is_flag=True,
    help="Also remove the settings, contracts, routes and grants that the files leave out.",
)
def apply(directory: Path, dry_run: bool, prune: bool) -> None:
    """Make the server match the files in DIR. No vendor, project or folder is ever removed."""
    wanted, made, refused = files.read(directory), 0, 0
    with connect() as client:
        plan = make_plan(client, wanted, prune=prune)
        for outcome in (applying.rehearse if dry_run else applying.apply)(client, plan):
            click.echo(report.describe(outcome))
            refused += outcome.is_refused
            made += not outcome.is_refused
    for change in plan.withheld:
        click.echo(report.describe_withheld(change))
    for codes in plan.unlisted:
        click.echo(f"Not in the files, and left as it is: {'/'.join(codes)}")
    if not made + refused:
        click.echo("Nothing to change.")
    elif dry_run:
        click.echo(f"Dry run. Changes to make: {made:,}. Would be refused: {refused:,}.")
    else:
        click.echo(f"Changes made: {made:,}. Refused: {refused:,}.")
    sys.exit(1 if refused else 0)
