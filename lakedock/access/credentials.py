"""Making and checking secrets. Only their hashes are stored."""

import hashlib
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from lakedock.errors import InvalidError

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1024

# OWASP's profile. The library's default takes 64 MB for each sign-in in flight.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """Hash a token or session secret. A fast hash is enough, since these have 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InvalidError(
            f"Choose a password of {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.",
            code="invalid_password",
        )
    return _hasher.hash(password)


def password_matches(stored: str | None, password: str) -> bool:
    """Check a password.

    It takes as long without a hash, so timing does not reveal who has an account.
    """
    try:
        return _hasher.verify(stored or _decoy(), password) and stored is not None
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _hasher.hash(new_secret())
