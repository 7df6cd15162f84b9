"""Responses that a browser saves as a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from urllib.parse import quote

from flask import Response

from lakedock.access import audit
from lakedock.errors import LakedockError
from lakedock.names import clean_file_name
from lakedock.sql import results, xlsx
from lakedock.sql.queries import Query
from lakedock.sql.result_files import MEDIA_TYPES, Batches, FileFormat, file_chunks
from lakedock.sql.trino import Row
from lakedock.sql.values import TrinoColumn
from webapp import transfers

_ROWS_WORTH_COUNTING = 20_000


def attachment(body: Iterable[bytes] | Iterable[str], name: str, mimetype: str) -> Response:
    """Send `body` as a download. `name` is made safe here, so a user may have typed it."""
    if isinstance(body, Iterator):
        transfers.admit()
    base = "".join(c if c.isprintable() else "_" for c in name.replace("\\", "/").split("/")[-1])
    disposition = (
        f"attachment; filename=\"{clean_file_name(name)}\"; filename*=UTF-8''{quote(base, safe='')}"
    )
    return Response(body, mimetype=mimetype, headers={"Content-Disposition": disposition})


def query_download(
    query: Query, stem: str, format: FileFormat, count: Callable[[], int], *, bom: bool = False
) -> Response:
    """`count` says how many rows are to come. It is called only for a large workbook."""
    with ExitStack() as until_sent:
        until_sent.callback(query.close, audit.FAILED)
        transfers.admit()
        columns, batches = results.stream(query)
        if format is FileFormat.XLSX:
            batches = _while_excel_can_hold(batches, count)
        response = rows_download(columns, batches, stem, format, bom=bom)
        until_sent.pop_all()
    response.call_on_close(query.close)
    return response


def rows_download(
    columns: Sequence[TrinoColumn],
    batches: Batches,
    stem: str,
    format: FileFormat,
    *,
    bom: bool = False,
) -> Response:
    """Stream a file. A failure midway aborts the connection, so a part cannot look complete."""
    chunks = file_chunks(format, columns, batches, bom=bom)
    first = next(chunks, b"")  # Until now, a failure can still set the HTTP status.

    def guarded() -> Iterator[bytes]:
        try:
            yield first
            yield from chunks
        except LakedockError as error:
            # The server logs what is raised here, and Trino's message can quote a cell.
            raise ConnectionAbortedError(f"A download broke off: {error.code}") from None

    return attachment(guarded(), f"{stem}.{format}", MEDIA_TYPES[format])


def _while_excel_can_hold(
    batches: Iterator[list[Row]], count: Callable[[], int]
) -> Iterator[list[Row]]:
    """Counting the rows takes a moment, and filling a sheet to find it too small takes minutes."""
    seen = 0
    for batch in batches:
        if seen <= _ROWS_WORTH_COUNTING < (seen := seen + len(batch)):
            xlsx.check_row_count(count())
        yield batch
