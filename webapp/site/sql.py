"""The SQL page."""

import time
import uuid
from functools import partial
from typing import Any

from flask import Blueprint, jsonify, request, url_for
from sqlalchemy.orm import Session
from wtforms import TextAreaField
from wtforms.validators import DataRequired

from lakedock import views
from lakedock.access import Action
from lakedock.access.policy import require_role, visible_folders
from lakedock.errors import LakedockError
from lakedock.names import Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.sql import queries, running
from lakedock.sql.lexer import quote_name
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.result_files import FileFormat
from lakedock.sql.results import ResultColumn, count_for_excel, gather
from lakedock.sql.rights import Rights
from lakedock.sql.trino import Context
from registry_schema import Folder, Project, Vendor, View
from webapp import transfers
from webapp.auth import actor
from webapp.downloads import query_download
from webapp.errors import status_of
from webapp.paging import matching
from webapp.site import components
from webapp.site.base import GET_POST, Reply, local_url, page_of, render, search, success
from webapp.site.datasets import dataset_matching
from webapp.site.forms import Form, with_plain_line_ends

pages = Blueprint("sql", __name__)
pages.register_blueprint(components.pages)

ROWS_SHOWN = 500
_DOWNLOADS = {"download": FileFormat.CSV, "xlsx": FileFormat.XLSX, "parquet": FileFormat.PARQUET}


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
    # A link or another page's form fills the editor, and runs nothing.
    form = SqlForm(sql=request.values.get("sql", start))
    outcome: dict[str, Any] = {}
    if form.is_valid():
        began = time.monotonic()
        try:
            if format := _DOWNLOADS.get(request.form.get("step", "")):
                query = _start(form.sql.data, Purpose.SQL_DOWNLOAD)
                count = partial(count_for_excel, query, _context())
                return query_download(query, "query", format, count, bom=True)
            query = _start(form.sql.data, Purpose.SQL)
            transfers.end_turn()  # Trino may queue it, and each user's queries have a limit.
            outcome = {"result": gather(query, ROWS_SHOWN), "for_history": query.sealed_text}
            outcome["seconds"] = time.monotonic() - began
        except LakedockError as error:
            form.add_error(error.message, "sql")
            form.status = status_of(error)
    with transaction() as session:
        outcome["queries"] = running.queries_of(session, actor())
        return render("sql/editor.html", form=form, **outcome, **_schema(session))


@pages.get("/sql/tables")
def table_columns() -> Reply:
    """The names that the editor completes: each table's columns, with their types."""
    require_role(actor(), Action.QUERY)
    with transaction() as session:
        loaded = session.scalars(visible_folders(actor()).where(Folder.schema.is_not(None)))
        built = session.scalars(views.visible_views(actor()).where(View.built_at.is_not(None)))
        tables: dict[str, Any] = {f.table: _gold_columns(session, f) for f in loaded}
        tables |= {view.table: [(c["name"], c["type"]) for c in view.columns] for view in built}
    return jsonify(tables)


@pages.post("/queries/<uuid:id>/cancel")
def cancel(id: uuid.UUID) -> Reply:
    """Vendors come here too, for the downloads of their Rows pages."""
    message = "It is cancelled." if queries.cancel(actor(), id) else "It had already ended."
    return success(message, local_url(request.form.get("next"), url_for("datasets.home")))


def _context() -> Context:
    return Context(actor().email, schema=Layer.GOLD.value)


def _start(sql: str, purpose: Purpose) -> Query:
    query_id = request.form.get("query_id", type=uuid.UUID)
    return Query.start(actor(), sql, _context(), purpose=purpose, query_id=query_id)


def _gold_columns(session: Session, folder: Folder) -> list[ResultColumn]:
    columns = [(each.name, str(each.type)) for each in folders.columns_of(folder)]
    contract = folders.contract_of(session, folder)
    if history := contract and contract.history:
        names = (*history.columns[:3], history.surrogate_key, history.version)
        types = ("timestamp", "timestamp", "boolean", "string", "integer")
        columns += ((name, type) for name, type in zip(names, types, strict=True) if name)
    return [ResultColumn(*each) for each in columns]


def _schema(session: Session) -> dict[str, Any]:
    rows = visible_folders(actor()).where(Folder.schema.is_not(None), dataset_matching(search()))
    page = page_of(session, rows, Vendor.code, Project.code, Folder.code)
    named = views.visible_views(actor()).where(matching(search(), View.name))
    saved = page_of(session, named, View.name)
    tables: dict[str, Any] = {folder.table: _gold_columns(session, folder) for folder in page.items}
    tables |= {view.table: view.columns for view in saved.items}
    reasons = Rights.of(session, actor()).closed_views if saved.items else {}
    closed = {
        view.table: (view, reasons[view.table]) for view in saved.items if view.table in reasons
    }
    return {"tables": tables, "closed": closed, "more_tables": bool(page.next or saved.next)}
