"""Responses that a browser saves as a file."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from flask import Response

from lakedock.errors import LakedockError
from lakedock.names import clean_file_name
from lakedock.sql import results
from lakedock.sql.queries import Query
from lakedock.sql.safe_csv import csv_chunks


def attachment(body: Iterable[bytes] | Iterable[str], name: str, mimetype: str) -> Response:
    """Send `body` as a download. `name` is made safe here, so a user may have typed it."""
    base = "".join(c if c.isprintable() else "_" for c in name.replace("\\", "/").split("/")[-1])
    disposition = (
        f"attachment; filename=\"{clean_file_name(name)}\"; filename*=UTF-8''{quote(base, safe='')}"
    )
    return Response(body, mimetype=mimetype, headers={"Content-Disposition": disposition})


def csv_download(query: Query, name: str, *, bom: bool = False) -> Response:
    columns, batches = results.stream(query)
    response = csv_attachment(csv_chunks([c.name for c in columns], batches, bom=bom), name)
    response.call_on_close(query.close)
    return response


def csv_attachment(chunks: Iterable[bytes], name: str) -> Response:
    """Stream a CSV. A failure aborts the connection, so a partial file cannot look complete."""

    def guarded() -> Iterator[bytes]:
        try:
            yield from chunks
        except LakedockError as error:
            # The server logs what is raised here, and Trino's message can quote a cell.
            raise ConnectionAbortedError(f"A download broke off: {error.code}") from None

    return attachment(guarded(), name, "text/csv")
