"""The SFTP section of an account's page: how to connect, and the user's SSH keys."""

import uuid
from typing import Any

from flask import Blueprint, url_for
from sqlalchemy.orm import Session, object_session
from wtforms import TextAreaField

from lakedock.access import Action, user_for
from lakedock.inbox.sftp import user_keys
from registry_schema import SshKey, User
from webapp.api.ssh_keys import SftpServerOut
from webapp.auth import actor
from webapp.site.base import GET_POST, Reply, in_transaction, render, success
from webapp.site.forms import Form, name_field

pages = Blueprint("ssh_keys", __name__, url_prefix="/users/<uuid:id>/ssh-keys")


class SshKeyForm(Form):
    key_name = name_field("Key name", "Where it is used, such as billing server.")
    public_key = TextAreaField(
        "Public key",
        default="",
        description="The whole of a file such as id_ed25519.pub.",
        render_kw={"rows": 3, "spellcheck": "false", "autocapitalize": "none"},
    )


@pages.app_template_global()
def sftp_section(user: User) -> dict[str, Any]:
    """The context for account/ssh_keys.html."""
    session = object_session(user)
    assert session
    keys = session.scalars(user_keys.keys_of(user).order_by(SshKey.created_at)).all()
    return {"server": SftpServerOut.of(session), "ssh_keys": keys, "form": SshKeyForm()}


@pages.route("", methods=GET_POST)
@in_transaction
def add(session: Session, id: uuid.UUID) -> Reply:
    user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, id)
    form = SshKeyForm()
    if form.is_valid():
        with form.catch_errors(session, fallback="public_key"):
            user_keys.add_key(session, user, form.key_name.data, form.public_key.data, by=actor())
            return success("The key is added.", _page_of(user))
    if "PRIVATE" in form.public_key.data.upper():
        form.public_key.data = ""
    return render("account/add_ssh_key.html", form=form, user=user, back=_page_of(user))


@pages.post("/<uuid:key>/revoke")
@in_transaction
def revoke(session: Session, id: uuid.UUID, key: uuid.UUID) -> Reply:
    user = user_for(session, actor(), Action.MANAGE_OWN_ACCOUNT, id)
    user_keys.revoke_key(session, user, key, by=actor())
    return success("The key is revoked.", _page_of(user))


def _page_of(user: User) -> str:
    is_own = user.id == actor().id
    return url_for("account.account") if is_own else url_for("people.person", id=user.id)
