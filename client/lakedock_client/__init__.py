"""A client of Lakedock's HTTP API, and the commands that need nothing else."""

from lakedock_client.client import Client, Json
from lakedock_client.errors import (
    ClientError,
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    NotSignedInError,
    TooLargeError,
    UnavailableError,
)

__all__ = [
    "Client",
    "ClientError",
    "ConflictError",
    "ForbiddenError",
    "InvalidError",
    "Json",
    "NotFoundError",
    "NotSignedInError",
    "TooLargeError",
    "UnavailableError",
]
