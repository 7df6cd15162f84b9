"""Which analyst may read what."""

import uuid
from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy import select

from lakedock.access import Action, grants, user_for
from lakedock.errors import InvalidError
from lakedock.registry.db import transaction
from registry_schema import Grant
from webapp.api.base import (
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("grants")


class NewGrant(JsonBody):
    user: uuid.UUID
    vendor: str
    project: str | None = Field(None, description="None means all projects, future ones too.")
    folder: str | None = Field(None, description="None means all folders, future ones too.")


class GrantSearch(Paging):
    user: uuid.UUID | None = None


class GrantOut(Model):
    id: uuid.UUID
    user: uuid.UUID
    vendor: str
    project: str | None
    folder: str | None
    created_at: datetime

    @classmethod
    def of(cls, grant: Grant) -> Self:
        return cls(
            id=grant.id,
            user=grant.user_id,
            vendor=grant.vendor.code,
            project=grant.project.code if grant.project else None,
            folder=grant.folder.code if grant.folder else None,
            created_at=grant.created_at,
        )


@api.get("/grants", responses={200: Listing[GrantOut]})
@requires(Action.MANAGE_PEOPLE)
def list_grants(query: GrantSearch) -> Response:
    """List grants, oldest first."""
    rows = select(Grant) if query.user is None else select(Grant).filter_by(user_id=query.user)
    with transaction() as session:
        page = page_of(
            session, rows, Grant.created_at, Grant.id, cursor=query.cursor, limit=query.limit
        )
        return listing(map(GrantOut.of, page.items), page.next)


@api.post("/grants", responses={201: GrantOut})
@requires(Action.MANAGE_PEOPLE)
def add_grant(body: NewGrant) -> Response:
    """Let an analyst read a folder, a project, or a whole vendor."""
    if body.folder is not None and body.project is None:
        raise InvalidError("Give the `project` that holds this folder.")
    codes = [code for code in (body.vendor, body.project, body.folder) if code is not None]
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_PEOPLE, body.user)
        scope = grants.find_scope(session, actor(), codes)
        return respond(GrantOut.of(grants.add_grant(session, user, scope, by=actor().email)), 201)


@api.delete("/grants/<uuid:id>", responses={204: None})
@requires(Action.MANAGE_PEOPLE)
def revoke_grant(path: ById) -> Response:
    """Revoke a grant. It stops working at once."""
    with transaction() as session:
        grants.revoke_grant(session, path.id, by=actor().email)
    return Response(status=204)
