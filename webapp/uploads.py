"""Streaming a multipart upload from the socket into the store, with no copy on disk."""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from flask import request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from werkzeug.exceptions import ClientDisconnected
from werkzeug.http import parse_options_header

from lakedock import intake
from lakedock.errors import InvalidError, TooLargeError
from webapp import transfers
from webapp.incoming import MAX_UPLOAD_OVERHEAD, least_upload_size

_CHUNK = 256 * 1024
_LONGEST_KEY = 255
_NO_FILE = "Choose a file to upload. Programs send it as the multipart field `file`."
_BROKEN_OFF = "The upload broke off before its end, so nothing was stored. Send the file again."
_STALLED = (
    "The upload stalled, so it was ended and nothing was stored. Check your connection, and send "
    "the file again."
)


def idempotency_key() -> str | None:
    """The request's Idempotency-Key. Keys of other ways in cannot be forged with it."""
    if (key := request.headers.get("Idempotency-Key")) is None:
        return None
    key = key.strip().strip('"')
    if not (0 < len(key) <= _LONGEST_KEY and key.isascii() and key.isprintable()):
        raise InvalidError(
            f"An Idempotency-Key is 1 to {_LONGEST_KEY} ASCII characters, such as a UUID.",
            code="invalid_idempotency_key",
        )
    return f"http {key}"


@dataclass(frozen=True)
class _Part:
    field: str
    filename: str | None


class UploadStream:
    """The request's `file` field as a stream. `fields` holds the fields that came before it.

    The stream ends only once the whole body has arrived intact. Otherwise reading raises.
    """

    def __init__(self) -> None:
        intake.check_declared_size(least_upload_size())
        transfers.admit()
        request.max_content_length = sys.maxsize  # `intake.receive` enforces the size limit itself.
        self.fields: dict[str, str] = {}
        self._events = _MultipartReader().events()
        self._buffer = bytearray()
        self.name = self._skip_to_file()
        self._chunks = self._file_chunks()

    def read(self, size: int, /) -> bytes:
        while len(self._buffer) < size and (chunk := next(self._chunks, None)) is not None:
            self._buffer += chunk
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _skip_to_file(self) -> str:
        field = ""
        for event in self._events:
            if isinstance(event, bytes):
                self.fields[field] = self.fields.get(field, "") + event.decode(errors="replace")
            elif event.field == "file" and event.filename:
                return event.filename
            else:
                field = event.field
        raise InvalidError(_NO_FILE, code="no_file")

    def _file_chunks(self) -> Iterator[bytes]:
        in_file = True
        for event in self._events:
            if isinstance(event, _Part):
                if event.filename:
                    raise InvalidError("Send one file in each request.", code="several_files")
                in_file = False
            elif in_file:
                yield event


class _MultipartReader:
    """Turns python-multipart's callbacks into a stream of parts, each followed by its bytes.

    Werkzeug's parser also takes a bare CR or LF before a boundary, so it cannot be byte-exact.
    """

    def __init__(self) -> None:
        self._ready: deque[_Part | bytes] = deque()
        self._header = bytearray()
        self._part = _Part("", None)
        self._file_bytes = 0
        self._ended = False

    def events(self) -> Iterator[_Part | bytes]:
        boundary = request.mimetype_params.get("boundary")
        if request.mimetype != "multipart/form-data" or not boundary:
            raise InvalidError(_NO_FILE, code="no_file")
        received = 0
        try:
            parser = self._parser(boundary)
            while chunk := request.stream.read(_CHUNK):
                parser.write(chunk)
                received += len(chunk)
                yield from self._ready
                self._ready.clear()
                if received - self._file_bytes > MAX_UPLOAD_OVERHEAD + _CHUNK:
                    raise TooLargeError("Send the file as the multipart field `file`, on its own.")
        except (FormParserError, UnicodeError):
            raise InvalidError("The body is not valid multipart/form-data.") from None
        except (ClientDisconnected, OSError):
            message = _STALLED if transfers.has_stalled() else _BROKEN_OFF
            raise InvalidError(message, code="broken_off") from None
        if not self._ended:
            raise InvalidError(_BROKEN_OFF, code="broken_off")

    def _parser(self, boundary: str) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._on_part_begin,
                "on_header_field": self._on_header_text,
                "on_header_value": self._on_header_text,
                "on_header_end": self._on_header_end,
                "on_headers_finished": lambda: self._ready.append(self._part),
                "on_part_data": self._on_part_data,
                "on_end": self._on_end,
            },
        )

    def _on_part_begin(self) -> None:
        self._part = _Part("", None)

    def _on_header_text(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        header = self._header.decode(errors="replace")
        self._header.clear()
        if header.lower().startswith("content-disposition"):
            _, options = parse_options_header(header)
            self._part = _Part(options.get("name", ""), options.get("filename"))

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._part.field == "file" and self._part.filename:
            self._file_bytes += end - start
        self._ready.append(bytes(data[start:end]))

    def _on_end(self) -> None:
        self._ended = True
