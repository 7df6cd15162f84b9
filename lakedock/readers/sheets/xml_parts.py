"""Stream the XML parts of a workbook, in bounded memory whatever they hold."""

import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from xml.parsers import expat

from lakedock.readers import limits
from lakedock.readers.compression import open_member
from lakedock.readers.content import damaged_workbook

_FIRST_BYTES = 32 * 1024  # This is enough to sample a sheet's first rows.
_CHUNK_BYTES = 1024 * 1024
_DEEPEST = 10_000
_CHOICE = b":Choice"

Attributes = dict[str, str]


class Bulk(NamedTuple):
    """A way to read a run of like elements, such as rows, with no handler called for each tag."""

    end_tag: bytes
    # This is offered the UTF-8 from just after one such tag to the end of a later one, and says
    # whether it has read it. The parser then only checks that the markup is well-formed.
    take: Callable[[bytes], bool]


@contextmanager
def as_workbook_error() -> Iterator[None]:
    """Turn broken markup, or an invalid number or reference in it, into a FileError."""
    try:
        yield
    except (expat.ExpatError, LookupError, ValueError, OverflowError, struct.error):
        raise damaged_workbook() from None


def feed(
    archive: zipfile.ZipFile,
    name: str,
    start: Callable[[str, Attributes], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
    *,
    namespaces: bool = False,
    bulk: Bulk | None = None,
) -> Iterator[None]:
    """Parse a part with these handlers. Yield after each chunk, so the caller can drain them."""
    parser = expat.ParserCreate(namespace_separator=" " if namespaces else None)
    with as_workbook_error(), open_member(archive, name) as stream:
        chunks = iter(lambda: stream.read(min(stream.tell() + _FIRST_BYTES, _CHUNK_BYTES)), b"")
        pieces = _offered(chunks, parser, bulk, start) if bulk else chunks
        yield from parse(parser, pieces, start, end, text)


def _offered(
    chunks: Iterable[bytes], parser: expat.XMLParserType, bulk: Bulk, start: object
) -> Iterator[bytes]:
    """Yield the chunks for `parser`, whose handlers are off for each one that `bulk` takes."""
    is_utf8, in_cdata = True, False

    def on_declaration(version: str, encoding: str | None, standalone: int) -> None:
        nonlocal is_utf8
        is_utf8 &= (encoding or "utf-8").lower() == "utf-8"

    def on_cdata_edge() -> None:
        nonlocal in_cdata
        in_cdata = not in_cdata

    parser.XmlDeclHandler = on_declaration
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = on_cdata_edge
    fed, after_tag = 0, False
    for piece in _cut_after(bulk.end_tag, chunks):
        is_utf8 &= fed > 0 or b"\0" not in piece[:4]  # UTF-16 need not be declared.
        handlers = parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler
        # The tag was only text if it stood in CDATA, a comment, or an `mc:Choice` that is skipped.
        is_between = not in_cdata and parser.CurrentByteIndex == fed and handlers[0] is start
        follows_tag, after_tag = after_tag, piece.endswith(bulk.end_tag)
        if is_utf8 and is_between and follows_tag and after_tag and bulk.take(piece):
            _set_handlers(parser, None, None, None)
            yield piece
            _set_handlers(parser, *handlers)
        else:
            yield piece
        fed += len(piece)


def _cut_after(tag: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Move the end of each chunk back to its last `tag`, if it has one."""
    rest = b""
    for chunk in chunks:
        before, found, after = chunk.rpartition(tag)
        yield b"".join([rest, before, found]) if found else rest + chunk
        rest = after if found else b""
    yield rest


def _set_handlers(parser: expat.XMLParserType, start: Any, end: Any, text: Any) -> None:
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text


def parse(
    parser: expat.XMLParserType,
    chunks: Iterable[bytes],
    start: Callable[[str, Attributes], None],
    end: Callable[[str], None] | None,
    text: Callable[[str], None] | None,
) -> Iterator[None]:
    parser.buffer_text = True
    _set_handlers(parser, start, end, text)
    parser.StartDoctypeDeclHandler = _refuse_entities
    fed = since_tag = depth = 0
    tail = b""
    with as_workbook_error():
        for chunk in chunks:
            # Skipping slows every tag, so it begins only where there is something to skip.
            if parser.StartElementHandler is start and _CHOICE in tail + chunk:
                _skip_choices(parser)
            tail = chunk[-len(_CHOICE) :]
            parser.Parse(chunk, False)
            fed += len(chunk)
            if parser.StartElementHandler is None:  # These were whole elements, taken in bulk.
                yield
                continue
            tags = chunk.count(b"<")
            since_tag = 0 if tags else since_tag + len(chunk)
            if max(since_tag, fed - parser.CurrentByteIndex) > 2 * max(
                limits.record_bytes(), _CHUNK_BYTES
            ):
                raise limits.record_too_long()
            # Depth is estimated for each chunk, which is cheaper than tracking each element. The 2
            # allows for tags that the chunk's edges split.
            depth += tags - 2 * chunk.count(b"</") - chunk.count(b"/>") - 2
            if depth > _DEEPEST and b"\0" not in chunk:
                raise damaged_workbook()
            yield
        parser.Parse(b"", True)
        yield


def _skip_choices(parser: expat.XMLParserType) -> None:
    """Of `mc:AlternateContent`, pass on only the fallback, which each `mc:Choice` repeats."""
    start, end = parser.StartElementHandler, parser.EndElementHandler
    text = parser.CharacterDataHandler
    depth = 0

    def on_start(name: str, attributes: Attributes) -> None:
        nonlocal depth
        if depth or name.endswith(":Choice"):
            depth += 1
        elif start:
            start(name, attributes)  # type: ignore[call-arg, arg-type]

    def on_end(name: str) -> None:
        nonlocal depth
        if depth:
            depth -= 1
        elif end:
            end(name)

    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = lambda data: text(data) if text and not depth else None


def elements(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[str, Attributes]]:
    """Yield the unprefixed name and the attributes of each start tag in a size-limited part."""
    with as_workbook_error():
        limits.check_workbook_part(archive.getinfo(name).file_size)
    found: list[tuple[str, Attributes]] = []
    for _ in feed(archive, name, lambda tag, values: found.append((local(tag), values))):
        yield from found
        found.clear()


def local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_entities(*_: object) -> None:
    raise damaged_workbook()  # No workbook has a DOCTYPE, and one could define an entity bomb.
