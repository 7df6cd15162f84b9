"""Signing in and out, invitations, and a user's own password and tokens."""

import uuid
from typing import Any

import flask
from flask import Blueprint, redirect, request, url_for
from flask_login import current_user, login_user, logout_user
from sqlalchemy.orm import Session
from wtforms import EmailField, PasswordField
from wtforms.validators import DataRequired, EqualTo, InputRequired

from lakedock.access import Action, Actor, tokens, user_for, users
from lakedock.access import sign_in as sign_ins
from lakedock.access.credentials import SHORTEST_PASSWORD
from lakedock.registry.db import transaction
from lakedock.registry.folders import check_name
from registry_schema import Token, User
from webapp.auth import SignedIn, actor, public
from webapp.site.base import FORM, Answer, done, in_transaction, local_url, page_of, show
from webapp.site.forms import Form, name_field

pages = Blueprint("account", __name__)

_NEW = {"autocomplete": "new-password"}
_CURRENT = {"autocomplete": "current-password"}


class SignInForm(Form):
    email = EmailField(
        "Email address",
        [DataRequired("Enter your email address.")],
        render_kw={"autocomplete": "username"},
    )
    password = PasswordField(
        "Password", [InputRequired("Enter your password.")], render_kw=_CURRENT
    )


class NewPasswordForm(Form):
    password = PasswordField(
        "New password",
        [InputRequired("Enter a new password.")],
        description=f"At least {SHORTEST_PASSWORD} characters. A few unrelated words work well.",
        render_kw=_NEW,
    )
    again = PasswordField(
        "New password again", [EqualTo("password", "Type the same password twice.")], render_kw=_NEW
    )


class ChangePasswordForm(NewPasswordForm):
    current = PasswordField(
        "Current password", [InputRequired("Enter your current password.")], render_kw=_CURRENT
    )


class TokenForm(Form):
    name = name_field("Token name", "What it is for, such as nightly upload.")


@pages.route("/sign-in", methods=FORM)
@public
def sign_in() -> Answer:
    form = SignInForm()
    if form.accepted():
        with form.reporting(otherwise="password"):
            user = sign_ins.check_password(form.email.data, form.password.data, _address())
            with transaction() as session:
                _start_session(session, user)
            return redirect(local_url(request.args.get("next"), url_for("datasets.home")), 303)
    return show("account/sign_in.html", form=form)


@pages.post("/sign-out")
@in_transaction
def sign_out(session: Session) -> Answer:
    sign_ins.close_session(session, current_user.id)
    logout_user()
    flask.session.clear()
    return done("You have signed out.", url_for(".sign_in"))


@pages.route("/invitation/<secret>", methods=FORM)
@public
@in_transaction
def accept_invitation(session: Session, secret: str) -> Answer:
    user = sign_ins.invited_user(session, secret)
    form = NewPasswordForm()
    if form.accepted():
        with form.reporting(session, otherwise="password"):
            sign_ins.accept_invitation(session, secret, form.password.data)
            _start_session(session, user)
            return done("Your password is set. Welcome.", url_for("datasets.home"))
    return show("account/invitation.html", form=form, user=user)


@pages.route("/account", methods=FORM)
@in_transaction
def account(session: Session) -> Answer:
    user = session.get_one(User, actor().id)
    passwords, naming = ChangePasswordForm(), TokenForm()
    if passwords.accepted():
        with passwords.reporting(session, otherwise="current", invalid_password="password"):
            sign_ins.check_password(
                user.email, passwords.current.data, _address(), action="password:confirm"
            )
            users.set_password(session, user, passwords.password.data, by=user.email)
            _start_session(session, user)
            return done("Your password is changed. Other browsers are signed out.", request.path)
    return show(
        "account/account.html",
        user=user,
        passwords=passwords,
        **token_section(session, user, naming),
    )


@pages.post("/users/<uuid:id>/tokens/<uuid:token>/revoke")
@in_transaction
def revoke_token(session: Session, id: uuid.UUID, token: uuid.UUID) -> Answer:
    user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, id)
    tokens.revoke_token(session, user, token, by=actor().email)
    back = url_for(".account") if id == actor().id else url_for("people.person", id=id)
    return done("The token is revoked.", back)


def token_section(session: Session, user: User, form: TokenForm) -> dict[str, Any]:
    """What parts/tokens.html needs, after making a token if `form` asks for one."""
    secret = None
    if form.accepted():
        secret = tokens.issue_token(session, user, check_name(form.name.data), by=actor().email)
        form.name.data = ""
    page = page_of(session, tokens.live_tokens(user), Token.created_at, Token.id, descending=True)
    return {"naming": form, "new_token": secret, "tokens": page}


def _start_session(session: Session, user: User) -> None:
    flask.session.clear()  # Nothing from before the sign-in is trusted, the CSRF token included.
    login_user(SignedIn(sign_ins.open_session(session, user), Actor.of(user)))


def _address() -> str:
    return request.remote_addr or "unknown"
