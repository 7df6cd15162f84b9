"""Encrypts the secrets that the registry must give back, such as a source's password."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from lakedock.errors import ConflictError
from lakedock.settings import get_settings


class EncryptionKeyError(ConflictError):
    code = "encryption_key"


def encrypt_secret(purpose: str, secret: str) -> str:
    """Only the same `purpose` decrypts it, so one kind of secret cannot be passed as another."""
    return _fernet(purpose).encrypt(secret.encode()).decode()


def decrypt_secret(purpose: str, token: str) -> str:
    try:
        return _fernet(purpose).decrypt(token).decode()
    except InvalidToken:
        raise EncryptionKeyError(
            "LAKEDOCK_ENCRYPTION_KEY has changed since this secret was stored. An admin must give "
            "every service its earlier value, and restart them."
        ) from None


def _fernet(purpose: str) -> Fernet:
    key = get_settings().encryption_key.get_secret_value()
    if not key:
        raise EncryptionKeyError(
            "LAKEDOCK_ENCRYPTION_KEY is not set, so no secret can be stored or read. An admin must "
            "give every service the same long random value, and restart them."
        )
    return Fernet(base64.urlsafe_b64encode(hmac.digest(key.encode(), purpose.encode(), "sha256")))
