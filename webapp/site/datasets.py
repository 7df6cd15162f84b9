"""Finding a folder, adding one, and reading what it holds."""

from itertools import chain

from flask import Blueprint, redirect, request, url_for
from sqlalchemy import ColumnElement, Text, cast, func
from sqlalchemy.dialects.postgresql import JSONPATH
from sqlalchemy.orm import Session, defer
from wtforms import SelectField

from lakedock import views
from lakedock.access import Action, hierarchy, project_for, require
from lakedock.access.policy import may, visible_folders, visible_projects
from lakedock.names import Layer
from lakedock.registry import folders
from lakedock.storage.row_counts import row_counts
from registry_schema import Folder, Project, Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.reading_settings import may_change_reading, requested_reading
from webapp.site import lineage, stats
from webapp.site.attention import Attention, late_ids
from webapp.site.base import (
    FOLDER,
    GET_POST,
    Reply,
    folder_url,
    in_transaction,
    open_folder,
    page_of,
    render,
    search,
    success,
)
from webapp.site.forms import Form, code_field, name_field, with_code
from webapp.site.remedies import RemedyForm, for_lookalike

pages = Blueprint("datasets", __name__)


class FolderForm(Form):
    project = SelectField("Project")
    name = name_field(description="What its files hold, such as Weekly orders.")
    code = code_field("folder")


def dataset_matching(words: str) -> ColumnElement[bool]:
    """Search the names, the table name and the columns. Needs the joins of `visible_folders`."""
    table = func.concat_ws("__", Vendor.code, Project.code, Folder.code, type_=Text)
    columns = func.jsonb_path_query_array(Folder.schema, cast("$.columns[*].name", JSONPATH))
    return matching(words, Folder.name, Project.name, Vendor.name, table, columns.cast(Text))


@pages.get("/")
@in_transaction
def home(session: Session) -> Reply:
    rows = visible_folders(actor()).where(dataset_matching(search()))
    is_told = may(actor(), Action.MANAGE_CONTRACT)
    if not is_told:
        rows = rows.options(defer(Folder.schema))
    if vendor := request.args.get("vendor"):
        rows = rows.where(Vendor.code == vendor)
    if project := request.args.get("project"):
        rows = rows.where(Project.code == project)
    page = page_of(session, rows, Vendor.code, Project.code, Folder.code)
    is_first_page = may(actor(), Action.OVERSEE) and not any(request.args.values())
    return render(
        "folders/list.html",
        page=page,
        attention=Attention.load(session) if is_first_page else None,
        late=late_ids(session, page.items),
        totals=stats.totals_of(session, page.items),
        gold_rows=row_counts(Layer.GOLD, [each.table for each in page.items]),
        unmarked={each.id: folders.looks_personal(session, each) for each in page.items if is_told},
    )


@pages.route("/folders/new", methods=GET_POST)
@in_transaction
def new_folder(session: Session) -> Reply:
    require(session, actor(), Action.CREATE_FOLDER)
    form = FolderForm(project=request.args.get("project"))
    projects = session.scalars(visible_projects(actor()).order_by(Vendor.name, Project.name))
    form.project.choices = {
        f"{each.vendor.code}/{each.code}": f"{with_code(each.vendor)} / {each.name}"
        for each in projects
    }
    if form.is_valid():
        project = project_for(session, actor(), Action.CREATE_FOLDER, *form.project.data.split("/"))
        with form.catch_errors(session, fallback="code"):
            folder = hierarchy.create_folder(
                session, project, form.code.data, form.name.data, by=actor().email
            )
            return success("The folder is ready for files.", folder_url("uploads.files", folder))
    return render("folders/new.html", form=form)


@pages.route(FOLDER, methods=GET_POST)
@in_transaction
def overview(session: Session, /, **codes: str) -> Reply:
    action = Action.SET_READING if request.method == "POST" else Action.READ
    folder = open_folder(session, action, codes)
    columns, uploads = folders.columns_of(folder), stats.latest_uploads(session, folder)
    lookalikes = stats.lookalikes(session, folder, uploads)
    chosen = requested_reading(session, folder).get("types", {}) if lookalikes else {}
    offers = {
        column.name: for_lookalike(column.name, lookalikes[column.name], column.rule_type)
        for column in columns
        if column.name in lookalikes and column.name not in chosen
    }
    remedy_form = RemedyForm()
    if job := remedy_form.apply(session, folder, chain.from_iterable(offers.values())):
        return redirect(url_for("settings.rebuild", id=job.id), 303)
    return render(
        "folders/overview.html",
        folder=folder,
        columns=columns,
        contract=folders.contract_of(session, folder),
        unmarked=folders.looks_personal(session, folder),
        blanks=stats.blank_shares(session, folder, columns),
        totals=stats.totals_of(session, [folder])[folder.id],
        uploads=uploads,
        lookalikes=lookalikes,
        offers=offers,
        remedy_form=remedy_form,
        may_fix=bool(offers) and may_change_reading(session, folder),
        drawing=lineage.draw(folder.table, views.lineage_of(session, actor(), folder.table)),
        layers=stats.layer_rows(folder.table),
    )
