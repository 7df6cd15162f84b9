"""Removing a folder, project or vendor: see what would go, confirm, and keep the receipt."""

import uuid

from flask import Blueprint, redirect, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import StringField

from lakedock import removal
from lakedock.access import Action, project_for, require, vendor_for
from lakedock.registry.jobs import OPEN
from registry_schema import File, Removal
from webapp.api.removals import RemovalOut, files_of, find_removal
from webapp.auth import actor
from webapp.site.base import (
    FOLDER,
    GET_POST,
    Reply,
    folder_url,
    in_transaction,
    open_folder,
    page_of,
    render,
)
from webapp.site.forms import Form, trimmed

pages = Blueprint("removals", __name__)


class RemoveForm(Form):
    path = StringField(
        filters=[trimmed],
        render_kw={"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"},
    )


@pages.route(f"{FOLDER}/remove", methods=GET_POST)
@in_transaction
def folder(session: Session, /, **codes: str) -> Reply:
    found = open_folder(session, Action.MANAGE_HIERARCHY, codes)
    return _confirm(session, found, back=folder_url("settings.settings", found))


@pages.route("/admin/remove/<vendor>", methods=GET_POST)
@in_transaction
def vendor(session: Session, vendor: str) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    found = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, vendor)
    return _confirm(session, found, back=url_for("hierarchy.vendor", code=vendor))


@pages.route("/admin/remove/<vendor>/<project>", methods=GET_POST)
@in_transaction
def project(session: Session, vendor: str, project: str) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    found = project_for(session, actor(), Action.MANAGE_HIERARCHY, vendor, project)
    return _confirm(session, found, back=url_for("hierarchy.vendor", code=vendor))


@pages.get("/admin/removals")
@in_transaction
def receipts(session: Session) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    page = page_of(session, select(Removal), Removal.seq, descending=True)
    shown = [RemovalOut.of(session, each) for each in page.items]
    return render("removals/list.html", removals=shown, next=page.next)


@pages.get("/admin/removals/<uuid:id>")
@in_transaction
def receipt(session: Session, id: uuid.UUID) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    shown = RemovalOut.of(session, stored := find_removal(session, id))
    files = page_of(session, files_of(stored), File.seq)
    return render("removals/receipt.html", removal=shown, files=files, busy=shown.state in OPEN)


def _confirm(session: Session, named: removal.Removable, back: str) -> Reply:
    form, path = RemoveForm(), removal.path_of(named)
    form.path.label.text = f"To confirm, type {path}"
    if form.is_valid():
        if form.path.data != path:
            form.add_error(f"Type {path} exactly. Nothing has been removed.", "path")
        else:
            with form.catch_errors(session):
                done = removal.remove(session, named, actor=actor().email)
                return redirect(url_for(".receipt", id=done.id), 303)
    return render(
        "removals/confirm.html",
        form=form,
        kind=type(named).__name__.lower(),
        name=named.name,
        path=path,
        inventory=removal.inventory_of(session, named),
        back=back,
    )
