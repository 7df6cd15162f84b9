"""A table's rows and a file's rejected rows, for every role."""

from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from flask import Response
from pydantic import Field

from lakedock.access import Action, file_for, folder_for
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.sql import rejects, rows
from lakedock.sql.results import MAX_ROWS
from lakedock.sql.safe_csv import csv_chunks
from lakedock.sql.selection import Filter, Operator, Selection
from webapp.api.base import FILE, FOLDER, ByFolder, ById, Model, blueprint, content, respond
from webapp.api.query import BomParam, ColumnOut, FormatParams, json_or_csv
from webapp.auth import actor
from webapp.downloads import csv_attachment, csv_download

api = blueprint("rows")


class RowsParams(FormatParams):
    layer: Layer = Layer.GOLD
    limit: int | None = Field(
        None, ge=1, le=10**12, description=f"For JSON: 100 by default, and at most {MAX_ROWS:,}."
    )
    cursor: str | None = Field(None, description="The `next` of the page before.")
    filter: list[str] = Field(
        [], max_length=20, description=f"`column:operator:value`, with {', '.join(Operator)}."
    )
    sort: str | None = Field(None, description="A column, with `-` before it for descending.")


class RowsOut(Model):
    columns: list[ColumnOut]
    rows: list[list[Any]] = Field(description="Decimals, NaN and infinities are text.")
    next: str | None


@api.get(f"{FOLDER}/rows", responses={200: json_or_csv(RowsOut)})
def read_folder_rows(path: ByFolder, query: RowsParams) -> Response:
    """Page through one layer of a folder, or download it. A cursor keeps to its snapshot."""
    with transaction() as session:
        table = folder_for(session, actor(), Action.READ, path.codes).table
    return respond_rows(table, query)


@api.get(f"{FILE}/rejects", responses={200: content("text/csv")})
def download_rejects(path: ById, query: BomParam) -> Response:
    """Download a line for each fault of each rejected row: row, column, value and reason."""
    with transaction() as session:
        file = file_for(session, actor(), Action.READ, path.id)
    batches = rejects.all_rejects(actor(), file)
    # Fetch the first batch now, so that a failure can still set the HTTP status.
    first = next(batches)
    chunks = csv_chunks(rejects.Reject._fields, chain([first], batches), bom=query.bom)
    return csv_attachment(chunks, f"{PurePosixPath(file.name).stem}-rejects.csv")


def respond_rows(table: str, params: RowsParams) -> Response:
    selection = Selection(table, params.layer, tuple(map(Filter.parse, params.filter)), params.sort)
    cursor = params.cursor or None
    if params.format == "csv":
        name = f"{table}-{params.layer}.csv"
        query = rows.start_download(actor(), selection, limit=params.limit, cursor=cursor)
        if query is None:
            return csv_attachment([], name)
        return csv_download(query, name, bom=params.bom)
    page = rows.read_page(actor(), selection, limit=params.limit or 100, cursor=cursor)
    columns = ColumnOut.all_of(page.columns)
    return respond(RowsOut.model_construct(columns=columns, rows=page.rows, next=page.next))
