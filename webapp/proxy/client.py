"""Reads a Trino client's credentials and session settings from its headers."""

import re
from urllib.parse import unquote_plus

from flask import Response, request

from lakedock.access import Actor, authenticate_token
from lakedock.errors import NotSignedInError
from lakedock.names import CATALOG
from lakedock.registry.db import transaction
from lakedock.sql import sessions
from lakedock.sql.errors import RefusedError
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.trino import Context
from webapp.incoming import check_storable

# The JDBC driver and Trino's CLI send no token or password without TLS. They do send an extra
# credential with a statement, and cookies when they ask for its pages.
_CREDENTIAL = "token"
_COOKIE = "lakedock_pages"

_SETTING = re.compile(r"[A-Za-z0-9_$/+:, -]{1,200}")


def authenticate() -> Actor:
    if sent := request.authorization:
        token = sent.password if sent.type == "basic" else sent.token
    elif request.method == "POST":
        token = _extra_token()
    else:
        token = unseal(_COOKIE, request.cookies.get(_COOKIE, ""))
    if not token:
        raise NotSignedInError("Send your Lakedock token as the access token or as the password.")
    with transaction() as session:
        return authenticate_token(session, token)


def remember_extra_token(response: Response) -> Response:
    if not request.authorization and (token := _extra_token()):
        response.set_cookie(
            _COOKIE,
            seal(_COOKIE, token),
            path=request.script_root + request.path,
            httponly=True,
            secure=request.is_secure,
        )
    return response


def context_of(actor: Actor) -> Context:
    """Read the few headers that are passed to Trino. Others could set roles, limits or the user."""
    session = _pairs("X-Trino-Session")
    return Context(
        actor.email,
        catalog=(_setting("X-Trino-Catalog") or CATALOG).lower(),
        schema=(_setting("X-Trino-Schema") or "").lower() or None,
        prepared=_pairs("X-Trino-Prepared-Statement"),
        session={name: session[name] for name in sessions.PROPERTIES if name in session},
        time_zone=_setting("X-Trino-Time-Zone") or "UTC",
        capabilities=_setting("X-Trino-Client-Capabilities") or "",
    )


def check_claimed_user(actor: Actor) -> None:
    """Refuse a request whose user header names another Lakedock user.

    A plain login name is ignored, since clients send that of their machine by default.
    """
    for header in ("X-Trino-User", "X-Trino-Original-User"):
        sent = request.headers.get(header, "").strip().lower()
        claimed = unquote_plus(sent)
        if actor.email not in (sent, claimed) and ("@" in claimed or ":" in claimed):
            raise RefusedError(f"This token belongs to {actor.email}. Give that as the user.")


def _setting(header: str) -> str | None:
    value = request.headers.get(header, "").strip()
    if value and not _SETTING.fullmatch(value):
        raise RefusedError(f"The header {header} holds characters that no such name has.")
    return value or None


def _pairs(header: str) -> dict[str, str]:
    items = (item.partition("=") for item in request.headers.get(header, "").split(","))
    pairs = {unquote_plus(name.strip()): unquote_plus(value.strip()) for name, _, value in items}
    check_storable(pairs)
    return {name: value for name, value in pairs.items() if name}


def _extra_token() -> str | None:
    return _pairs("X-Trino-Extra-Credential").get(_CREDENTIAL)
