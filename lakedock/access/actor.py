"""The user behind one request."""

import uuid
from dataclasses import dataclass, field
from typing import Self

from registry_schema import Role, User


@dataclass(frozen=True)
class Actor:
    """A user's identity and role.

    It is read for each request, so a change of access applies at once.
    """

    id: uuid.UUID
    email: str
    role: Role
    vendor: str | None = None  # The vendor's code, for the role `vendor`.
    groups: frozenset[str] = frozenset()
    # The hash of the token or session that the request came with.
    credential: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, user: User, credential: str | None = None) -> Self:
        vendor = user.vendor.code if user.vendor else None
        return cls(user.id, user.email, user.role, vendor, frozenset(user.groups), credential)

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN
