"""Refusing, before any route sees it, input that is too large or that PostgreSQL cannot hold."""

import json
import re
from typing import Any

from flask import Flask, Request, request

from lakedock.errors import InvalidError, NotFoundError, TooLargeError

MAX_BODY_BYTES = 2 * 1024 * 1024  # This limits every request except an upload.
MAX_UPLOAD_OVERHEAD = 16 * 1024  # What boundaries, headers and other fields may add to a file.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MAX_DEPTH = 32


def init_app(app: Flask) -> None:
    app.request_class = StrictRequest
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, MAX_FORM_MEMORY_SIZE=MAX_BODY_BYTES)
    app.before_request(_check_url)


class StrictRequest(Request):
    def get_json(self, force: bool = False, silent: bool = False, cache: bool = True) -> Any:
        """The body as a JSON object, whatever its content type says."""
        try:
            body = json.loads(body_text())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InvalidError("Send a JSON object as the body.", code="invalid_json")
        check_storable(body)
        return body


def body_text() -> str:
    """Return the whole body as text. A body that was cut short is refused."""
    data = request.get_data()
    if len(data) >= MAX_BODY_BYTES:
        raise TooLargeError(f"The body must be smaller than {MAX_BODY_BYTES // 1024**2} MB.")
    if len(data) < (request.content_length or 0):
        raise InvalidError("The request broke off. Send it again.", code="broken_off")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidError("Send the body as UTF-8.") from None


def least_upload_size() -> int:
    """The size that the request's file has at least, to judge it before it is read."""
    return max(0, (request.content_length or 0) - MAX_UPLOAD_OVERHEAD)


def check_storable(value: object, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise InvalidError("The body is nested too deeply.")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise InvalidError("Text may hold neither a NUL character nor half of a surrogate pair.")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            check_storable(item, depth + 1)


def _check_url() -> None:
    if _UNSTORABLE.search(request.path):
        raise NotFoundError("There is nothing at this address.")
    check_storable(request.args.to_dict(flat=False))
