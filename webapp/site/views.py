"""Pages of saved views. Saving one calls Trino, so those routes keep no transaction open."""

from urllib.parse import urlsplit

from flask import Blueprint, request, url_for
from sqlalchemy.orm import Session
from wtforms import BooleanField

from lakedock import views
from lakedock.access import Action
from lakedock.access.policy import require_role
from lakedock.errors import ConflictError, UnavailableError
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.views import ViewStatus
from lakedock.views.state import BLOCKED
from registry_schema import View
from webapp.auth import actor
from webapp.paging import matching
from webapp.site import lineage, stats
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, search, success
from webapp.site.forms import Form, code_field
from webapp.site.rows import render_rows
from webapp.site.sql import sql_field

pages = Blueprint("views", __name__)

VIEW = "/views/<name>"
LAYERS = {
    Layer.GOLD: "The distinct rows of the latest run.",
    Layer.SILVER: "The latest run, trimmed and typed.",
    Layer.BRONZE: "The last three runs, as text.",
}
_BUSY = (ViewStatus.QUEUED, ViewStatus.BUILDING)


class ViewForm(Form):
    sql = sql_field(12)
    auto_refresh = BooleanField("Rebuild whenever what it reads changes", default=True)


class NewViewForm(ViewForm):
    name = code_field("view", "Name")


@pages.before_request
def _analysts_and_admins_only() -> None:
    require_role(actor(), Action.SAVE_VIEW)


@pages.get("/views")
@in_transaction
def index(session: Session) -> Reply:
    rows = views.visible_views(actor()).where(matching(search(), View.name, View.sql))
    page = page_of(session, rows, View.name)
    statuses = views.statuses_of(session, actor(), page.items)
    busy = any(status in _BUSY for status in statuses)
    return render("views/list.html", page=page, statuses=statuses, busy=busy)


@pages.route("/new-view", methods=GET_POST)  # Not below /views, where `new` is a valid name.
def new() -> Reply:
    form = NewViewForm(sql=request.form.get("sql"))  # The SQL page posts its text here.
    if form.is_valid():
        with form.catch_errors(fallback="sql", invalid_code="name", code_taken="name"):
            name, refreshes = form.name.data, form.auto_refresh.data
            views.create_view(actor(), name, form.sql.data, auto_refresh=refreshes)
            return success("The view is saved.", url_for(".view", name=name))
    return render("views/new.html", form=form)


@pages.get(VIEW)
@in_transaction
def view(session: Session, name: str) -> Reply:
    found = views.view_for(session, actor(), name)
    [status] = views.statuses_of(session, actor(), [found])
    is_open = _why_closed(session, found) is None
    return render(
        "views/view.html",
        view=found,
        status=status,
        busy=status in _BUSY,
        error=BLOCKED if status is ViewStatus.BLOCKED else found.error,
        is_open=is_open,
        layers=stats.layer_rows(found.table, LAYERS) if is_open else {},
        drawing=lineage.draw(found.table, views.lineage_of(session, actor(), found.table)),
        builds=views.builds_of(session, found, limit=20),
    )


@pages.get(f"{VIEW}/rows")
def rows(name: str) -> Reply:
    with transaction() as session:
        found = views.view_for(session, actor(), name)
        closed = _why_closed(session, found)
    if closed:
        return render("views/rows.html", view=found, closed=closed)
    return render_rows(
        "views/rows.html",
        found.table,
        LAYERS,
        view=found,
        api_url=url_for("api_views.read_view_rows", name=name),
        export_url=url_for("api_exports.export_view", name=name),
    )


@pages.get(f"{VIEW}/connect")
def connect(name: str) -> Reply:
    site = urlsplit(request.host_url)
    port = site.port or (443 if request.is_secure else 80)
    return render("views/connect.html", view=_find(name), site=site, port=port)


@pages.route(f"{VIEW}/edit", methods=GET_POST)
def edit(name: str) -> Reply:
    found = _find(name)
    form = ViewForm(sql=found.sql, auto_refresh=found.auto_refresh)
    if form.is_valid():
        with form.catch_errors(fallback="sql"):
            sql = None if form.sql.data == found.sql else form.sql.data
            views.update_view(actor(), name, sql=sql, auto_refresh=form.auto_refresh.data)
            return success("The changes are saved.", url_for(".view", name=name))
    return render("views/edit.html", view=found, form=form)


@pages.post(f"{VIEW}/rebuild")
def rebuild(name: str) -> Reply:
    views.rebuild_view(actor(), name)
    return success("A build is queued.", url_for(".view", name=name))


@pages.route(f"{VIEW}/delete", methods=GET_POST)
def delete(name: str) -> Reply:
    found, form = _find(name), Form()
    if form.is_valid():
        with form.catch_errors():
            views.delete_view(actor(), name)
            return success("The view is deleted.", url_for(".index"))
    return render("views/delete.html", view=found, form=form)


def _find(name: str) -> View:
    with transaction() as session:
        return views.view_for(session, actor(), name)


def _why_closed(session: Session, view: View) -> str | None:
    try:
        views.require_open(session, view)
    except (ConflictError, UnavailableError) as error:
        return error.message
    return None
