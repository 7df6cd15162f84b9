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
from lakedock.sql.results import MOST_ROWS
from lakedock.sql.safe_csv import csv_chunks
from lakedock.sql.selection import Filter, Operator, Selection
from webapp.api.base import FILE, FOLDER, ByFolder, ById, Model, answer, blueprint, content
from webapp.api.query import ColumnOut, Formatted, Marked, json_or_csv
from webapp.auth import actor
from webapp.downloads import csv_attachment, csv_download

api = blueprint("rows")


class RowsWanted(Formatted):
    layer: Layer = Layer.GOLD
    limit: int | None = Field(
        None, ge=1, le=10**12, description=f"For JSON: 100 by default, and at most {MOST_ROWS:,}."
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
def read_folder_rows(path: ByFolder, query: RowsWanted) -> Response:
    """Page through one layer of a folder, or download it. A cursor keeps to its snapshot."""
    with transaction() as session:
        table = folder_for(session, actor(), Action.READ, path.codes).table
    return answer_rows(table, query)


@api.get(f"{FILE}/rejects", responses={200: content("text/csv")})
def download_rejects(path: ById, query: Marked) -> Response:
    """Download a line for each fault of each rejected row: row, column, value and reason."""
    with transaction() as session:
        file = file_for(session, actor(), Action.READ, path.id)
    batches = rejects.all_rejects(actor(), file)
    first = next(batches)  # Now, so that a failure can still set the status.
    chunks = csv_chunks(rejects.Reject._fields, chain([first], batches), bom=query.bom)
    return csv_attachment(chunks, f"{PurePosixPath(file.name).stem}-rejects.csv")


def answer_rows(table: str, wanted: RowsWanted) -> Response:
    selection = Selection(table, wanted.layer, tuple(map(Filter.parse, wanted.filter)), wanted.sort)
    cursor = wanted.cursor or None
    if wanted.format == "csv":
        name = f"{table}-{wanted.layer}.csv"
        query = rows.start_download(actor(), selection, limit=wanted.limit, cursor=cursor)
        if query is None:
            return csv_attachment([], name)
        return csv_download(query, name, bom=wanted.bom)
    page = rows.read_page(actor(), selection, limit=wanted.limit or 100, cursor=cursor)
    columns = ColumnOut.all_of(page.columns)
    return answer(RowsOut.model_construct(columns=columns, rows=page.rows, next=page.next))
