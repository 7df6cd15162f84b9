"""Starting, paging and cancelling a statement. Any web worker can serve any step."""

import time
import uuid
from dataclasses import asdict

from flask import Blueprint, Response, jsonify, request

from lakedock.access import Action, Actor
from lakedock.access.policy import not_found, require_role
from lakedock.errors import ForbiddenError, InvalidError, LakedockError, TooLargeError
from lakedock.registry.db import transaction
from lakedock.sql import running, trino
from lakedock.sql.errors import RefusedError, TooManyQueriesError
from lakedock.sql.execution import Position
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.trino import TrinoPage
from webapp import rates
from webapp.auth import public
from webapp.incoming import body_text
from webapp.proxy import client
from webapp.proxy.responses import error_response, page_response, transaction_response

blueprint = Blueprint("proxy", __name__, url_prefix="/v1")

# These are sent as Trino errors, so that clients print them. Other errors keep their HTTP status.
_SENT_AS_TRINO_ERRORS = (ForbiddenError, InvalidError, TooLargeError, TooManyQueriesError)
_FIRST_PAGE_SECONDS = 1.0
_FIRST_PAGE_BYTES = 64 * 1024
_INFO = ("nodeVersion", "environment", "coordinator", "starting", "uptime")


# These routes are marked public and authenticate by themselves, since Trino clients send tokens in
# several ways.
@blueprint.post("/statement")
@public
def start_statement() -> Response:
    actor = client.authenticate()
    rates.count_for(actor)
    try:
        query = _start(actor)
        if query.statement and (step := query.statement.transaction):
            return transaction_response([*query.pages()][-1], step)
        page = _first_page(query)
    except _SENT_AS_TRINO_ERRORS as error:
        if _is_wrong_role(error):
            raise
        return error_response(error)
    response = page_response(page, _next_uri(query), query.statement)
    return client.remember_extra_token(response)


@blueprint.route("/statement", methods=["HEAD"])
@public
def validate_connection() -> Response:
    """JDBC asks this to learn whether a connection still works."""
    require_role(client.authenticate(), Action.QUERY)
    return Response()


@blueprint.get("/statement/<token>")
@public
def read_page(token: str) -> Response:
    query = _resume(token)
    if request.method == "HEAD":
        return _heartbeat(query)
    try:
        page = query.advance()
    except _SENT_AS_TRINO_ERRORS as error:
        return error_response(error)
    return page_response(page, _next_uri(query))


@blueprint.delete("/statement/<token>")
@public
def cancel_statement(token: str) -> Response:
    query = _resume(token)
    query.close()
    return Response(status=204)


@blueprint.get("/info")
@public
def server_info() -> Response:
    """Trino's version and state. Tools ask for it without credentials, as Trino lets them."""
    info = trino.server_info()
    return jsonify({key: info[key] for key in _INFO})


def _heartbeat(query: Query) -> Response:
    """Keep the query alive for a client that is busy with the page before."""
    with transaction() as session:
        is_wanted = running.touch(session, query.id, query.actor)
    if is_wanted and query.execution:
        trino.keep_alive(query.execution.position.first_path)
    else:
        query.close()
    return Response()


def _start(actor: Actor) -> Query:
    sql = body_text()
    try:
        client.check_claimed_user(actor)
        context = client.context_of(actor)
    except RefusedError as error:
        running.record_refusal(actor, Purpose.SQL, sql, error)
        raise
    return Query.start(actor, sql, context)


def _is_wrong_role(error: LakedockError) -> bool:
    return isinstance(error, ForbiddenError) and not isinstance(error, RefusedError)


def _first_page(query: Query) -> TrinoPage:
    """Merge Trino's first pages into one, so that a small query costs a single request.

    Later pages are passed on unmerged, because a client may ask again for the last one it was sent.
    """
    deadline = time.monotonic() + _FIRST_PAGE_SECONDS
    first = query.advance()
    while query.next_path and first.size < _FIRST_PAGE_BYTES and time.monotonic() < deadline:
        first = first.followed_by(query.advance())
    return first


def _next_uri(query: Query) -> str | None:
    if query.execution is None or query.next_path is None:
        return None
    if query.statement:
        query.execution.hand_over()
    token = seal(_seal_purpose(query.actor), [query.id.hex, asdict(query.execution.position)])
    return f"{request.url_root}v1/statement/{token}"


def _resume(token: str) -> Query:
    actor = client.authenticate()
    if (sealed := unseal(_seal_purpose(actor), token)) is None:
        raise not_found("query")
    query_id, position = sealed
    return Query.resume(actor, uuid.UUID(query_id), Position(**position))


def _seal_purpose(actor: Actor) -> str:
    # Trino lists tables for the user who began a query, so a scoped token resumes only its own.
    return f"position {actor.token_id if actor.scopes else actor.id}"
