"""A JSON array of objects, alone or under a key. A record's row is its place in it, from 1."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.notices import Code, Notices, listed
from lakedock.readers.content import Content
from lakedock.readers.formats import json_lines
from lakedock.readers.reading_settings import TOP_LEVEL, ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.json_objects import extract_objects
from lakedock.readers.text.json_paths import records_at
from lakedock.readers.text.json_scanner import JsonScanner

_ARRAY = re.compile(r"\s*\[\s*(\{|\]\s*$|null\s*,)")
_OBJECT = re.compile(r'\s*\{\s*"')
_PLAIN_PATH = re.compile(r"([@$]?[^\W\d][-\w: ]{0,60}(\.|$))+")
# A first line that opens a list, and goes on in the next.
_OPEN_LINE = re.compile(r"\s*+[^\r\n\[]*+\[[^\r\n]*((?<=[\[,])\s*\n|[\r\n]\s*[,\]])")
# An empty list does not show what it would hold, so its key has to tell.
_OF_RECORDS = re.compile(r"data|items|results?|records|rows|values?|entries|content|hits", re.I)
_BESIDE_RECORDS = re.compile(r"_?(links|errors|warnings|messages|included|facets)", re.I)
_PAGING = re.compile(r"(?i:total_?)?(?i:count|results|pages?)|(?i:total|next|offset|limit)")
_MOST_PATHS = 20


def matches(content: Content) -> bool:
    head = head_text(content) or ""
    if not _OBJECT.match(head):
        return _ARRAY.match(head) is not None
    if not json_lines.matches(content):
        return True
    is_document = _OPEN_LINE.match(head) or _is_one_line(content)
    return content.extension not in json_lines.EXTENSIONS and bool(is_document)


def _is_one_line(content: Content) -> bool:
    has_ended = False
    for at, chunk in enumerate(content.chunks()):
        rest = chunk if at else chunk.lstrip()
        if not has_ended:
            _, end, rest = rest.replace(b"\r", b"\n").partition(b"\n")
            has_ended = bool(end)
        if rest.strip(b" \t\r\n\0\x1a"):
            return False
    return True


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    path = settings.records or _find_path(content, text, text.notices)
    yield extract_objects(partial(records_at, text, path), text.notices)


@dataclass
class _Survey:
    """What an object holds, through any objects inside it."""

    lists: list[str] = field(default_factory=list)  # The paths of the lists of objects.
    empty: list[str] = field(default_factory=list)  # Those of empty lists that could be the table.
    is_envelope: bool = False  # Its keys say that it is no record, even if all its lists are empty.
    has_scalar: bool = False  # At its top level.
    has_more: bool = False  # It holds something besides those lists.

    def walk(self, scanner: JsonScanner, prefix: str = "") -> None:
        for key in scanner.keys():  # noqa: SIM118
            if scanner.peek() == "{":
                self.walk(scanner, f"{prefix}{key[:200]}.")
            elif scanner.peek() == "[":
                starts = {scanner.take_value()[0] for _ in scanner.items()}
                if "{" in starts and len(self.lists) < _MOST_PATHS:
                    self.lists.append(prefix + key)
                if (
                    not starts
                    and not _BESIDE_RECORDS.fullmatch(key)
                    and len(self.empty) < _MOST_PATHS
                ):
                    self.empty.append(prefix + key)
                    self.is_envelope |= bool(_OF_RECORDS.fullmatch(key))
                self.has_more |= bool(starts) and "{" not in starts
            else:
                scanner.take_value()
                self.is_envelope |= bool(_PAGING.fullmatch(key))
                self.has_scalar |= not prefix
                self.has_more = True


def _find_path(content: Content, text: DecodedText, notices: Notices) -> str:
    scanner, survey = JsonScanner(text.pieces()), _Survey()
    if scanner.peek() == "[":
        return TOP_LEVEL
    survey.walk(scanner)
    if scanner.peek() == "{":
        return TOP_LEVEL  # Objects follow each other, as jq prints them.
    keys = [path.rpartition(".")[2] for path in survey.lists]
    if survey.empty and (keys or survey.is_envelope) and all(map(_BESIDE_RECORDS.fullmatch, keys)):
        raise FileError(
            "The list of records in the JSON is empty, so the file has no rows and no columns. If "
            "its rows are elsewhere, set the reading setting records.",
            code="empty_file",
        )
    # A list beside an empty one is the table only if its key says so.
    is_clear = not keys or any(map(_OF_RECORDS.fullmatch, keys))
    paths = survey.lists + ([] if is_clear else survey.empty)
    # A key may be a value, such as a customer's address, and messages never quote those.
    names = [path if _PLAIN_PATH.fullmatch(path) else "…" for path in paths]
    if len(paths) > 1:
        raise FileError(
            f"The JSON has several lists: {listed(names)}. To say which is the "
            "table, set the reading setting records.",
            code="records",
        )
    if survey.lists and survey.has_more:
        notices.add(
            Code.PARTLY_READ,
            f"Only the list under {names[0]} was read, and not the values around it. If "
            f"the whole file is one row, set the reading setting records to ({TOP_LEVEL}).",
        )
    if survey.lists:
        return survey.lists[0]
    # One line is also JSON Lines with a single record.
    if json_lines.matches(content) and (survey.has_scalar or content.extension != "json"):
        return TOP_LEVEL
    raise UnsupportedTypeError(
        "The file is JSON that holds no list of objects. Write each row as an object, such as "
        '[{"id": 1}, {"id": 2}], or send the table as CSV.'
    )
