"""Single sign-on by OpenID Connect: the code flow with PKCE, which Authlib runs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flask
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, current_app, redirect, request, url_for
from joserfc.errors import JoseError

from lakedock.access import sso
from lakedock.errors import ForbiddenError, NotFoundError, UnavailableError
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from webapp.auth import public
from webapp.incoming import check_storable
from webapp.site.account import remote_address, start_session
from webapp.site.base import Reply, local_url

log = logging.getLogger(__name__)
pages = Blueprint("sso", __name__, url_prefix="/sso")

_TIMEOUT_SECONDS = 15
_LONGEST_URL = 1000  # The cookie holds it meanwhile, and a browser drops one that is too large.


@pages.get("")
@public
def start() -> Reply:
    wanted = request.args.get("next", "")
    flask.session["after_sso"] = wanted if len(wanted) <= _LONGEST_URL else None
    with _provider() as provider:
        sent: Reply = provider.authorize_redirect(url_for(".callback", _external=True))
    return sent


@pages.get("/callback")
@public
def callback() -> Reply:
    with _provider() as provider:
        if "error" in request.args:
            # Anyone can write this address, so its text is not shown.
            log.warning("The provider refused a sign-in: %.100r", request.args["error"])
            raise ForbiddenError("The provider did not sign you in. Try again, or ask an admin.")
        claims = _claims(provider)
    user = sso.sign_in(claims, remote_address())
    url = local_url(flask.session.get("after_sso"), url_for("datasets.home"))
    with transaction() as session:
        start_session(session, user)
    return redirect(url, 303)


def _claims(provider: Any) -> dict[str, Any]:
    settings = get_settings()
    expected = {"iss": settings.oidc_issuer, "aud": settings.oidc_client_id}
    options = {name: {"essential": True, "values": [value]} for name, value in expected.items()}
    token = provider.authorize_access_token(claims_options=options)
    if "id_token" not in token:
        raise AuthlibBaseError("no_id_token")
    claims = dict(token["userinfo"])
    if sso.lacks_claims(claims) and "userinfo_endpoint" in provider.server_metadata:
        more = dict(provider.userinfo(token=token))
        if more.get("sub") != claims["sub"]:
            raise AuthlibBaseError("userinfo_of_another_subject")
        if "email" in claims and claims["email"] != more.get("email"):
            more.pop(settings.oidc_verified_claim, None)  # It is about another address.
        claims = more | claims
    check_storable(claims)
    return claims


@contextmanager
def _provider() -> Iterator[Any]:
    """Authlib's client, whose errors become ours. It keeps the provider's metadata and keys."""
    if "sso" not in current_app.extensions:
        current_app.extensions["sso"] = _register()
    try:
        yield current_app.extensions["sso"]
    except MismatchingStateError:
        raise ForbiddenError(
            "This sign-in is out of date, or began in another browser. Sign in again."
        ) from None
    except (AuthlibBaseError, JoseError, OSError) as error:
        log.error("Single sign-on failed: %s: %s", type(error).__name__, error)
        raise UnavailableError(
            "The provider of single sign-on cannot be reached, or its answer was not accepted. "
            "Try again. If it recurs, an admin will find the cause in the site's log."
        ) from None


def _register() -> Any:
    settings = get_settings()
    if not settings.oidc_issuer:
        raise NotFoundError("Single sign-on is not set up here.")
    return OAuth(current_app).register(
        "provider",
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret.get_secret_value() or None,
        server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *settings.oidc_scopes.split()])),
            "code_challenge_method": "S256",
            "default_timeout": _TIMEOUT_SECONDS,
            "verify": os.environ.get("SSL_CERT_FILE") or True,  # Requests would ignore it.
        },
    )
