"""A form that is sent twice, by a double click or a reload, takes effect once.

Each form carries a random id. Once a form has taken effect, a request with the same id, address and
fields gets the first one's answer. The answer may hold a token or a session's secret, so it is
encrypted with a key that is derived from the request and never stored.
"""

import hmac
import json
import secrets
import time
from base64 import urlsafe_b64encode
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from cryptography.fernet import Fernet
from flask import Flask, Response, current_app, flash, g, request, session
from flask_login import current_user
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, insert, select

from lakedock.access.sign_in import SESSION_TTL
from lakedock.registry.db import exclusive
from registry_schema import FormSubmission
from webapp.errors import is_api_request

_REPEATABLE = {"sql.editor"}  # A query changes nothing, and can take minutes.
_SECRET_SECONDS = 120  # For how long a page, which may show a new secret, is shown again.


class _Answer(BaseModel):
    location: str | None
    page: str
    at: float = Field(default_factory=time.time)
    csrf_token: str  # Of the cookie with which the form came.
    cookie: dict[str, Any]  # As the answer left it.

    def is_for_this_browser(self) -> bool:
        """A form that signs in replaces the cookie, and its repeat may come with either one."""
        user = session.get("_user_id")
        has_new_cookie = user is not None and user == self.cookie.get("_user_id")
        is_same = has_new_cookie or session.get("csrf_token") == self.csrf_token
        return is_same and (self.location is not None or current_user.is_authenticated)


@dataclass
class _Submission:
    connection: Connection  # It holds the lock for which a repeat waits.
    digest: str
    cipher: Fernet
    csrf_token: str


def init_app(app: Flask) -> None:
    """Call this before the checks of user and CSRF token, which the first request may outdate."""
    app.add_template_global(form_id)
    app.before_request(_answer_repeat)
    app.after_request(_keep_answer)
    app.teardown_request(lambda _: g.pop("submission_lock", ExitStack()).close())


def form_id() -> str:
    return secrets.token_urlsafe(16)


def took_effect() -> None:
    """Say so of a form that is answered with a page. A redirect says it by itself."""
    g.took_effect = True


def _answer_repeat() -> Response | None:
    # An upload is of another type, and reading its fields here would spool the file.
    is_form = request.method == "POST" and request.mimetype == "application/x-www-form-urlencoded"
    is_guarded = request.endpoint not in _REPEATABLE and not is_api_request()
    if not (is_form and is_guarded and session and request.form.get("form_id")):
        return None
    digest, cipher = _derived("digest").hex(), Fernet(urlsafe_b64encode(_derived("key")))
    g.submission_lock = ExitStack()
    connection = g.submission_lock.enter_context(exclusive(f"form {digest}"))
    connection.detach()  # Otherwise waiting repeats could leave the pool empty for the first.
    stored = connection.scalar(select(FormSubmission.answer).filter_by(digest=digest))
    if stored is None:
        g.submission = _Submission(connection, digest, cipher, session.get("csrf_token", ""))
        return None
    answer = _Answer.model_validate_json(cipher.decrypt(stored))
    if not answer.is_for_this_browser():
        return None  # The checks of user and CSRF token refuse it.
    if answer.location is None:
        if time.time() - answer.at < _SECRET_SECONDS:
            return Response(answer.page)
        flash("That was already done. A token or link is not shown again.")
        return Response(status=303, headers={"Location": "/"})
    # A browser drops the first answer on a second click, and with it the cookie.
    session.clear()
    session.update(answer.cookie)
    return Response(status=303, headers={"Location": answer.location})


def _keep_answer(response: Response) -> Response:
    sent: _Submission | None = g.pop("submission", None)
    is_page = response.status_code == 200 and "took_effect" in g
    if sent and (is_page or response.status_code == 303):
        answer = _Answer(
            location=response.location,
            page=response.get_data(as_text=True) if is_page else "",
            csrf_token=sent.csrf_token,
            cookie=dict(session),
        )
        sealed = sent.cipher.encrypt(answer.model_dump_json().encode()).decode()
        row = {"digest": sent.digest, "answer": sealed, "expires_at": func.now() + SESSION_TTL}
        sent.connection.execute(insert(FormSubmission).values(row))
        expired = FormSubmission.expires_at < func.now()
        sent.connection.execute(delete(FormSubmission).where(expired))
    return response


def _derived(purpose: str) -> bytes:
    sent = json.dumps([f"form {purpose}", request.full_path, list(request.form.lists())])
    return hmac.digest(str(current_app.secret_key).encode(), sent.encode(), "sha256")
