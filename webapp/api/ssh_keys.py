"""Users' SSH keys, and how to reach the SFTP server."""

import uuid
from datetime import datetime
from typing import Self
from urllib.parse import urlsplit

from flask import Response, request
from pydantic import ConfigDict, Field
from sqlalchemy.orm import Session

from lakedock.access import Action, user_for
from lakedock.inbox.sftp import user_keys
from lakedock.inbox.sftp.host_keys import host_keys
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from registry_schema import SshKey
from webapp.api.base import ById, JsonBody, Listing, Model, Paging, blueprint, listing, respond
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("sftp")

KEYS = "/users/<uuid:id>/ssh-keys"


class NewSshKey(JsonBody):
    name: str = Field(description="What it is for.")
    public_key: str = Field(description="As in a `.pub` file, or as PuTTY saves it.")


class BySshKey(ById):
    key: uuid.UUID


class SshKeyOut(Model):
    model_config = ConfigDict(from_attributes=True)

    id: uuid.UUID
    name: str
    public_key: str
    fingerprint: str
    created_at: datetime
    last_used_at: datetime | None


class HostKeyOut(Model):
    model_config = ConfigDict(from_attributes=True)

    algorithm: str
    fingerprint: str
    public_key: str


class SftpServerOut(Model):
    host: str
    port: int
    host_keys: list[HostKeyOut] = Field(description="Empty until the server has first started.")

    @classmethod
    def of(cls, session: Session) -> Self:
        settings = get_settings()
        return cls(
            host=settings.sftp_public_host or urlsplit(request.host_url).hostname or "",
            port=settings.sftp_public_port or settings.sftp_port,
            host_keys=list(map(HostKeyOut.model_validate, host_keys(session))),
        )


@api.get("/sftp", responses={200: SftpServerOut})
def get_sftp_server() -> Response:
    """Read the SFTP server's address and host keys."""
    with transaction() as session:
        return respond(SftpServerOut.of(session))


@api.get(KEYS, responses={200: Listing[SshKeyOut]})
def list_ssh_keys(path: ById, query: Paging) -> Response:
    """List a user's SSH keys. Only admins can list those of others."""
    with transaction() as session:
        rows = user_keys.keys_of(user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id))
        page = page_of(
            session, rows, SshKey.created_at, SshKey.id, cursor=query.cursor, limit=query.limit
        )
        return listing(map(SshKeyOut.model_validate, page.items), page.next)


@api.post(KEYS, responses={201: SshKeyOut})
def add_ssh_key(path: ById, body: NewSshKey) -> Response:
    """Let a vendor's user sign in over SFTP with this key."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id)
        key = user_keys.add_key(session, user, body.name, body.public_key, by=actor())
        return respond(SshKeyOut.model_validate(key), 201)


@api.delete(f"{KEYS}/<uuid:key>", responses={204: None})
def revoke_ssh_key(path: BySshKey) -> Response:
    """Revoke a key. It stops working at once, in open connections too."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id)
        user_keys.revoke_key(session, user, path.key, by=actor())
    return Response(status=204)
