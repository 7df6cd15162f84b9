"""Which allowance of requests each request is counted against."""

from flask import Flask, g, request

from lakedock.access import Actor
from lakedock.access.credentials import digest
from lakedock.access.rates import count_request, forget_idle_callers

# The parts of routes that take something back.
_UNDOING = {"delete", "remove", "discard", "cancel", "revoke", "sign-out"}


def init_app(app: Flask) -> None:
    """Call this after `auth`, which finds the user."""
    app.before_request(_count)


def count_for(user: Actor) -> None:
    count_request(f"{user.id} {_allowance(user)}")


def _count() -> None:
    if "actor" in g:
        count_for(g.actor)
    # Of the public routes, only forms are counted. The proxy counts each statement by its user.
    elif request.method == "POST" and request.blueprint not in (None, "proxy"):
        forget_idle_callers()
        count_request(digest(request.remote_addr or ""))


def _allowance(user: Actor) -> str:
    """A program that runs wild must not keep its user from the site, or from deleting."""
    parts = request.url_rule.rule.split("/") if request.url_rule else ()
    if request.method == "DELETE" or _UNDOING.intersection(parts):
        return "deleting"
    if user.token_id:
        return "tokens"
    return "live pages" if request.method == "GET" and "X-Refresh" in request.headers else "site"
