"""The SQL page."""

import time
import uuid
from typing import Any

from flask import Blueprint, request
from sqlalchemy.orm import Session
from wtforms import TextAreaField
from wtforms.validators import DataRequired

from lakedock.access import Action
from lakedock.access.policy import require_role, visible_folders
from lakedock.errors import LakedockError
from lakedock.names import Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.sql.lexer import quote_name
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.results import gather
from lakedock.sql.trino import Context
from lakedock.views import visible_views
from registry_schema import Folder, Project, Vendor, View
from webapp.auth import actor
from webapp.downloads import csv_download
from webapp.errors import status_of
from webapp.paging import matching
from webapp.site.base import GET_POST, Reply, page_of, render, search
from webapp.site.datasets import dataset_matching
from webapp.site.forms import Form, with_plain_line_ends

pages = Blueprint("sql", __name__)

ROWS_SHOWN = 500


def sql_field(rows: int) -> TextAreaField:
    return TextAreaField(
        "SQL",
        [DataRequired("Enter a query.")],
        filters=[with_plain_line_ends],
        render_kw={"rows": rows, "spellcheck": "false", "autocapitalize": "none"},
    )


class SqlForm(Form):
    sql = sql_field(9)


@pages.route("/sql", methods=GET_POST)
def editor() -> Reply:
    require_role(actor(), Action.QUERY)
    table = request.args.get("table")
    start = f"SELECT *\nFROM gold.{quote_name(table)}\nLIMIT 100" if table else None
    form = SqlForm(sql=request.args.get("sql", start))  # A link fills the editor, and runs nothing.
    outcome: dict[str, Any] = {}
    if form.is_valid():
        began = time.monotonic()
        try:
            if request.form.get("step") == "download":
                return csv_download(_start(form, Purpose.SQL_DOWNLOAD), "query.csv", bom=True)
            result = gather(_start(form, Purpose.SQL), ROWS_SHOWN)
            outcome = {"result": result, "seconds": time.monotonic() - began}
        except LakedockError as error:
            form.add_error(error.message, "sql")
            form.status = status_of(error)
    with transaction() as session:
        return render("sql/editor.html", form=form, **outcome, **_schema(session))


def _start(form: SqlForm, purpose: Purpose) -> Query:
    context = Context(actor().email, schema=Layer.GOLD.value)
    query_id = request.form.get("query_id", type=uuid.UUID)
    return Query.start(actor(), form.sql.data, context, purpose=purpose, query_id=query_id)


def _schema(session: Session) -> dict[str, Any]:
    rows = visible_folders(actor()).where(Folder.schema.is_not(None), dataset_matching(search()))
    page = page_of(session, rows, Vendor.code, Project.code, Folder.code)
    built = visible_views(actor()).where(View.built_at.is_not(None), matching(search(), View.name))
    saved = page_of(session, built, View.name)
    tables: dict[str, Any] = {folder.table: folders.columns_of(folder) for folder in page.items}
    tables |= {view.table: view.columns for view in saved.items}
    return {"tables": tables, "more_tables": bool(page.next or saved.next)}
