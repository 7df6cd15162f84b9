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
from lakedock.sql.filters import MAX_FILTERS, Operator
from lakedock.sql.rejects import Reject
from lakedock.sql.result_files import MEDIA_TYPES, FileFormat
from lakedock.sql.results import MAX_ROWS
from lakedock.sql.sealed_filters import read_filters
from lakedock.sql.selection import Selection, SortKey
from lakedock.sql.values import simple_column
from webapp.api.base import FILE, FOLDER, ByFolder, ById, Model, blueprint, content, respond
from webapp.api.query import BomParam, ColumnOut, FormatParams, json_or_csv
from webapp.auth import actor
from webapp.corrections import parse_day
from webapp.downloads import query_download, rows_download

api = blueprint("rows")


class RowsParams(FormatParams):
    layer: Layer = Layer.GOLD
    limit: int | None = Field(
        None, ge=1, le=10**12, description=f"For JSON: 100 by default, and at most {MAX_ROWS:,}."
    )
    cursor: str | None = Field(None, description="The `next` of the page before.")
    filter: list[str] = Field(
        [],
        max_length=MAX_FILTERS,
        description=f"`column:operator:value`, with {', '.join(Operator)}.",
    )
    sort: str | None = Field(None, description="A column, with `-` before it for descending.")
    as_of: str | None = Field(
        None,
        description="Gold as it held at the end of this day, for a folder with a key.",
        json_schema_extra={"format": "date"},
    )


class RejectsParams(BomParam):
    format: FileFormat = FileFormat.CSV


class RowsOut(Model):
    columns: list[ColumnOut]
    rows: list[list[Any]] = Field(description="Decimals, NaN and infinities are text.")
    next: str | None
    stale: bool = Field(False, description="A build upstream of this view has failed.")
    caveats: list[str] | None = Field(
        None,
        description="With `asOf`, where the rows may not be exact.",
        exclude_if=lambda given: given is None,
    )


@api.get(f"{FOLDER}/rows", responses={200: json_or_csv(RowsOut)})
def read_folder_rows(path: ByFolder, query: RowsParams) -> Response:
    """Page through one layer of a folder, or download it. A cursor keeps to its snapshot."""
    with transaction() as session:
        table = folder_for(session, actor(), Action.READ, path.codes).table
    return respond_rows(table, query)


@api.get(f"{FILE}/rejects", responses={200: content(*MEDIA_TYPES.values())})
def download_rejects(path: ById, query: RejectsParams) -> Response:
    """Download a line for each fault of each rejected row: row, column, value and reason."""
    with transaction() as session:
        file = file_for(session, actor(), Action.READ, path.id)
    batches = rejects.all_rejects(actor(), file)
    # Fetch the first batch now, so that a failure can still set the HTTP status.
    first = next(batches)
    columns = [simple_column(n, "bigint" if n == "row" else "varchar") for n in Reject._fields]
    stem = f"{PurePosixPath(file.name).stem}-rejects"
    return rows_download(columns, chain([first], batches), stem, query.format, bom=query.bom)


def respond_rows(
    table: str, params: RowsParams, *, order: tuple[SortKey, ...] = (), stale: bool = False
) -> Response:
    filters = read_filters(actor(), table, params.filter)
    as_of = None if params.as_of is None else parse_day(params.as_of)
    selection = Selection(table, params.layer, filters, params.sort, order, as_of)
    if params.format != "json":
        return _download(selection, FileFormat(params.format), params)
    page = rows.read_page(actor(), selection, limit=params.limit or 100, cursor=params.cursor)
    columns = ColumnOut.all_of(page.columns)
    return respond(
        RowsOut.model_construct(
            columns=columns,
            rows=page.rows,
            next=page.next,
            stale=stale,
            caveats=list(page.caveats) if as_of else None,
        )
    )


def _download(selection: Selection, format: FileFormat, params: RowsParams) -> Response:
    limit, cursor = params.limit, params.cursor or None
    stem = f"{selection.table}-{selection.layer}"
    stem += f"-as-of-{selection.as_of}" if selection.as_of else ""
    query = rows.start_download(actor(), selection, limit=limit, cursor=cursor)
    if query is None:
        return rows_download([], [], stem, format)

    def count() -> int:
        remaining = rows.count_rows(actor(), selection, cursor=cursor, from_cursor=True)
        return min(remaining, limit or remaining)

    return query_download(query, stem, format, count, bom=params.bom)
