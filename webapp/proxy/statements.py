"""Starting, paging and cancelling a statement. Any web worker can serve any step."""

import time
import uuid
from dataclasses import replace

from flask import Blueprint, Response, request

from lakedock.access import Actor
from lakedock.access.policy import not_found
from lakedock.errors import ForbiddenError, InvalidError, LakedockError, TooLargeError
from lakedock.sql import running
from lakedock.sql.errors import RefusedError, TooManyQueriesError
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.trino import Page
from webapp.auth import public
from webapp.incoming import body_text
from webapp.proxy import client
from webapp.proxy.answers import error_answer, page_answer

blueprint = Blueprint("proxy", __name__, url_prefix="/v1/statement")

# Clients print these when they come as Trino errors. Others keep their HTTP status.
_PRINTED = (ForbiddenError, InvalidError, TooLargeError, TooManyQueriesError)
_FIRST_ANSWER_SECONDS = 1.0
_FIRST_ANSWER_BYTES = 64 * 1024


# These routes find their user themselves, since clients have ways of their own to send a token.
@blueprint.post("")
@public
def start_statement() -> Response:
    actor = client.authenticate()
    try:
        query = _start(actor)
        page = _first_answer(query)
    except _PRINTED as error:
        if _is_wrong_role(error):
            raise
        return error_answer(error)
    return client.remember_extra_token(page_answer(page, _next_uri(query), query.statement))


@blueprint.get("/<token>")
@public
def read_page(token: str) -> Response:
    query = _resume(token)
    try:
        page = query.advance()
    except _PRINTED as error:
        return error_answer(error)
    return page_answer(page, _next_uri(query))


@blueprint.delete("/<token>")
@public
def cancel_statement(token: str) -> Response:
    _resume(token).close()
    return Response(status=204)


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


def _first_answer(query: Query) -> Page:
    """Trino's first pages as one, so that a small query costs its client a single request.

    Later pages pass one for one, because a client may ask again for the last that it was sent.
    """
    deadline = time.monotonic() + _FIRST_ANSWER_SECONDS
    whole = query.advance()
    while query.next_path and whole.size < _FIRST_ANSWER_BYTES and time.monotonic() < deadline:
        page = query.advance()
        if whole.rows:
            page.body["data"] = whole.rows + page.rows
        whole = replace(page, headers=whole.headers | page.headers, size=whole.size + page.size)
    return whole


def _next_uri(query: Query) -> str | None:
    if query.next_path is None:
        return None
    token = seal(_purpose(query.actor), [query.id.hex, query.next_path])
    return f"{request.url_root}v1/statement/{token}"


def _resume(token: str) -> Query:
    actor = client.authenticate()
    if (place := unseal(_purpose(actor), token)) is None:
        raise not_found("query")
    return Query.resume(actor, uuid.UUID(place[0]), place[1])


def _purpose(actor: Actor) -> str:
    return f"pages {actor.id}"
