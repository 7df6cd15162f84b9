"""CSV in which no text runs as a formula when a spreadsheet opens it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

# Some spreadsheets trim a cell first, and some also start a formula at a full-width sign.
_FORMULA = re.compile(r"[\t\r\n]|\s*(?:[=+@＝＋＠]|[-－](?!\s*\Z))")
_NEGATIVE_NUMBER = re.compile(r"\s*-(?:[.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?|Infinity)\s*")


def safe_cell(value: object) -> object:
    if isinstance(value, str):
        is_formula = _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value


def csv_chunks(
    header: Sequence[str], batches: Iterable[Iterable[Sequence[object]]], *, bom: bool = False
) -> Iterator[bytes]:
    """A chunk of UTF-8 for each batch. Excel needs the `bom` to know the encoding."""
    if bom:
        yield "\ufeff".encode()
    for batch in chain([[header]] if header else [], batches):
        text = io.StringIO()
        csv.writer(text).writerows(map(safe_cell, row) for row in batch)
        if chunk := text.getvalue():
            yield chunk.encode()
