"""Each vendor's PGP key pair, and the reading of originals that were sent encrypted."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from lakedock.crypto import pgp
from lakedock.crypto.stored_secrets import decrypt_secret, encrypt_secret
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File, Folder, Vendor
from registry_schema.inbox import PgpKey

_PURPOSE = "pgp key"


def key_of(session: Session, vendor_id: uuid.UUID) -> PgpKey:
    """The pair is made when it is first asked for, and never changes."""
    if (key := session.get(PgpKey, vendor_id)) is not None:
        return key
    pair = pgp.generate(f"Lakedock ({session.get_one(Vendor, vendor_id).code})")
    values = {"public": pair.public, "secret": encrypt_secret(_PURPOSE, pair.secret)}
    session.execute(insert(PgpKey).values(vendor_id=vendor_id, **values).on_conflict_do_nothing())
    return session.get_one(PgpKey, vendor_id)


def signers_of(session: Session, vendor_id: uuid.UUID) -> str | None:
    key = session.get(PgpKey, vendor_id)
    return key.signers if key else None


@contextmanager
def in_clear(
    path: Path, vendor_id: uuid.UUID, scratch: Path, signers: str | None = None
) -> Iterator[Path]:
    """The file at `path` or, if that is a PGP message, a temporary one of its content."""
    if not pgp.is_message_file(path):
        if signers:
            raise pgp.SignatureError("this one has none")
        yield path
        return
    with transaction() as session:
        secret = decrypt_secret(_PURPOSE, key_of(session, vendor_id).secret)
    with pgp.decrypted(path, secret, scratch, signers) as plain:
        yield plain


def original_in_clear(file: File, path: Path, scratch: Path) -> AbstractContextManager[Path]:
    """`path` is a copy of the file's original."""
    with transaction() as session:
        vendor_id = session.get_one(Folder, file.folder_id).project.vendor_id
    return in_clear(path, vendor_id, scratch)


@contextmanager
def readable_copy(
    key: str, vendor_id: uuid.UUID, scratch: Path, signers: str | None = None
) -> Iterator[Path]:
    """A path from which the content of an object in the raw bucket can be read."""
    with (
        raw_store().local_copy(key, scratch) as path,
        in_clear(path, vendor_id, scratch, signers) as plain,
    ):
        yield plain
