"""Fingerprints of the keys and the salt, so that no table mixes rows from two different keys."""

import os
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from lakedock.contracts import Contract
from lakedock.contracts.protection import protection_of
from lakedock.crypto.keys import SALT_VARIABLE, SecretError, SecretRef, fingerprint
from lakedock.registry.erasures import IS_IN_FORCE
from lakedock.registry.folders import contract_of
from registry_schema import Erasure, Folder, PiiKey, Project


def check_keys(session: Session, contract: Contract | None) -> None:
    """Raise unless the contract's key and salt are the ones first used. Call before any write."""
    _check_secrets(session, protection_of(contract).variables)


def check_salt(session: Session) -> None:
    """Raise unless the salt is the one first used. With another, no erased person is recognised."""
    _check_secrets(session, [SALT_VARIABLE])


def _check_secrets(session: Session, variables: Iterable[str]) -> None:
    for variable in variables:
        # The shared lock makes this wait for a shredding that is under way.
        known = session.get(PiiKey, variable, with_for_update={"read": True})
        if known is not None and known.retired_at is not None:
            raise SecretError(
                f"{variable} was shredded and cannot be used again. An admin must name another "
                "key in the contract, with pii_key."
            )
        current = SecretRef.of(variable).fingerprint
        if known is None:
            first_use = insert(PiiKey).values(name=variable, fingerprint=current)
            session.execute(first_use.on_conflict_do_nothing())
            known = session.get_one(PiiKey, variable)
        if known.fingerprint != current:
            raise SecretError(
                f"{variable} has changed since it was first used, so new rows would not match "
                "the stored ones. An admin must restore its earlier value for every service, "
                "restart them and reprocess the file."
            )


def missing_secrets(session: Session) -> list[str]:
    """The keys and the salt that some folder needs, and that are unset or changed here."""
    in_use = session.scalars(select(PiiKey).where(PiiKey.retired_at.is_(None))).all()
    missing = {
        key.name
        for key in in_use
        if fingerprint(os.fsencode(os.environ.get(key.name, ""))) != key.fingerprint
    }
    return sorted(missing & folders_by_secret(session).keys()) if missing else []


def is_retired(session: Session, variable: str) -> bool:
    known = session.get(PiiKey, variable)
    return known is not None and known.retired_at is not None


def retire(session: Session, variable: str) -> None:
    """Stop all encryption and decryption with this key, even while its variable is still set."""
    known = session.get_one(PiiKey, variable, with_for_update=True, populate_existing=True)
    known.retired_at = known.retired_at or func.clock_timestamp()
    session.flush()


def folders_by_secret(session: Session) -> dict[str, list[Folder]]:
    """For each key and the salt, the folders whose contract in effect or erasures need it."""
    found = defaultdict(list)
    query = select(Folder).where(Folder.contract_version.is_not(None)).order_by(Folder.id)
    for folder in session.scalars(query.execution_options(populate_existing=True)):
        for variable in protection_of(contract_of(session, folder)).variables:
            found[variable].append(folder)
    erasing = select(Erasure.vendor_id).where(IS_IN_FORCE)
    for folder in session.scalars(
        select(Folder)
        .join(Project)
        .where(Project.vendor_id.in_(erasing), Folder.removed_at.is_(None))
    ):
        if folder not in found[SALT_VARIABLE]:
            found[SALT_VARIABLE].append(folder)
    return dict(found)
