"""Erasing one person: look for their rows, see the counts, then confirm."""

import uuid

from flask import Blueprint, redirect, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import SelectField, StringField
from wtforms.validators import DataRequired, Length

from lakedock.access import Action, require, vendor_for
from lakedock.intake import erasures
from lakedock.registry.erasures import jobs_of
from lakedock.registry.jobs import OPEN, state_of
from registry_schema import Erasure, Vendor
from webapp.auth import actor
from webapp.receipts import ErasureOut, find_erasure
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, success
from webapp.site.forms import Form

pages = Blueprint("erasures", __name__, url_prefix="/admin/erasures")

_AS_TYPED = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class SearchForm(Form):
    vendor = SelectField("Vendor", [DataRequired("Choose a vendor.")])
    column = StringField(
        "Column",
        [DataRequired("Enter the column that identifies the person."), Length(max=1000)],
        description="One that identifies a person, such as email or member_id.",
        render_kw=_AS_TYPED,
    )
    value = StringField(
        "Value", description="Lakedock keeps only a keyed hash of it.", render_kw=_AS_TYPED
    )


@pages.route("", methods=GET_POST)
@in_transaction
def search(session: Session) -> Reply:
    require(session, actor(), Action.DELETE_FILE)
    form = SearchForm()
    vendors = session.scalars(select(Vendor).filter_by(removed_at=None).order_by(Vendor.name))
    form.vendor.choices = [("", "Choose"), *((v.code, f"{v.name} ({v.code})") for v in vendors)]
    if form.is_valid():
        vendor = vendor_for(session, actor(), Action.DELETE_FILE, form.vendor.data)
        column, value = form.column.data, form.value.data or ""
        with form.catch_errors(session, unknown_column="column", invalid_value="value"):
            trial = erasures.erase_person(
                session, vendor, column, value, actor=actor().email, dry_run=True
            )
            return redirect(url_for(".receipt", id=trial.id), 303)
    page = page_of(session, select(Erasure), Erasure.seq, descending=True)
    states = {erasure.id: state_of(jobs_of(session, erasure)) for erasure in page.items}
    return render("admin/erasures.html", form=form, page=page, states=states)


@pages.get("/<uuid:id>")
@in_transaction
def receipt(session: Session, id: uuid.UUID) -> Reply:
    require(session, actor(), Action.DELETE_FILE)
    erasure = ErasureOut.of(session, find_erasure(session, id))
    return render("admin/erasure.html", erasure=erasure, busy=erasure.state in OPEN)


@pages.post("/<uuid:id>/confirm")
@in_transaction
def confirm(session: Session, id: uuid.UUID) -> Reply:
    require(session, actor(), Action.DELETE_FILE)
    erasure = erasures.confirm(session, find_erasure(session, id), actor=actor().email)
    return redirect(url_for(".receipt", id=erasure.id), 303)


@pages.post("/<uuid:id>/lift")
@in_transaction
def lift(session: Session, id: uuid.UUID) -> Reply:
    require(session, actor(), Action.DELETE_FILE)
    erasures.lift(session, find_erasure(session, id), actor=actor().email)
    return success("Files to come keep this person's rows.", url_for(".receipt", id=id))
