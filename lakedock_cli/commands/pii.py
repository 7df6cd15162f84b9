"""`lakedock pii`: erasing one person, and the keys that protect personal data."""

import click
from sqlalchemy import select

from lakedock.access import audit
from lakedock.intake import shred as shredding
from lakedock.registry.db import transaction
from lakedock.registry.keys import folders_by_secret
from lakedock_cli.stack import use_local_settings
from lakedock_client.commands.pii import check_can_confirm, erase
from registry_schema import PiiKey


@click.group(commands=[erase])
def pii() -> None:
    """Erase one person, or list and shred the keys that protect personal data."""


@pii.command()
def keys() -> None:
    """List the keys and the salt that have been used, and the folders that need each."""
    use_local_settings()
    with transaction() as session:
        known = session.scalars(select(PiiKey).order_by(PiiKey.name)).all()
        folders = folders_by_secret(session)
    if not known:
        click.echo("No key has been used yet.")
    for key in known:
        state, when = ("shredded", key.retired_at) if key.retired_at else ("used", key.created_at)
        click.echo(f"{key.name}: {state} since {when:%Y-%m-%d}, fingerprint {key.fingerprint}")
        for path in sorted(folder.path for folder in folders.get(key.name, [])):
            click.echo(f"  {path}")


@pii.command()
@click.argument("key_name")
@click.option("--yes", is_flag=True, help="Do not ask first. Without a terminal, this is required.")
def shred(key_name: str, yes: bool) -> None:
    """Retire a key, freeze the folders under it and erase their originals, for good.

    KEY_NAME is a contract's pii_key, the key's environment variable, or `default`.
    """
    check_can_confirm(yes)
    use_local_settings()
    if not yes:
        with transaction() as session:
            variable = shredding.find_key(session, key_name)
            folders = folders_by_secret(session).get(variable, [])
        click.echo(f"Folders under {variable}: {len(folders)}")
        for path in sorted(folder.path for folder in folders):
            click.echo(f"  {path}")
        click.confirm("Erase their originals and freeze them? This cannot be undone", abort=True)

    done = shredding.shred(key_name, actor=audit.LOCAL_ACTOR)
    for path in done.folders:
        click.echo(f"Frozen: {path}")
    click.echo(f"Originals erased: {done.originals}")
    click.echo(
        f"{done.variable} is retired, and Lakedock opens none of its tokens. To finish, remove it "
        "from every service's environment and destroy every copy of it."
    )
