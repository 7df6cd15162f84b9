"""Answers that a browser saves as a file."""

from collections.abc import Iterable
from urllib.parse import quote

from flask import Response

from lakedock.names import clean_file_name


def attachment(body: Iterable[bytes] | Iterable[str], name: str, mimetype: str) -> Response:
    """`name` may be anything that a user typed."""
    base = "".join(c if c.isprintable() else "_" for c in name.replace("\\", "/").split("/")[-1])
    disposition = (
        f"attachment; filename=\"{clean_file_name(name)}\"; filename*=UTF-8''{quote(base, safe='')}"
    )
    return Response(body, mimetype=mimetype, headers={"Content-Disposition": disposition})
