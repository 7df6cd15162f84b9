"""The constants in a query's text, and how the pipeline spells each before masking it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from lakedock.contracts.expressions.terms import Kind
from lakedock.contracts.literals import kind_of, read_number
from lakedock.sql.lexer import SqlToken, keys
from lakedock.types import BOOLEAN, DATE, DataType, NumberType

WHOLE_NUMBERS = ("TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT")
_KINDS = {
    **dict.fromkeys((*WHOLE_NUMBERS, "DECIMAL", "DOUBLE"), Kind.NUMBER),
    "VARCHAR": Kind.TEXT,
    "UUID": Kind.TEXT,
    "BOOLEAN": Kind.BOOLEAN,
    "DATE": Kind.DATE,
    "TIMESTAMP": Kind.TIMESTAMP,
}
_ESCAPE = re.compile(r"\\(\\|[0-9A-Fa-f]{4}|\+(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})")
_INSTANT = re.compile(
    r"(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)(?:(?<=\.\d{6})0+)?"
    r" ?([-+]\d\d:\d\d|[A-Za-z][\w/+-]{0,60})?",
    re.ASCII,
)


class Span(NamedTuple):
    start: int
    end: int
    in_arguments: bool  # It is after the USING of an EXECUTE, and not in the query itself.


class Constant(NamedTuple):
    kind: Kind
    text: str
    span: Span
    # A token is text, so the casts around the constant must be changed with it.
    casts: tuple[tuple[Span, str], ...] = ()


def read_literal(tokens: Sequence[SqlToken]) -> tuple[Kind, str] | None:
    """The kind and text of the literal that `tokens` spell, if they spell one."""
    last = tokens[-1]
    text = _string(last)
    match keys(tokens):
        case ["TRUE" | "FALSE"]:
            return Kind.BOOLEAN, last.text.lower()
        case [""] | ["+" | "-", ""] if last.kind == "number":
            return Kind.NUMBER, "".join(token.text for token in tokens).replace("_", "")
        case [""] if text is not None:
            return Kind.TEXT, text
        case [name, ""] if text is not None and name in _KINDS:
            return _KINDS[name], text.lower() if name == "UUID" else text
    return None


def spell(kind: Kind, text: str, type_: DataType, time_zone: str) -> str | None:
    """The value as Spark casts one of `type_` to text. None if it is not of that type's kind.

    Text is taken for every type, since a masked column is text to its readers.
    """
    wanted = kind_of(type_)
    if kind not in (wanted, Kind.TEXT) and (kind, wanted) != (Kind.DATE, Kind.TIMESTAMP):
        return None
    if wanted is Kind.TEXT:
        return text
    text = text.strip()
    if isinstance(type_, NumberType):
        if (number := read_number(text)) is None:
            return None
        if type_.convert(Decimal(number)) is None:
            return text  # The type cannot hold it, so it equals none of the type's values.
        return f"{Decimal(number or 0):.{type_.scale}f}"
    if wanted is Kind.TIMESTAMP:
        # Text is read as the column shows it, which is in UTC.
        return _instant(text, "UTC" if kind is Kind.TEXT else time_zone)
    value = (BOOLEAN if wanted is Kind.BOOLEAN else DATE).parse(text)
    return None if value is None else str(value).lower()


def _string(token: SqlToken) -> str | None:
    if token.kind != "string" or token.text[0] in "xX":
        return None
    if token.text[0] == "'":
        return token.value
    text = _ESCAPE.sub(lambda at: "\\" if at[1] == "\\" else chr(int(at[1], 16)), token.value)
    return None if re.search("[\ud800-\udfff]", text) else text


def _instant(text: str, time_zone: str) -> str | None:
    if not (found := _INSTANT.fullmatch(text)):
        return None
    try:
        local = datetime.fromisoformat(found[1]).replace(tzinfo=_zone(found[2] or time_zone))
        instant = local.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, KeyError, OSError):
        return None
    return instant.isoformat(" ", "microseconds").rstrip("0").rstrip(".")


def _zone(name: str) -> tzinfo | None:
    is_offset = name == "Z" or name[0] in "+-"
    return datetime.strptime(name, "%z").tzinfo if is_offset else ZoneInfo(name)
