"""Browsing a layer's rows. The filters and order are in the URL, so that it can be shared."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, flash, redirect, request
from wtforms import StringField

from lakedock.access import Action
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Masking
from lakedock.errors import ConflictError, InvalidError
from lakedock.names import Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.sql import personal, running
from lakedock.sql.as_of import has_past
from lakedock.sql.errors import MaskedColumnError
from lakedock.sql.filters import MAX_FILTERS, OPERATORS, Filter, FilterError, operators_for
from lakedock.sql.queries import Purpose
from lakedock.sql.rows import CursorError, RowPage, count_rows, read_page
from lakedock.sql.sealed_filters import read_filters, seal_filter
from lakedock.sql.selection import Selection, SortKey
from lakedock.sql.snapshots import ExpiredError
from webapp.auth import actor
from webapp.corrections import parse_day
from webapp.site.base import FOLDER, PAGE_SIZE, Reply, local_url, open_folder, render
from webapp.site.formatting import url_with
from webapp.site.forms import Form

pages = Blueprint("rows", __name__)

LAYERS = {
    Layer.GOLD: "Clean rows of all files, each once.",
    Layer.SILVER: "Clean, typed rows, with the file and row that each came from.",
    Layer.BRONZE: "Every record as text, exactly as it was sent.",
    Layer.QUARANTINE: "Rejected rows, with the reasons.",
}
_MAX_VALUE_LENGTH = 500  # An address must hold it.
_MAX_SKIP = 10**9


class FilterForm(Form):
    column = StringField()
    operator = StringField()
    value = StringField()

    def show(self, fault: FilterError) -> None:
        sent = fault.filter
        self.column.data, self.operator.data = sent.column, sent.operator
        self.value.data = "" if sent.is_hidden else sent.value
        self.add_error(fault.message, fault.part)


@pages.get(f"{FOLDER}/rows")
def folder_rows(**codes: str) -> Reply:
    with transaction() as session:
        folder = open_folder(session, Action.READ, codes)
        contract = folders.contract_of(session, folder)
    fields = protection_of(contract).fields
    # Bronze has every personal field encrypted, however gold masks it.
    readable = [f for f in fields if f.opens_for(actor().groups) and not folder.frozen_at]
    return render_rows(
        "folders/rows.html",
        folder.table,
        LAYERS,
        folder=folder,
        has_past=has_past(contract),
        described=folders.columns_of(folder),
        only_in_bronze=[field.name for field in readable if field.masking is not Masking.ENCRYPT],
    )


@pages.post("/filter")
def add_filter() -> Reply:
    """Take the filter form of a table with personal columns, whose values no address may hold."""
    form = request.form
    added = _written_filter(form)
    if form.get("column") in form.getlist("masked"):
        added = seal_filter(actor(), form.get("table", ""), Filter.parse(added))
    page = local_url(form.get("page"), "/")
    return redirect(f"{page}{'&' if '?' in page else '?'}{urlencode({'filter': added})}", 303)


def render_rows(
    template: str,
    table: str,
    layers: dict[Layer, str],
    *,
    order: tuple[SortKey, ...] = (),
    **context: Any,
) -> Reply:
    """Render a template that includes parts/rows.html. The context has a `folder` or a `view`."""
    args = request.args
    if "column" in args:
        cleared = dict.fromkeys(("column", "operator", "value", "cursor", "skip"))
        return redirect(
            url_with(filter=[*args.getlist("filter"), _written_filter(args)], **cleared)
        )

    layer = next((layer for layer in layers if layer == args.get("layer")), Layer.GOLD)
    form = FilterForm()
    context |= {"layer": layer, "layers": layers, "form": form}
    try:
        filters = read_filters(actor(), table, args.getlist("filter"))
        if len(filters) > MAX_FILTERS:
            raise InvalidError(f"Use at most {MAX_FILTERS} filters at once.")
        as_of = parse_day(args["asOf"]) if args.get("asOf") else None
        selection = Selection(table, layer, filters, args.get("sort") or None, order, as_of)
        selection, page = _read_without_faulty_filters(selection, form)
        count = page.offset + len(page.rows)
        if page.next or (page.offset and not page.rows):
            count = count_rows(actor(), selection, cursor=page.next)
    except (InvalidError, ConflictError, MaskedColumnError) as error:
        return render(template, problem=error, **context)
    with transaction() as session:
        queries = running.queries_of(session, actor())
    return render(
        template,
        selection=selection,
        page=page,
        count=count,
        sort_keys=selection.sort_keys(page.types) if page.types else (),
        operators=OPERATORS,
        operators_for=operators_for,
        downloads=[query for query in queries if query.action == Purpose.ROWS_DOWNLOAD],
        **context,
    )


def _written_filter(fields: Mapping[str, str]) -> str:
    """Join the form's three fields into one `filter` parameter."""
    typed = Filter.parse(f":{fields.get('operator')}:{fields.get('value', '')}")
    if len(typed.value) > _MAX_VALUE_LENGTH:
        raise InvalidError(f"A filter's value can have at most {_MAX_VALUE_LENGTH} characters.")
    return str(replace(typed, column=fields.get("column", "")))


def _read_without_faulty_filters(
    selection: Selection, form: FilterForm
) -> tuple[Selection, RowPage]:
    """Leave out each filter that cannot be used, and put the first back in the form."""
    while True:
        try:
            return selection, _read(selection)
        except FilterError as error:
            fault = error
        except MaskedColumnError as error:
            with transaction() as session:
                masked = personal.masked_columns(session, selection.name)
            suspects = [each for each in selection.filters if each.column in masked]
            if not suspects or (selection.sort or "").removeprefix("-") in masked:
                raise
            fault = FilterError(error.message, suspects[-1], "operator")
        if not form.errors:
            form.show(fault)
        kept = tuple(each for each in selection.filters if each != fault.filter)
        selection = replace(selection, filters=kept)


def _read(selection: Selection) -> RowPage:
    try:
        if cursor := request.args.get("cursor"):
            return read_page(actor(), selection, limit=PAGE_SIZE, cursor=cursor)
    except CursorError:
        pass  # It is a colleague's, so the same place is found in the table as it is now.
    except ExpiredError:
        flash("The table has changed, so these rows are from its latest version.")
    skip = min(max(request.args.get("skip", 0, type=int), 0), _MAX_SKIP)
    return read_page(actor(), selection, limit=PAGE_SIZE, skip=skip)
