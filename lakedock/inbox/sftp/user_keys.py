"""A user's SSH keys."""

import uuid

from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from sqlalchemy import Select, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.access.account_audit import audit_account
from lakedock.access.policy import not_found
from lakedock.errors import ConflictError, ForbiddenError, InvalidError
from lakedock.inbox.sftp.public_keys import one_line, read_public_keys
from lakedock.registry.folders import check_name
from registry_schema import Role, SshKey, User

_MIN_RSA_BITS = 2048


def keys_of(user: User) -> Select[SshKey]:
    return select(SshKey).filter_by(user_id=user.id)


def add_key(session: Session, user: User, name: str, text: str, *, by: Actor) -> SshKey:
    if user.role is not Role.VENDOR:
        raise InvalidError("Only a vendor's users sign in over SFTP, so only they have SSH keys.")
    if by.id == user.id and by.expires_at:
        raise ForbiddenError(
            "A token that expires cannot add a key, which would outlive it. Use your account page."
        )
    found = read_public_keys(text)
    if len(found) != 1:
        raise InvalidError(
            "Give one public key. It is the whole of a file such as id_ed25519.pub, and starts "
            "with ssh-ed25519, ssh-rsa or ecdsa-.",
            code="invalid_public_key",
        )
    line, fingerprint = one_line(found[0]), found[0].get_fingerprint()
    if _is_weak(line):
        raise InvalidError(
            "This kind of key is too weak. Make a new one with `ssh-keygen -t ed25519`, or an RSA "
            f"key of at least {_MIN_RSA_BITS} bits.",
            code="invalid_public_key",
        )
    key = SshKey(user_id=user.id, name=check_name(name), public_key=line, fingerprint=fingerprint)
    try:
        with session.begin_nested():
            session.add(key)
    except IntegrityError:
        raise ConflictError("This account has that key already.", code="duplicate_key") from None
    _record(session, by, "ssh_key:add", user, key)
    return key


def revoke_key(session: Session, user: User, key_id: uuid.UUID, *, by: Actor) -> None:
    key = session.scalar(keys_of(user).filter_by(id=key_id).with_for_update())
    if key is None:
        raise not_found("key")
    session.delete(key)
    _record(session, by, "ssh_key:revoke", user, key)


def _is_weak(line: str) -> bool:
    if line.startswith("ssh-rsa "):
        return getattr(load_ssh_public_key(line.encode()), "key_size", 0) < _MIN_RSA_BITS
    return line.startswith("ssh-dss ")


def _record(session: Session, by: Actor, action: str, user: User, key: SshKey) -> None:
    detail = {"key": key.id, "name": key.name, "fingerprint": key.fingerprint}
    audit_account(session, by.email, action, user, **detail)
