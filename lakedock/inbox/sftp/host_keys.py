"""The keys by which clients know the server. The registry holds them, so all servers share them."""

import uuid
from contextlib import suppress

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.crypto.stored_secrets import EncryptionKeyError, decrypt_secret, encrypt_secret
from registry_schema import SharedValue

_PURPOSE = "sftp_host_key"


class HostKey(BaseModel):
    algorithm: str
    fingerprint: str
    public_key: str
    private_key: str


def host_keys(session: Session) -> list[HostKey]:
    """Those that the present encryption key opens. Any others stay, in case theirs comes back."""
    stored = select(SharedValue.value).where(SharedValue.name.startswith(f"{_PURPOSE}:"))
    keys = []
    for token in session.scalars(stored):
        with suppress(EncryptionKeyError):
            keys.append(HostKey.model_validate_json(decrypt_secret(_PURPOSE, token)))
    return sorted(keys, key=lambda key: key.algorithm)


def add_host_key(session: Session, key: HostKey) -> None:
    token = encrypt_secret(_PURPOSE, key.model_dump_json())
    session.add(SharedValue(name=f"{_PURPOSE}:{uuid.uuid4()}", value=token))
