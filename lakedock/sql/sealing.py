"""Encrypts and signs state, such as a cursor, that a client carries but must not read or change."""

import base64
import hmac
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from lakedock.settings import get_settings


def seal(purpose: str, value: object) -> str:
    """Encrypt `value`. Only the same `purpose`, such as one user's pages, can decrypt it."""
    return _key(purpose).encrypt(json.dumps(value).encode()).decode().rstrip("=")


def unseal(purpose: str, text: str) -> Any:
    """Return the sealed value, or None if `text` was not sealed for this `purpose`."""
    try:
        return json.loads(_key(purpose).decrypt(text.encode() + b"=" * (-len(text) % 4)))
    except InvalidToken:
        return None


def _key(purpose: str) -> Fernet:
    secret = get_settings().secret_key.get_secret_value().encode()
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret, purpose.encode(), "sha256")))
