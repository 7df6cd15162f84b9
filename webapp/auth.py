"""Finding out who sent a request: by token for programs, by cookie for the site."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from flask import Flask, g, request
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager, UserMixin, current_user
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from lakedock.access import Actor, authenticate_token
from lakedock.access.sign_in import authenticate_session
from lakedock.errors import ForbiddenError, NotSignedInError
from lakedock.registry.db import transaction
from webapp import resubmission
from webapp.errors import is_api_request

ViewFunction = TypeVar("ViewFunction", bound=Callable[..., object])

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_public: set[Callable[..., object]] = set()


@dataclass
class SessionUser(UserMixin):  # type: ignore[misc]
    """Flask-Login's user. Its id is the session's secret, so the server can end the session."""

    id: str
    actor: Actor


def init_app(app: Flask) -> None:
    # Browsers share cookies between ports, and two homes can run side by side.
    home = hashlib.sha256(f"cookie name {app.secret_key!r}".encode()).hexdigest()[:8]
    app.config.update(
        SESSION_COOKIE_NAME=f"lakedock_{home}",
        SESSION_COOKIE_SAMESITE="Lax",
        # The token lasts as long as the session, which has its own expiry.
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.session_interface = _Cookies()
    logins = LoginManager(app, add_context_processor=False)
    logins.session_protection = None
    logins.user_loader(_load_user)
    resubmission.init_app(app)
    app.before_request(lambda: _authenticate(app))


def public(view: ViewFunction) -> ViewFunction:
    """Mark a route as open to all. Every other route needs a user."""
    _public.add(view)
    return view


def actor() -> Actor:
    found: Actor = g.actor
    return found


def check_csrf(token: str | None) -> None:
    try:
        validate_csrf(token)
    except ValidationError:
        raise ForbiddenError(
            "This form is out of date, so nothing was changed. Reload the page and try again.",
            code="csrf",
        ) from None


def _authenticate(app: Flask) -> None:
    view = app.view_functions.get(request.endpoint or "")
    if view in _public or getattr(view, "__wrapped__", None) in _public:
        return
    if is_api_request() and (token := _token()) is not None:
        with transaction() as session:
            g.actor = authenticate_token(session, token)
    elif current_user.is_authenticated:
        g.actor = current_user.actor
        if is_api_request() and request.method not in SAFE_METHODS:
            check_csrf(request.headers.get("X-CSRFToken"))
    elif view is not None:
        raise NotSignedInError("Sign in, or send a token as `Authorization: Bearer TOKEN`.")


def _token() -> str | None:
    sent = request.authorization
    return (sent.token or "") if sent is not None and sent.type == "bearer" else None


def _load_user(secret: str) -> SessionUser | None:
    with transaction() as session:
        found = authenticate_session(session, secret)
    return SessionUser(secret, found) if found else None


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure
