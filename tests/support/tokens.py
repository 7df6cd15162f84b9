"""Tokens with scopes or an expiry, for the people of `tests.support.site`."""

from datetime import timedelta
from types import SimpleNamespace

from sqlalchemy import func

from lakedock.registry.db import transaction
from registry_schema import Token
from tests.support.site import token_client


def issue(person, **limits):
    response = person.api.post(f"/api/users/{person.id}/tokens", json={"name": "narrow", **limits})
    assert response.status_code == 201, response.text
    issued = response.json
    return SimpleNamespace(
        id=issued["id"],
        text=issued["token"],
        expires_at=issued["expiresAt"],
        api=token_client(person.app, issued["token"]),
    )


def expire(token):
    with transaction() as session:
        session.get_one(Token, token.id).expires_at = func.now() - timedelta(minutes=1)
    return token
