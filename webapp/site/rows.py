"""Browsing a layer's rows. The filters and order are in the URL, so that it can be shared."""

from typing import Any

from flask import Blueprint, redirect, request

from lakedock.access import Action
from lakedock.errors import ConflictError, InvalidError, LakedockError
from lakedock.names import Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.sql.errors import QueryError
from lakedock.sql.rows import count_rows, read_page
from lakedock.sql.selection import OPERATORS, Filter, Selection
from webapp.auth import actor
from webapp.site.base import FOLDER, PAGE_SIZE, Reply, folder_url, open_folder, render
from webapp.site.formatting import can, url_with

pages = Blueprint("rows", __name__)

LAYERS = {
    Layer.GOLD: "Clean rows of all files, each once.",
    Layer.SILVER: "Clean, typed rows, with the file and row that each came from.",
    Layer.BRONZE: "Every record as text, exactly as it was sent.",
    Layer.QUARANTINE: "Rejected rows, with the reasons.",
}
_MAX_FILTERS = 20
_WRONG_VALUE = {"INVALID_CAST_ARGUMENT", "INVALID_LITERAL", "NUMERIC_VALUE_OUT_OF_RANGE"}


@pages.get(f"{FOLDER}/rows")
def folder_rows(**codes: str) -> Reply:
    with transaction() as session:
        folder = open_folder(session, Action.READ, codes)
        contract = folders.contract_of(session, folder)
    return render_rows(
        "folders/rows.html",
        folder.table,
        LAYERS,
        folder=folder,
        described=folders.columns_of(folder),
        personal=contract.personal_fields if contract else {},
        api_url=folder_url("api_rows.read_folder_rows", folder),
        export_url=folder_url("api_exports.export_folder", folder),
    )


def render_rows(template: str, table: str, layers: dict[Layer, str], **context: Any) -> Reply:
    """Render a template that includes parts/rows.html."""
    args = request.args
    # The filter form sends three fields, which are joined here into one `filter` parameter.
    if "column" in args:
        added = f"{args['column']}:{args.get('operator')}:{args.get('value', '')}"
        cleared = dict.fromkeys(("column", "operator", "value", "cursor"))
        return redirect(url_with(filter=[*args.getlist("filter"), added], **cleared))

    layer = next((layer for layer in layers if layer == args.get("layer")), Layer.GOLD)
    context |= {"layer": layer, "layers": layers, "operators": OPERATORS}
    cursor = args.get("cursor") or None
    try:
        filters = tuple(map(Filter.parse, args.getlist("filter")[:_MAX_FILTERS]))
        selection = Selection(table, layer, filters, args.get("sort") or None)
        page = read_page(actor(), selection, limit=PAGE_SIZE, cursor=cursor)
        seen = page.offset + len(page.rows)
        count = count_rows(actor(), selection, cursor=page.next) if page.next else seen
    except (InvalidError, ConflictError) as error:
        return render(template, problem=_without_sql_types(error), **context)
    return render(template, selection=selection, page=page, count=count, **context)


def _without_sql_types(error: LakedockError) -> LakedockError:
    if isinstance(error, QueryError) and error.name in _WRONG_VALUE and not can("QUERY"):
        return InvalidError(
            "A filter's value does not fit its column. Write a number like 1234.5, and a date "
            "like 2025-01-31."
        )
    return error
