"""State that a client carries for us, and can neither read nor change."""

import base64
import hmac
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from lakedock.settings import get_settings


def seal(purpose: str, value: object) -> str:
    """`purpose` names all that the text is good for, such as one user's pages."""
    return _key(purpose).encrypt(json.dumps(value).encode()).decode().rstrip("=")


def unseal(purpose: str, text: str) -> Any:
    """None unless `text` was sealed for this very purpose."""
    try:
        return json.loads(_key(purpose).decrypt(text.encode() + b"=" * (-len(text) % 4)))
    except InvalidToken:
        return None


def _key(purpose: str) -> Fernet:
    secret = get_settings().secret_key.get_secret_value().encode()
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret, purpose.encode(), "sha256")))
