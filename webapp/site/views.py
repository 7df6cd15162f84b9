"""Pages of saved views. Saving one calls Trino, so those routes keep no transaction open."""

import hashlib
import uuid
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, request, url_for
from sqlalchemy.orm import Session
from wtforms import BooleanField, EmailField, HiddenField, RadioField, SelectField
from wtforms.validators import DataRequired, Optional

from lakedock import views
from lakedock.access import Action
from lakedock.access.groups import groups_in_use
from lakedock.access.policy import require_role
from lakedock.access.views import may_change
from lakedock.names import Layer
from lakedock.registry.db import transaction
from registry_schema import Repeats, View
from webapp.auth import actor
from webapp.paging import matching
from webapp.site import lineage, stats
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, search, success
from webapp.site.forms import EditForm, Form, code_field
from webapp.site.rows import render_rows
from webapp.site.sql import sql_field

pages = Blueprint("views", __name__)

VIEW = "/views/<name>"
LAYERS = {
    Layer.GOLD: "The rows of the latest run.",
    Layer.SILVER: "The latest run, with its id and time.",
    Layer.BRONZE: "The last three runs, as text.",
}


class WarningForm(Form):
    """A form that warns once of what a value would do, and takes it when it is sent again."""

    warned = HiddenField()

    def has_warned_of(self, value: str) -> bool:
        """Also notes that it is about to, in case the form is shown again."""
        sent, self.warned.data = self.warned.data, hashlib.sha256(value.encode()).hexdigest()
        return bool(sent == self.warned.data)

    def warn_of_breaks(self, change: views.ViewChange, field: str) -> None:
        if change.breaks:
            self.add_error(f"This would break {', '.join(change.breaks)}.", field)
        if change.ends_shares:
            self.add_error(
                "An admin has shared this view, or one that reads it, as it is now. After this "
                "edit those readers need grants for its datasets, until an admin shares it again.",
                field,
            )


class ViewFields(WarningForm):
    sql = sql_field(12)
    repeats = RadioField(
        "Repeated rows",
        [Optional()],
        choices={
            Repeats.KEEP.value: "Keep them, so that totals and counts equal the query's",
            Repeats.DROP.value: "Drop them, so that each row appears once",
        },
    )
    auto_refresh = BooleanField("Rebuild whenever what it reads changes", default=True)

    def answer(self) -> Repeats | None:
        return Repeats(self.repeats.data) if self.repeats.raw_data and self.repeats.data else None


class ViewForm(EditForm, ViewFields):
    keeps_typed = ("sql",)


class NewViewForm(ViewFields):
    name = code_field("view", "Name")


class ShareForm(Form):
    user = EmailField("An analyst's email address")
    group = SelectField("Or everyone in a group", default="")


class OwnerForm(EditForm, WarningForm):
    owner = EmailField(
        "Email address",
        [DataRequired("Enter an email address.")],
        description="The view builds with its owner's grants and groups.",
    )


@pages.before_request
def _analysts_and_admins_only() -> None:
    require_role(actor(), Action.SAVE_VIEW)


@pages.get("/views")
@in_transaction
def index(session: Session) -> Reply:
    rows = views.visible_views(actor()).where(matching(search(), View.name, View.sql))
    page = page_of(session, rows, View.name)
    states = views.states_of(session, actor(), page.items)
    return render("views/list.html", page=page, states=states, busy=any(s.is_busy for s in states))


@pages.route("/new-view", methods=GET_POST)  # Not below /views, where `new` is a valid name.
def new() -> Reply:
    form = NewViewForm(sql=request.form.get("sql"))  # The SQL page posts its text here.
    if form.is_valid():
        fields = {"invalid_code": "name", "code_taken": "name", views.RepeatsError.code: "repeats"}
        with form.catch_errors(fallback="sql", **fields):
            name, refreshes = form.name.data, form.auto_refresh.data
            views.create_view(
                actor(), name, form.sql.data, auto_refresh=refreshes, repeats=form.answer()
            )
            return success("The view is saved.", url_for(".view", name=name))
    return render("views/new.html", form=form)


@pages.get(VIEW)
@in_transaction
def view(session: Session, name: str) -> Reply:
    found = views.view_for(session, actor(), name)
    about = _about(session, found)
    return render(
        "views/view.html",
        **about,
        layers={} if about["state"].closed else stats.layer_rows(found.table, LAYERS),
        drawing=lineage.draw(found.table, views.lineage_of(session, actor(), found.table)),
        builds=views.builds_of(session, found, limit=20),
    )


