"""Admins' pages of webhooks and email."""

import uuid

from flask import Blueprint, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import RadioField, SelectMultipleField, URLField
from wtforms.validators import DataRequired
from wtforms.widgets import CheckboxInput

from lakedock.access import Action, audit
from lakedock.access.policy import require_role
from lakedock.alerts import backlog, mail, webhook_requests, webhooks
from lakedock.alerts.wording import LABELS, link_to
from lakedock.registry.db import transaction
from lakedock.schema.wording import counted
from registry_schema import Recipient, User, Webhook, WebhookDelivery
from registry_schema.webhooks import DeliveryState, WebhookFormat
from webapp.auth import actor
from webapp.resubmission import took_effect
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, success
from webapp.site.forms import Form

pages = Blueprint("alerts", __name__, url_prefix="/admin")

WEBHOOK = "/webhooks/<uuid:id>"
_FAILURES_SHOWN = 20


@pages.before_request
def _admins_only() -> None:
    require_role(actor(), Action.OVERSEE)


class WebhookForm(Form):
    url = URLField("Address", [DataRequired("Enter the address that is to get the events.")])
    events = SelectMultipleField(
        "Send it when",
        [DataRequired("Choose at least one event.")],
        choices={type.value: label for type, label in LABELS.items()},
        option_widget=CheckboxInput(),
    )
    format = RadioField(
        "Body",
        choices={"json": "JSON, for a program", "slack": "A message, for Slack or Mattermost"},
        default="json",
    )


@pages.get("/alerts")
@in_transaction
def index(session: Session) -> Reply:
    return _render_index(session)


@pages.post("/alerts/test-email")
def send_test_email() -> Reply:
    problem = None
    try:
        text = f"Email from Lakedock works. Its links lead here:\n{link_to('/')}"
        mail.send(actor().email, "A test from Lakedock", text)
    except mail.MailError as error:
        problem = error
    with transaction() as session:
        audit.record(session, actor().email, "email:test", audit.FAILED if problem else audit.OK)
        if problem:
            return _render_index(session, problem)
    return success(f"The mail server has taken a message for {actor().email}.", url_for(".index"))


@pages.route("/webhooks/new", methods=GET_POST)
@in_transaction
def new_webhook(session: Session) -> Reply:
    form = WebhookForm()
    if form.is_valid():
        with form.catch_errors(session, invalid_url="url", address_refused="url"):
            format = WebhookFormat(form.format.data)
            made = webhooks.create_webhook(
                session, form.url.data, form.events.data, format, by=actor().email
            )
            took_effect()
            secret = webhooks.secret_of(made)
            return render("alerts/secret.html", webhook=made, secret=secret)
    return render("alerts/new_webhook.html", form=form)


@pages.get(WEBHOOK)
@in_transaction
def webhook(session: Session, id: uuid.UUID) -> Reply:
    found = webhooks.find_webhook(session, id)
    page = page_of(session, webhooks.deliveries_of(found), WebhookDelivery.seq, descending=True)
    return render(
        "alerts/webhook.html",
        webhook=found,
        host=webhooks.host_of(found),
        missing=webhooks.count_missing(session).get(id, 0),
        page=page,
        body_of=webhook_requests.body_of,
        busy=any(each.state is DeliveryState.PENDING for each in page.items),
    )


@pages.post(f"{WEBHOOK}/test")
@in_transaction
def send_test(session: Session, id: uuid.UUID) -> Reply:
    webhooks.send_test(session, webhooks.find_webhook(session, id), by=actor().email)
    return success("A test is on its way.", url_for(".webhook", id=id))


@pages.post(f"{WEBHOOK}/resend")
@pages.post(f"{WEBHOOK}/deliveries/<uuid:delivery>/resend")
@in_transaction
def resend(session: Session, id: uuid.UUID, delivery: uuid.UUID | None = None) -> Reply:
    count = webhooks.resend(session, webhooks.find_webhook(session, id), delivery, by=actor().email)
    return success(f"Sending {counted(count, 'message')} again.", url_for(".webhook", id=id))


@pages.post(f"{WEBHOOK}/delete")
@in_transaction
def delete(session: Session, id: uuid.UUID) -> Reply:
    webhooks.delete_webhook(session, webhooks.find_webhook(session, id), by=actor().email)
    return success("The webhook is removed.", url_for(".index"))


def _render_index(session: Session, problem: mail.MailError | None = None) -> Reply:
    failing = select(User.email, Recipient.error).join_from(User, Recipient)
    failing = failing.where(User.active, Recipient.error.is_not(None)).order_by(User.email)
    return render(
        "alerts/index.html",
        problem=problem,
        page=page_of(session, select(Webhook), Webhook.created_at, Webhook.id),
        host_of=webhooks.host_of,
        missing=webhooks.count_missing(session),
        waiting=backlog.undelivered(session),
        failing=session.execute(failing.limit(_FAILURES_SHOWN)).all(),
    )
