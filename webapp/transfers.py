"""Keeping requests that wait for a client apart from those that the site is working on.

A request takes one of its worker's few turns only once its body has arrived, and gives the turn
back before its answer is sent. An upload or a download holds no turn, and is counted here instead.
"""

import time
from contextlib import ExitStack, suppress

from flask import Flask, Response, current_app, g, request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from lakedock.access import Actor
from lakedock.errors import InvalidError, TooManyError
from lakedock.settings import get_settings
from lakedock.sql.execution import wait_listeners
from webapp.server.slots import Slots
from webapp.server.worker import Exchange, current_exchange

# These routes stream their bodies. Any other is given a body that has arrived whole.
UPLOAD_ENDPOINTS = {
    "api_files.upload_file",
    "api_inbox.upload_to_inbox",
    "uploads.upload",
    "inbox.upload",
}
_LARGE_ANSWER_BYTES = 1024 * 1024
_WAIT_SECONDS = 3.0  # Long enough for a burst of small files to pass without a refusal.
_POLL_SECONDS = 0.05
_RETRY_SECONDS = 5


def init_app(app: Flask) -> None:
    """Call this before any part whose hooks read the body or the registry."""
    app.extensions["transfer_slots"] = Slots()
    app.before_request(_begin_turn)
    app.after_request(_count_large_answer)
    app.teardown_request(lambda _: end_turn())
    wait_listeners.add(end_turn)


def admit() -> None:
    """Count this request as one of its user's transfers until its answer is sent, or refuse it.

    It may wait a moment, so call it outside a transaction. A second call does nothing.
    """
    exchange = current_exchange()
    if exchange is None or exchange.client.is_transfer:
        return
    exchange.end_turn()
    user: Actor = g.actor
    if not (full := _take_slots(user, exchange)):
        return
    with ExitStack() as waiting:
        # A request that waits holds a connection, so these are limited too.
        if _slots().take(f"waiting {_party(user)}", get_settings().max_transfers_per_user, waiting):
            deadline = time.monotonic() + _WAIT_SECONDS
            while full and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                full = _take_slots(user, exchange)
    if full:
        raise TooManyError(
            f"{full} This one can start when another has ended.",
            code="too_many_transfers",
            retry_after=_RETRY_SECONDS,
        )


def end_turn() -> None:
    """Let another request be worked on, before a long wait that has a limit of its own."""
    if exchange := current_exchange():
        exchange.end_turn()


def has_stalled() -> bool:
    exchange = current_exchange()
    return exchange is not None and exchange.client.has_stalled


def _begin_turn() -> None:
    if (exchange := current_exchange()) is None:
        return
    if request.endpoint not in UPLOAD_ENDPOINTS or request.mimetype != "multipart/form-data":
        try:
            with suppress(RequestEntityTooLarge):  # The route refuses it, after the check of user.
                request.get_data()
        except ClientDisconnected:
            raise InvalidError("The request broke off. Send it again.", code="broken_off") from None
    exchange.take_turn()


def _count_large_answer(response: Response) -> Response:
    """A large result stays in memory for as long as its client takes to read it."""
    is_large = response.is_sequence and (response.content_length or 0) > _LARGE_ANSWER_BYTES
    if is_large and response.status_code == 200 and "actor" in g:
        try:
            admit()
        except TooManyError as error:
            return current_app.make_response(current_app.handle_user_exception(error))
    return response


def _take_slots(user: Actor, exchange: Exchange) -> str | None:
    """Take a slot under each limit, or none. Return which limit is reached, if one is."""
    settings, slots = get_settings(), _slots()
    with ExitStack() as taken:
        limit = settings.max_transfers_per_user
        if not (nth := slots.take(f"user {user.id}", limit, taken)):
            return f"You have {limit} uploads and downloads under way, which is the limit."
        if user.vendor:
            limit = settings.max_transfers_per_vendor
            if not (nth := slots.take(_party(user), limit, taken)):
                return (
                    f"Your vendor has {limit} uploads and downloads under way, which is the limit."
                )
        # A quarter is kept for first transfers, so that a few busy parties cannot take them all.
        kept = 0 if nth == 1 else settings.max_transfers // 4
        if not slots.take("site", settings.max_transfers - kept, taken):
            return "The site has as many uploads and downloads under way as it can take."
        exchange.begin_transfer(taken.pop_all())
    return None


def _party(user: Actor) -> str:
    return f"vendor {user.vendor}" if user.vendor else f"user {user.id}"


def _slots() -> Slots:
    slots: Slots = current_app.extensions["transfer_slots"]
    return slots