@pages.get(f"{VIEW}/rows")
def rows(name: str) -> Reply:
    with transaction() as session:
        found = views.view_for(session, actor(), name)
        about = _about(session, found)
    if about["state"].closed:
        return render("views/rows.html", **about)
    return render_rows("views/rows.html", found.table, LAYERS, order=views.order_of(found), **about)


@pages.get(f"{VIEW}/connect")
@in_transaction
def connect(session: Session, name: str) -> Reply:
    about = _about(session, views.view_for(session, actor(), name))
    site = urlsplit(request.host_url)
    port = site.port or (443 if request.is_secure else 80)
    return render("views/connect.html", **about, site=site, port=port)


@pages.route(f"{VIEW}/edit", methods=GET_POST)
def edit(name: str) -> Reply:
    with transaction() as session:
        found = views.own_view(session, actor(), name)
        about = _about(session, found)
    form = ViewForm(sql=found.sql, auto_refresh=found.auto_refresh, repeats=found.repeats.value)
    is_risky = False
    if form.is_valid():
        with form.catch_errors(fallback="sql", **{views.RepeatsError.code: "repeats"}):
            change = views.plan_change(actor(), name, sql=form.sql.data)
            answer, is_risky = form.answer(), bool(change.breaks or change.ends_shares)
            is_new = not form.has_warned_of(form.sql.data)
            if is_new:
                form.warn_of_breaks(change, "sql")
            # An earlier choice to drop repeats was made for other SQL.
            is_open = answer is None or (is_new and answer is found.repeats)
            if change.query and is_open and found.repeats is Repeats.DROP:
                form.repeats.data = None
                views.require_no_repeats(actor(), change.query)
                form.repeats.data = found.repeats.value
            if not form.sql.errors:
                views.update_view(
                    actor(), change, auto_refresh=form.auto_refresh.data, repeats=answer
                )
                return success("The changes are saved.", url_for(".view", name=name))
    return render("views/edit.html", **about, form=form, is_risky=is_risky)


@pages.route(f"{VIEW}/sharing", methods=GET_POST)
def sharing(name: str) -> Reply:
    form = ShareForm()
    with transaction() as session:
        owner_form = OwnerForm(owner=views.own_view(session, actor(), name).owner.email)
        groups = [group.name for group in groups_in_use(session).values() if group.members]
        form.group.choices = [("", "Choose…"), *((group, group) for group in groups)]
        if form.is_valid():
            with form.catch_errors(session, fallback="user"):
                user, group = form.user.data or None, form.group.data or None
                views.share_view(session, actor(), name, user=user, group=group)
                return success("The view is shared.", request.path)
    if owner_form.is_valid():
        with owner_form.catch_errors(fallback="owner"):
            change = views.plan_change(actor(), name, owner=owner_form.owner.data)
            if not change.breaks or owner_form.has_warned_of(owner_form.owner.data):
                views.update_view(actor(), change)
                return success("The view has its new owner.", request.path)
            owner_form.warn_of_breaks(change, "owner")
    with transaction() as session:
        found = views.own_view(session, actor(), name)
        return render(
            "views/sharing.html",
            **_about(session, found),
            shares=views.shares_of(session, found),
            form=form,
            owner_form=owner_form,
        )


@pages.post(f"{VIEW}/shares/<uuid:id>/remove")
@in_transaction
def unshare(session: Session, name: str, id: uuid.UUID) -> Reply:
    views.unshare_view(session, actor(), name, id)
    return success("The share is removed.", url_for(".sharing", name=name))


@pages.post(f"{VIEW}/rebuild")
def rebuild(name: str) -> Reply:
    views.rebuild_view(actor(), name)
    return success("A build is queued.", url_for(".view", name=name))


@pages.route(f"{VIEW}/delete", methods=GET_POST)
def delete(name: str) -> Reply:
    with transaction() as session:
        found = views.own_view(session, actor(), name)
        readers = views.readers_of(session, actor(), found)
    form = Form()
    if form.is_valid():
        with form.catch_errors():
            views.delete_view(actor(), name)
            return success("The view is deleted.", url_for(".index"))
    return render("views/delete.html", view=found, form=form, readers=readers)


def _about(session: Session, view: View) -> dict[str, Any]:
    """What every tab shows."""
    [state] = views.states_of(session, actor(), [view])
    return {"view": view, "state": state, "may_change": may_change(actor(), view)}
