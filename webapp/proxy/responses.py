"""Pages and errors in the shape that Trino's clients expect."""

import uuid
from typing import Any
from urllib.parse import quote_plus

import orjson
from flask import Response, request

from lakedock.errors import ForbiddenError, LakedockError
from lakedock.sql.errors import QueryError, TooLongError, TooManyQueriesError, UnparsedError
from lakedock.sql.statements import Statement
from lakedock.sql.trino import TrinoPage, blank_stats

_SESSION_HEADERS = (
    "X-Trino-Set-Catalog",
    "X-Trino-Set-Schema",
    "X-Trino-Set-Session",
    "X-Trino-Clear-Session",
    "X-Trino-Deallocated-Prepare",
)
# Trino's own name, code and type for each of our errors. The first that fits is taken.
_AS_TRINO = {
    UnparsedError: ("SYNTAX_ERROR", 1, "USER_ERROR"),
    ForbiddenError: ("PERMISSION_DENIED", 4, "USER_ERROR"),
    TooLongError: ("QUERY_TEXT_TOO_LARGE", 35, "USER_ERROR"),
    TooManyQueriesError: ("QUERY_QUEUE_FULL", 131074, "INSUFFICIENT_RESOURCES"),
    LakedockError: ("GENERIC_USER_ERROR", 0, "USER_ERROR"),
}


def page_response(
    page: TrinoPage, next_uri: str | None, statement: Statement | None = None
) -> Response:
    # JDBC fails on a statement that ends without columns, as PREPARE now and then does.
    more: dict[str, Any] = {"nextUri": next_uri} if next_uri else {"columns": page.columns}
    response = _response(page.body | more)
    for name in _SESSION_HEADERS:
        if value := page.headers.get(name.lower()):
            response.headers[name] = value
    if statement and statement.prepares and statement.inner:
        # Trino would return its own reformatted SQL, which is not the text that was checked.
        prepared = f"{quote_plus(statement.prepares)}={quote_plus(statement.inner.full_text)}"
        response.headers["X-Trino-Added-Prepare"] = prepared
    return response


def transaction_response(page: TrinoPage, step: str) -> Response:
    """What Trino answers to START TRANSACTION, COMMIT or ROLLBACK. The id stands for nothing."""
    about = {key: page.body[key] for key in ("id", "stats", "warnings")}
    response = _response(about | {"columns": [], "updateType": step})
    if step == "START TRANSACTION":
        response.headers["X-Trino-Started-Transaction-Id"] = str(uuid.uuid4())
    else:
        response.headers["X-Trino-Clear-Transaction-Id"] = "true"
    return response


def error_response(error: LakedockError) -> Response:
    name, code, kind = next(mapped for cls, mapped in _AS_TRINO.items() if isinstance(error, cls))
    message = f"Access Denied: {error.message}" if name == "PERMISSION_DENIED" else error.message
    failure: dict[str, Any] = {"errorName": name, "errorCode": code, "errorType": kind}
    if isinstance(error, QueryError):
        failure |= {"errorName": error.name, **{k: v for k, v in error.failure.items() if v}}
    if isinstance(error, UnparsedError):
        failure["errorLocation"] = {"lineNumber": error.line, "columnNumber": error.column}
    info = {
        "type": "io.trino.spi.TrinoException",
        "message": message,
        "suppressed": [],
        "stack": [],
    }
    failure |= {"message": message, "failureInfo": info}
    stats = blank_stats("FAILED")
    return _response({"id": uuid.uuid4().hex, "stats": stats, "error": failure, "warnings": []})


def _response(body: dict[str, Any]) -> Response:
    # Clients require an infoUri. Trino's own web UI is switched off, so this points to the site.
    return Response(orjson.dumps(body | {"infoUri": request.url_root}), mimetype="application/json")
