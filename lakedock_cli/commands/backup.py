"""`lakedock backup` and `lakedock restore`."""

from pathlib import Path

import click
from rich import filesize

from lakedock_cli.backup.manifest import Manifest
from lakedock_cli.console import say
from lakedock_cli.stack.home import Home

_directory = click.argument(
    "directory", metavar="DIR", type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)


@click.command()
@_directory
def backup(directory: Path) -> None:
    """Copy the local stack's registry, catalog and objects, but no key.

    DIR must be new or empty. The stack may be down, or up and at work.
    """
    from lakedock_cli.backup.saving import back_up  # A late import keeps `--help` quick.

    home = Home.current()
    say(f"Backing up {home.path}")
    manifest = back_up(home, directory)
    click.echo(f"Backed up {_describe(manifest)} to {directory}")
    say(
        f"It holds no key. Keep {home.record_path('secrets')}, and any LAKELOGIC_PII_* value that "
        "you set yourself, in another place: encrypted personal data cannot be read without them.\n"
        "It does hold the original files in clear, so guard it as you do the stack."
    )
    if manifest.lost:
        raise click.ClickException(_describe_losses(manifest))


@click.command()
@_directory
def restore(directory: Path) -> None:
    """Restore a backup into an empty home at the path that it was made from.

    If you kept the home's secrets.json, put it into the empty home first.
    """
    from lakedock_cli.backup import restoring  # A late import keeps `--help` quick.

    manifest = restoring.restore(Home.current(), directory)
    click.echo(f"Restored {_describe(manifest)}. Start the stack with `lakedock up`.")
    if manifest.lost:
        say(_describe_losses(manifest))


def _describe(manifest: Manifest) -> str:
    size = sum(entry.size for entry in manifest.files.values())
    return f"{filesize.decimal(size)} as of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC"


def _describe_losses(manifest: Manifest) -> str:
    return (
        f"The backup can be restored, but the stack had lost or damaged {len(manifest.lost)} of "
        f"its objects, such as {manifest.lost[0]}. Keep your earlier backups, and run "
        "`lakedock verify`."
    )
