"""Warns the operator of a missing personal-data key before a file fails because of it."""

from lakedock.registry import db
from lakedock.registry.keys import missing_secrets
from lakedock_cli.console import say


def warn_of_missing_keys() -> None:
    with db.transaction() as session:
        missing = missing_secrets(session)
    if missing:
        say(
            f"Warning: stored personal data needs the earlier value of {', '.join(missing)}. "
            "Until you set that for `lakedock up`, nobody reads the data in clear, and its folders "
            "load no files. A home's generated key and salt are pii_key and pii_salt in the "
            "secrets.json that it had then."
        )
