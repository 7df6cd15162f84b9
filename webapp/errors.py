"""Turns every error into a response: JSON for programs, and a page for people."""

import logging
import traceback
from typing import NoReturn

from flask import (
    Flask,
    Response,
    jsonify,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from pydantic import ValidationError
from sqlalchemy import exc
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from lakedock import errors
from lakedock.access.sign_in import ThrottledError
from lakedock.contracts import ContractError

log = logging.getLogger(__name__)

STATUSES = {
    errors.NotSignedInError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    ThrottledError: 429,
    errors.TooManyError: 429,
    errors.UnavailableError: 503,
}
_HTTP_ERRORS = {
    404: ("not_found", "There is nothing at this address."),
    405: ("method_not_allowed", "This address does not take that method."),
    413: ("too_large", "The request is too large."),
}


def init_app(app: Flask) -> None:
    app.register_error_handler(errors.LakedockError, _lakedock_error)
    app.register_error_handler(HTTPException, _http_error)
    for kind in (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
        app.register_error_handler(kind, _registry_down)
    app.register_error_handler(Exception, _unexpected)


def is_api_request() -> bool:
    return request.path.startswith(("/api/", "/v1/")) or request.path in ("/healthz", "/metrics")


def status_of(error: errors.LakedockError) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)


def raise_invalid(error: ValidationError) -> NoReturn:
    """Raise an error that names each invalid field, but not its value, which may be a password."""
    messages = (
        f"{'.'.join(map(str, detail['loc'])) or 'body'}: {detail['msg'].rstrip('.')}."
        for detail in error.errors()
    )
    raise errors.InvalidError(" ".join(messages).replace("Value error, ", "")) from None


def _lakedock_error(error: errors.LakedockError) -> Response:
    if isinstance(error, ContractError):
        problems = [{"line": each.line, "message": each.message} for each in error.problems]
        return _respond(422, error.code, error.message, problems=problems)
    response = _respond(status_of(error), error.code, error.message)
    if isinstance(error, errors.TooManyError):
        response.headers["Retry-After"] = str(error.retry_after)
    return response


def _http_error(error: HTTPException) -> Response:
    status = error.code or 500
    code, message = _HTTP_ERRORS.get(status, ("bad_request", error.description or error.name))
    response = _respond(status, code, message)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def _registry_down(error: Exception) -> Response:
    log.error("The registry is unavailable: %s", error)
    return _respond(503, "unavailable", "The registry cannot be reached. Try again in a minute.")


def _unexpected(error: Exception) -> Response:
    # The error's own text stays out of the log, since it may quote a cell.
    where = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s in %s\n%s", type(error).__name__, request.endpoint, where)
    return _respond(
        500, "internal", "Something went wrong on our side. Tell an admin if it recurs."
    )


def _respond(status: int, code: str, message: str, **more: object) -> Response:
    if not is_api_request() or _is_followed_link():
        return _error_page(status, message)
    response = jsonify(error={"code": code, "message": message, **more})
    response.status_code = status
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="Lakedock"'
    return response


def _is_followed_link() -> bool:
    """Whether a browser has gone to an address of the API, as the site's downloads make it do."""
    is_link = request.method == "GET" and request.path.startswith("/api/")
    wanted = request.accept_mimetypes.best_match(["application/json", "text/html"])
    return is_link and not request.authorization and wanted == "text/html"


def _error_page(status: int, message: str) -> Response:
    if status == 401:
        back = request.full_path.rstrip("?") if request.method == "GET" else "/"
        return make_response(
            redirect(url_for("account.sign_in", next=None if back == "/" else back))
        )
    return make_response(render_template("error.html", status=status, message=message), status)
