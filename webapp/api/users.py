"""Users, their tokens and their invitations."""

import uuid
from datetime import datetime
from typing import Self

from flask import Response, url_for
from pydantic import AwareDatetime, Field
from sqlalchemy import select

from lakedock.access import Action, sign_in, tokens, user_for, users
from lakedock.access.groups import groups_in_use
from lakedock.alerts.invitations import email_invitation
from lakedock.registry.db import transaction
from lakedock.registry.folders import check_name
from registry_schema import Role, Token, User
from webapp.api.base import (
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    SearchParams,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.paging import matching, page_of

api = blueprint("users")

USER = "/users/<uuid:id>"


class NewUser(JsonBody):
    email: str = Field(examples=["name@example.com"])
    password: str | None = Field(None, description="Leave it out, and invite the user instead.")
    role: Role
    vendor: str | None = Field(None, description="A vendor's code, for the role `vendor` only.")
    groups: list[str] = Field([], description="Security groups, for reading personal fields.")
    active: bool = True
    service_account: bool = Field(False, description="For a program. It cannot sign in.")


class UserChange(JsonBody):
    email: str | None = None
    password: str | None = None
    role: Role | None = None
    vendor: str | None = None
    groups: list[str] | None = None
    active: bool | None = None


class UserSearch(SearchParams):
    vendor: str | None = Field(None, description="Only the people of the vendor with this code.")


class UserOut(Model):
    id: uuid.UUID
    email: str
    role: Role
    vendor: str | None
    groups: list[str]
    active: bool
    service_account: bool
    sso: bool = Field(description="Whether they are linked to the provider of single sign-on.")
    created_at: datetime

    @classmethod
    def of(cls, user: User) -> Self:
        return cls(
            id=user.id,
            email=user.email,
            role=user.role,
            vendor=user.vendor.code if user.vendor else None,
            groups=user.groups,
            active=user.active,
            service_account=user.service_account,
            sso=users.is_linked(user),
            created_at=user.created_at,
        )


class GroupOut(Model):
    name: str
    members: list[str] = Field(description="Their addresses.")
    fields: list[str] = Field(description="The personal fields that it opens, as `table.column`.")


class NewToken(JsonBody):
    name: str = Field(description="What it is for.")
    expires_at: AwareDatetime | None = Field(None, description="None means never.")
    scopes: list[str] | None = Field(
        None,
        description="Each is `upload:VENDOR/PROJECT/FOLDER` or `read:TABLE`. None means all that "
        "its user may do.",
        examples=[["read:acme__sales__orders"]],
    )


class ByToken(ById):
    token: uuid.UUID


class TokenOut(Model):
    id: uuid.UUID
    name: str
    created_at: datetime
    expires_at: datetime | None
    scopes: list[str] | None
    last_used_at: datetime | None = Field(description="To the minute.")


class IssuedToken(TokenOut):
    token: str = Field(description="Shown only this once.")


class InvitationOut(Model):
    url: str = Field(description="Lets its holder set the user's password, once, within 7 days.")
    emailed: bool = Field(description="Whether the user is also sent it by email.")


@api.get("/me", responses={200: UserOut})
def get_me() -> Response:
    """Read your own account."""
    with transaction() as session:
        return respond(UserOut.of(session.get_one(User, actor().id)))


@api.get("/users", responses={200: Listing[UserOut]})
@requires(Action.MANAGE_PEOPLE)
def list_users(query: UserSearch) -> Response:
    """List users by address."""
    rows = select(User).where(matching(query.q, User.email))
    if query.vendor is not None:
        rows = rows.where(User.vendor.has(code=query.vendor))
    with transaction() as session:
        page = page_of(session, rows, User.email, cursor=query.cursor, limit=query.limit)
        return listing(map(UserOut.of, page.items), page.next)


@api.get("/groups", responses={200: Listing[GroupOut]})
@requires(Action.MANAGE_PEOPLE)
def list_groups() -> Response:
    """List the security groups that a contract or a user has. Letter case does not matter."""
    with transaction() as session:
        groups = groups_in_use(session).values()
    return listing((GroupOut.model_validate(each, from_attributes=True) for each in groups), None)


@api.post("/users", responses={201: UserOut})
@requires(Action.MANAGE_PEOPLE)
def create_user(body: NewUser) -> Response:
    """Add a user."""
    with transaction() as session:
        user = users.create_user(session, **dict(body), by=actor().email)
        return respond(UserOut.of(user), 201)


@api.patch(USER, responses={200: UserOut})
@requires(Action.MANAGE_PEOPLE)
def change_user(path: ById, body: UserChange) -> Response:
    """Change the fields that you give. `active: false` stops all access at once."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_PEOPLE, path.id)
        users.update_user(session, user, **body.model_dump(exclude={"password"}), by=actor().email)
        if body.password is not None:
            users.set_password(session, user, body.password, by=actor().email)
        return respond(UserOut.of(user))


@api.post(f"{USER}/invitation", responses={201: InvitationOut})
@requires(Action.MANAGE_PEOPLE)
def invite_user(path: ById) -> Response:
    """Make a link with which the user sets a password. It replaces any earlier link."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_PEOPLE, path.id)
        secret = sign_in.invite(session, user, by=actor().email)
        emailed = email_invitation(session, secret, by=actor().email)
    url = url_for("account.accept_invitation", secret=secret, _external=True)
    return respond(InvitationOut(url=url, emailed=emailed), 201)


@api.delete(f"{USER}/sso", responses={204: None})
@requires(Action.MANAGE_PEOPLE)
def unlink_user(path: ById) -> Response:
    """Forget who the user is to the provider. Their next single sign-on goes by their address."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_PEOPLE, path.id)
        users.unlink(session, user, by=actor().email)
    return Response(status=204)


@api.get(f"{USER}/tokens", responses={200: Listing[TokenOut]})
def list_tokens(path: ById, query: Paging) -> Response:
    """List a user's tokens, with those that have expired. Only admins can list those of others."""
    with transaction() as session:
        rows = tokens.unrevoked_tokens(
            user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id)
        )
        page = page_of(
            session, rows, Token.created_at, Token.id, cursor=query.cursor, limit=query.limit
        )
        found = (TokenOut.model_validate(token, from_attributes=True) for token in page.items)
        return listing(found, page.next)


@api.post(f"{USER}/tokens", responses={201: IssuedToken})
def issue_token(path: ById, body: NewToken) -> Response:
    """Make a token for yourself or, as an admin, for anyone."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id)
        secret = tokens.issue_token(
            session,
            user,
            check_name(body.name),
            by=actor().email,
            expires_at=tokens.expiry_allowed_to(actor(), user, body.expires_at),
            scopes=body.scopes,
        )
        row = TokenOut.model_validate(
            tokens.find_token(session, user, secret), from_attributes=True
        )
    issued = IssuedToken(**dict(row), token=secret)
    return respond(issued, 201)


@api.delete(f"{USER}/tokens/<uuid:token>", responses={204: None})
def revoke_token(path: ByToken) -> Response:
    """Revoke a token. It stops working at once."""
    with transaction() as session:
        user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, path.id)
        tokens.revoke_token(session, user, path.token, by=actor().email)
    return Response(status=204)
