"""Signing in and out, invitations, and a user's own password and tokens."""

import uuid

import flask
from flask import Blueprint, redirect, request, url_for
from flask_login import current_user, login_user, logout_user
from sqlalchemy.orm import Session
from wtforms import EmailField, PasswordField
from wtforms.validators import DataRequired, EqualTo, InputRequired

from lakedock.access import Action, Actor, tokens, user_for, users
from lakedock.access import sign_in as sign_ins
from lakedock.access.credentials import MIN_PASSWORD_LENGTH
from lakedock.registry.db import transaction
from registry_schema import User
from webapp.auth import SessionUser, actor, public
from webapp.site.base import GET_POST, Reply, in_transaction, local_url, render, success
from webapp.site.forms import Form
from webapp.site.token_form import token_section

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
        description=f"At least {MIN_PASSWORD_LENGTH} characters. A few unrelated words work well.",
        render_kw=_NEW,
    )
    again = PasswordField(
        "New password again", [EqualTo("password", "Type the same password twice.")], render_kw=_NEW
    )


class ChangePasswordForm(NewPasswordForm):
    current = PasswordField(
        "Current password", [InputRequired("Enter your current password.")], render_kw=_CURRENT
    )


@pages.route("/sign-in", methods=GET_POST)
@public
def sign_in() -> Reply:
    form = SignInForm()
    if form.is_valid():
        with form.catch_errors(fallback="password"):
            user = sign_ins.check_password(form.email.data, form.password.data, remote_address())
            with transaction() as session:
                start_session(session, user)
            return redirect(local_url(request.args.get("next"), url_for("datasets.home")), 303)
    return render("account/sign_in.html", form=form)


@pages.post("/sign-out")
@in_transaction
def sign_out(session: Session) -> Reply:
    sign_ins.close_session(session, current_user.id)
    logout_user()
    flask.session.clear()
    return success("You have signed out.", url_for(".sign_in"))


@pages.route("/invitation/<secret>", methods=GET_POST)
@public
@in_transaction
def accept_invitation(session: Session, secret: str) -> Reply:
    user = sign_ins.invited_user(session, secret)
    form = NewPasswordForm()
    if form.is_valid():
        with form.catch_errors(session, fallback="password"):
            sign_ins.accept_invitation(session, secret, form.password.data)
            start_session(session, user)
            return success("Your password is set. Welcome.", url_for("datasets.home"))
    return render("account/invitation.html", form=form, user=user)


@pages.route("/account", methods=GET_POST)
@in_transaction
def account(session: Session) -> Reply:
    user = session.get_one(User, actor().id)
    password_form = ChangePasswordForm()
    if password_form.is_valid():
        with password_form.catch_errors(session, fallback="current", invalid_password="password"):
            sign_ins.check_password(
                user.email, password_form.current.data, remote_address(), action="password:confirm"
            )
            users.set_password(session, user, password_form.password.data, by=user.email)
            start_session(session, user)
            return success("Your password is changed. Other browsers are signed out.", request.path)
    return render(
        "account/account.html",
        user=user,
        password_form=password_form,
        has_password=user.password_hash and not users.why_no_password(user),
        **token_section(session, user),
    )


@pages.post("/users/<uuid:id>/tokens/<uuid:token>/revoke")
@in_transaction
def revoke_token(session: Session, id: uuid.UUID, token: uuid.UUID) -> Reply:
    user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, id)
    tokens.revoke_token(session, user, token, by=actor().email)
    back = url_for(".account") if id == actor().id else url_for("people.person", id=id)
    return success("The token is revoked.", back)


def start_session(session: Session, user: User) -> None:
    flask.session.clear()  # Nothing from before the sign-in is trusted, the CSRF token included.
    login_user(SessionUser(sign_ins.open_session(session, user), Actor.of(user)))


def remote_address() -> str:
    return request.remote_addr or "unknown"
