"""A vendor's PGP page: the key to encrypt to, and whether its files must be signed."""

from flask import Blueprint, request
from sqlalchemy.orm import Session
from wtforms import TextAreaField

from lakedock.access import Action, vendor_for
from lakedock.crypto import pgp
from lakedock.intake.signatures import set_signers
from lakedock.registry import pgp_keys
from webapp.auth import actor
from webapp.site.base import GET_POST, Reply, in_transaction, render, success
from webapp.site.forms import EditForm, trimmed

pages = Blueprint("pgp", __name__)


class SignersForm(EditForm):
    keeps_typed = ("signers",)
    signers = TextAreaField(
        "The vendor's own public keys",
        filters=[trimmed],
        description="A file that none of them has signed is refused, whichever way it comes. "
        "Leave this empty to require no signature.",
        render_kw={"rows": 8, "spellcheck": "false"},
    )


@pages.route("/vendors/<vendor>/pgp", methods=GET_POST)
@in_transaction
def keys(session: Session, vendor: str) -> Reply:
    action = Action.MANAGE_HIERARCHY if request.method == "POST" else Action.DESCRIBE
    found = vendor_for(session, actor(), action, vendor)
    key = pgp_keys.key_of(session, found.id)
    form = SignersForm(signers=key.signers)
    if form.is_valid():
        with form.catch_errors(session, fallback="signers"):
            set_signers(session, found, form.signers.data or None, actor=actor().email)
            words = "must now be" if key.signers else "need not be"
            return success(f"This vendor's files {words} signed.", request.path)
    return render(
        "inbox/pgp.html",
        vendor=found,
        form=form,
        public=key.public,
        fingerprint=pgp.summaries(key.public)[0].fingerprint,
        signers=pgp.summaries(key.signers) if key.signers else [],
    )
