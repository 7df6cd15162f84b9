"""Finding a folder, adding one, and reading what it holds."""

from flask import Blueprint, request
from sqlalchemy import ColumnElement, Text, cast, func
from sqlalchemy.dialects.postgresql import JSONPATH
from sqlalchemy.orm import Session, defer
from wtforms import SelectField

from lakedock import views
from lakedock.access import Action, project_for, require
from lakedock.access.policy import visible_folders, visible_projects
from lakedock.registry import folders
from registry_schema import Folder, Project, Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.site import figures, lineage
from webapp.site.base import (
    FOLDER,
    FORM,
    Answer,
    done,
    folder_url,
    in_transaction,
    open_folder,
    page_of,
    search,
    show,
)
from webapp.site.forms import Form, code_field, name_field

pages = Blueprint("datasets", __name__)


class FolderForm(Form):
    project = SelectField("Project")
    name = name_field(description="What its files hold, such as Weekly orders.")
    code = code_field("folder")


def dataset_matching(words: str) -> ColumnElement[bool]:
    """Searches names, the table's name and its columns. Needs the joins of `visible_folders`."""
    table = func.concat_ws("__", Vendor.code, Project.code, Folder.code, type_=Text)
    columns = func.jsonb_path_query_array(Folder.schema, cast("$.columns[*].name", JSONPATH))
    return matching(words, Folder.name, Project.name, Vendor.name, table, columns.cast(Text))


@pages.get("/")
@in_transaction
def home(session: Session) -> Answer:
    rows = visible_folders(actor()).where(dataset_matching(search())).options(defer(Folder.schema))
    if vendor := request.args.get("vendor"):
        rows = rows.where(Vendor.code == vendor)
    if project := request.args.get("project"):
        rows = rows.where(Project.code == project)
    page = page_of(session, rows, Vendor.code, Project.code, Folder.code)
    return show("folders/list.html", page=page, totals=figures.totals_of(session, page.items))


@pages.route("/folders/new", methods=FORM)
@in_transaction
def new_folder(session: Session) -> Answer:
    require(session, actor(), Action.CREATE_FOLDER)
    form = FolderForm(project=request.args.get("project"))
    projects = session.scalars(visible_projects(actor()).order_by(Vendor.name, Project.name))
    form.project.choices = {
        f"{each.vendor.code}/{each.code}": f"{each.vendor.name} / {each.name}" for each in projects
    }
    if form.accepted():
        project = project_for(session, actor(), Action.CREATE_FOLDER, *form.project.data.split("/"))
        with form.reporting(session, otherwise="code"):
            folder = folders.create_folder(session, project, form.code.data, form.name.data)
            return done("The folder is ready for files.", folder_url("uploads.files", folder))
    return show("folders/new.html", form=form)


@pages.get(FOLDER)
@in_transaction
def overview(session: Session, /, **codes: str) -> Answer:
    folder = open_folder(session, Action.READ, codes)
    columns = folders.columns_of(folder)
    return show(
        "folders/overview.html",
        folder=folder,
        columns=columns,
        contract=folders.contract_of(session, folder),
        blanks=figures.blank_shares(session, folder, columns),
        totals=figures.totals_of(session, [folder])[folder.id],
        uploads=figures.latest_uploads(session, folder),
        drawing=lineage.draw(folder.table, views.links_of(session, actor(), folder.table)),
        layers=figures.layer_rows(folder.table),
    )
