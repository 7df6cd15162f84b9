"""A person's notifications and choices, and the emailed link for a forgotten password."""

import time
from contextlib import suppress

from flask import Blueprint, request, url_for
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from wtforms import EmailField, IntegerField, RadioField
from wtforms.validators import DataRequired, NumberRange

from lakedock.alerts import choices, invitations, mail, notifications, wording
from lakedock.alerts.choices import Channel
from lakedock.errors import InvalidError
from lakedock.registry.db import transaction
from registry_schema import Event, EventType, Recipient, User
from webapp.auth import actor, public
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, success
from webapp.site.forms import EditForm, Form

pages = Blueprint("notifications", __name__)
pages.add_app_template_global(mail.is_set_up, "sends_email")

_MOST_COUNTED = 100
_FORGOT_SECONDS = 0.25
_CHANNELS = {Channel.EMAIL: "Email and list", Channel.SITE: "List only", Channel.OFF: "Off"}


class SeenForm(Form):
    up_to = IntegerField(validators=[NumberRange(0, 2**63 - 1)])


class ForgotForm(Form):
    email = EmailField(
        "Email address",
        [DataRequired("Enter your email address.")],
        render_kw={"autocomplete": "username"},
    )


@pages.app_template_global()
def unread_notifications() -> int:
    # The page that says that the registry is down has the same header.
    with suppress(OperationalError), transaction() as session:
        return notifications.count_unread(session, actor(), most=_MOST_COUNTED)
    return 0


@pages.route("/notifications", methods=GET_POST)
@in_transaction
def index(session: Session) -> Reply:
    if (form := SeenForm()).sent:
        if not form.is_valid():
            raise InvalidError("This form is incomplete. Reload the page and try again.")
        notifications.mark_read(session, actor(), up_to=form.up_to.data)
        return success("They are marked as read.", request.path)
    page = page_of(session, notifications.notifications_of(actor()), Event.seq, descending=True)
    return render("notifications/list.html", page=page, form=form, wording=wording)


@pages.route("/notifications/choices", methods=GET_POST)
@in_transaction
def choose(session: Session) -> Reply:
    user, recipient = session.get_one(User, actor().id), session.get(Recipient, actor().id)
    chosen = choices.choices_of(user, recipient)
    options = {channel.value: label for channel, label in _CHANNELS.items()}
    fields = {each.name: RadioField(wording.LABELS[each], choices=options) for each in chosen}
    form_class = type("ChoicesForm", (EditForm,), fields)
    form = form_class(**{each.name: channel.value for each, channel in chosen.items()})
    if form.is_valid():
        sent = {EventType[field.name]: Channel(field.data) for field in form}
        choices.set_choices(session, user, sent)
        return success("Your choices are saved.", url_for(".index"))
    return render("notifications/choices.html", form=form, recipient=recipient)


@pages.route("/forgot-password", methods=GET_POST)
@public
def forgot_password() -> Reply:
    form = ForgotForm()
    if mail.is_set_up() and form.is_valid():
        # A user's address takes more work than any other, which the answer's timing must not show.
        answer_at = time.monotonic() + _FORGOT_SECONDS
        with transaction() as session:
            invitations.request_reset(session, form.email.data, request.remote_addr or "unknown")
        time.sleep(max(0, answer_at - time.monotonic()))
        return success(
            "If that address signs in with a password, it gets a link. The link works for an hour, "
            "and no other is sent in that time.",
            url_for("account.sign_in"),
        )
    return render("notifications/forgot_password.html", form=form)
