"""The nodes of a type-checked expression tree: constants, columns and calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

# `now()` refers to this column, which holds the time when the row's file was first processed.
NOW = "_now"


class ExpressionError(Exception):
    """Why an expression cannot be used, as a sentence for its author."""


class CannotEvaluateError(Exception):
    """Python cannot evaluate this expression exactly as Spark would."""


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "a number"
    BOOLEAN = "true or false"
    DATE = "a date"
    TIMESTAMP = "a timestamp"
    INTERVAL = "an interval"
    LIST = "a list"
    NULL = "null"
    TYPE = "a type"


class Interval(NamedTuple):
    amount: int
    unit: str


Value = str | bool | int | Decimal | float | date | datetime | Interval | list[str] | None


@dataclass(frozen=True)
class Constant:
    value: Value
    kind: Kind


@dataclass(frozen=True)
class ColumnRef:
    name: str
    kind: Kind
    type: str | None = None  # The declared type, if the field has one.


@dataclass(frozen=True)
class Call:
    function: str
    args: tuple["Term", ...]
    kind: Kind


Term = Constant | ColumnRef | Call
NULL = Constant(None, Kind.NULL)


def walk(term: Term) -> Iterator[Term]:
    yield term
    if isinstance(term, Call):
        for arg in term.args:
            yield from walk(arg)


def columns_of(term: Term) -> tuple[str, ...]:
    names = (part.name for part in walk(term) if isinstance(part, ColumnRef))
    return tuple(name for name in dict.fromkeys(names) if name != NOW)
