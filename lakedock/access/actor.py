"""The user behind one request."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from lakedock.access.scopes import Scopes
from registry_schema import Role, Token, User


@dataclass(frozen=True)
class Actor:
    """A user's identity and role, and the limits of the token that they came with.

    It is read for each request, so a change of access applies at once.
    """

    id: uuid.UUID
    email: str
    role: Role
    vendor: str | None = None  # The vendor's code, for the role `vendor`.
    groups: frozenset[str] = frozenset()
    # The hash of the token or session that the request came with.
    credential: str | None = field(default=None, compare=False, repr=False)
    token_id: uuid.UUID | None = None
    scopes: Scopes | None = None  # None means all that the user may do.
    expires_at: datetime | None = None

    @classmethod
    def of(cls, user: User, credential: str | None = None) -> Self:
        vendor = user.vendor.code if user.vendor else None
        return cls(user.id, user.email, user.role, vendor, frozenset(user.groups), credential)

    @classmethod
    def with_token(cls, user: User, token: Token) -> Self:
        return replace(
            cls.of(user, token.sha256),
            token_id=token.id,
            scopes=None if token.scopes is None else Scopes.parse(token.scopes),
            expires_at=token.expires_at,
        )

    @property
    def is_admin(self) -> bool:
        """Whether they have an admin's powers. An admin's scoped token has none of them."""
        return self.role is Role.ADMIN and self.scopes is None

    def has_read_scope(self, table: str) -> bool:
        return self.scopes is None or table in self.scopes.reads
