"""`lakedock token`."""

import click

from lakedock import access
from lakedock.errors import NotFoundError
from lakedock.registry import db
from lakedock_cli.stack import use_local_settings


@click.command()
@click.argument("email", required=False)
@click.option("--name", default="command line", help="What the user's list of tokens calls it.")
def token(email: str | None, name: str) -> None:
    """Print a new API token for EMAIL, by default the first admin."""
    use_local_settings()
    with db.transaction() as session:
        user = access.find_user(session, email) if email else access.first_admin(session)
        if user is None:
            raise NotFoundError("There is no admin yet. `lakedock up` creates one.")
        if not user.active:
            raise NotFoundError(f"{user.email} is switched off, so a token would not work.")
        secret = access.issue_token(session, user, name)
    click.echo(secret)
