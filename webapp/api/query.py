"""Running SQL with one request, for programs that have no Trino client and for the SQL page."""

import uuid
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self

from flask import Response
from pydantic import Field

from lakedock.access import Action
from lakedock.access.policy import not_found
from lakedock.registry.db import transaction
from lakedock.sql import queries, results, running
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.result_files import MEDIA_TYPES, FileFormat
from lakedock.sql.trino import Context
from webapp import transfers
from webapp.api.base import (
    ById,
    JsonBody,
    Listing,
    Model,
    blueprint,
    content,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.downloads import query_download

api = blueprint("query")


class BomParam(Model):
    bom: bool = Field(False, description="Start CSV with the byte order mark that Excel needs.")


class FormatParams(BomParam):
    format: Literal["json", "csv", "xlsx", "parquet"] = Field(
        "json", description="All but JSON give every row, as a file."
    )


class QueryIn(JsonBody):
    sql: str
    limit: int | None = Field(
        None, ge=0, description=f"For JSON: 1,000 by default, and at most {results.MAX_ROWS:,}."
    )
    default_schema: str | None = Field(
        None, alias="schema", pattern=r"^[a-z_]+$", description="For tables named without one."
    )
    id: uuid.UUID | None = Field(None, description="Choose one to be able to cancel the query.")


class ColumnOut(Model):
    name: str
    type: str

    @classmethod
    def all_of(cls, columns: Iterable[results.ResultColumn]) -> list[Self]:
        return [cls(name=name, type=kind) for name, kind in columns]


class QueryOut(Model):
    columns: list[ColumnOut]
    rows: list[list[Any]] = Field(description="Decimals, NaN and infinities are text.")
    truncated: bool


class RunningOut(Model):
    id: uuid.UUID
    action: str = Field(description="As in the audit log.")
    sql: str = Field(description="With `?` for each literal.")
    tables: list[str]
    started_at: datetime


def json_or_csv(model: type[Model]) -> dict[str, Any]:
    return json_or_files(model, "columns", *MEDIA_TYPES.values())


def json_or_files(model: type[Model], list_field: str, *media_types: str) -> dict[str, Any]:
    # The items' schema is inlined, because flask-openapi would not resolve a reference to it.
    schema = model.model_json_schema(mode="serialization")
    [schema["properties"][list_field]["items"]] = schema.pop("$defs").values()
    return {"content": {"application/json": {"schema": schema}, **content(*media_types)["content"]}}


@api.post("/query", responses={200: json_or_csv(QueryOut)})
@requires(Action.QUERY)
def run_query(body: QueryIn, query: FormatParams) -> Response:
    """Run one read-only statement."""
    context = Context(actor().email, schema=body.default_schema)
    purpose = Purpose.SQL if query.format == "json" else Purpose.SQL_DOWNLOAD
    started = Query.start(actor(), body.sql, context, purpose=purpose, query_id=body.id)
    if query.format != "json":
        count = partial(results.count_for_excel, started, context)
        return query_download(started, "query", FileFormat(query.format), count, bom=query.bom)
    transfers.end_turn()  # Trino may queue it, and each user's queries have a limit.
    result = results.gather(started, 1000 if body.limit is None else body.limit)
    columns = ColumnOut.all_of(result.columns)
    return respond(
        QueryOut.model_construct(columns=columns, rows=result.rows, truncated=result.truncated)
    )


@api.get("/query", responses={200: Listing[RunningOut]})
@requires(Action.QUERY)
def list_running_queries() -> Response:
    """List your own queries and downloads that are running, oldest first."""
    with transaction() as session:
        found = running.queries_of(session, actor())
        return listing((RunningOut.model_validate(q, from_attributes=True) for q in found), None)


@api.delete("/query/<uuid:id>", responses={204: None})
@requires(Action.QUERY)
def cancel_query(path: ById) -> Response:
    """Cancel a query of your own, by the `id` that you gave it or that the list shows."""
    if not queries.cancel(actor(), path.id):
        raise not_found("running query")
    return Response(status=204)
