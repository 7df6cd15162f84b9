"""Keys and the salt. They live in the environment, and only fingerprints go anywhere else."""

import hashlib
import hmac
import os
import re
from dataclasses import dataclass
from typing import Self

from lakedock.errors import FileError

KEY_VARIABLE = "LAKELOGIC_PII_KEY"
SALT_VARIABLE = "LAKELOGIC_PII_SALT"


class SecretError(FileError):
    """A key or salt is missing, changed or retired. Trying again cannot help."""

    code = "pii_key"


def key_variable(name: str | None) -> str:
    """The environment variable for a contract's `pii_key`."""
    if not name:
        return KEY_VARIABLE
    return f"{KEY_VARIABLE}_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"


def read_secret(variable: str) -> bytes:
    if not (secret := os.environ.get(variable)):
        raise SecretError(
            f"{variable} is not set, so personal data cannot be protected. An admin must set it "
            "for every service, restart them and reprocess the file."
        )
    return os.fsencode(secret)


def fingerprint(secret: bytes) -> str:
    # Not a plain SHA-256, because that of a key is the Fernet key itself.
    return hmac.digest(secret, b"lakedock fingerprint", hashlib.sha256).hex()[:32]


@dataclass(frozen=True)
class SecretRef:
    """Names a secret without holding it, so it is safe to send to Spark in a plan."""

    variable: str
    fingerprint: str

    @classmethod
    def of(cls, variable: str) -> Self:
        return cls(variable, fingerprint(read_secret(variable)))

    def read_on_worker(self) -> bytes:
        secret = os.fsencode(os.environ.get(self.variable, ""))
        if not secret or fingerprint(secret) != self.fingerprint:
            raise SecretError(
                f"{self.variable} is {'different' if secret else 'not set'} on Spark's workers. "
                "An admin must give them the same value as the other services, restart Spark and "
                "reprocess the file."
            )
        return secret
