"""Keyset paging, so that every page costs the same and new rows do not shift later pages."""

import base64
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import BigInteger, ColumnElement, Select, and_, literal, or_, true, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from lakedock.errors import InvalidError
from webapp.incoming import check_storable

Row = TypeVar("Row")
Key = InstrumentedAttribute[Any]

_BIGINT = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class KeysetPage(Generic[Row]):
    items: list[Row]
    next: str | None


def page_of(
    session: Session,
    rows: Select[Row],
    *keys: Key,
    cursor: str | None,
    limit: int,
    descending: bool = False,
) -> KeysetPage[Row]:
    """One page of `rows` in the order of `keys`, which together must be unique."""
    if cursor:
        position, after = tuple_(*keys), tuple_(*_decode(cursor, keys))
        rows = rows.where(position < after if descending else position > after)
    order = [key.desc() if descending else key.asc() for key in keys]
    found = session.execute(rows.add_columns(*keys).order_by(*order).limit(limit + 1)).all()
    next_cursor = _encode(found[limit - 1][1:]) if len(found) > limit else None
    return KeysetPage([row[0] for row in found[:limit]], next_cursor)


def matching(search: str | None, *columns: Key | ColumnElement[str]) -> ColumnElement[bool]:
    """True where each word of `search` is somewhere in one of `columns`."""
    words = (search or "").split()[:10]
    found = (or_(*(c.icontains(word, autoescape=True) for c in columns)) for word in words)
    return and_(true(), *found)


def _encode(values: tuple[object, ...]) -> str:
    return base64.urlsafe_b64encode(to_json(values)).decode().rstrip("=")


def _decode(cursor: str, keys: tuple[Key, ...]) -> list[ColumnElement[Any]]:
    try:
        values = from_json(base64.urlsafe_b64decode(cursor + "=="))
        check_storable(values)
        return [_typed(value, key) for value, key in zip(values, keys, strict=True)]
    except (ValueError, TypeError, InvalidError):
        raise InvalidError(
            "This cursor is not one that this list gave out. Start again from the first page.",
            code="invalid_cursor",
        ) from None


def _typed(value: object, key: Key) -> ColumnElement[Any]:
    # Bind it as a bigint, which can be compared with an integer column of any width.
    if key.type.python_type is int:
        return literal(TypeAdapter(_BIGINT).validate_python(value), BigInteger)
    return literal(TypeAdapter(key.type.python_type).validate_python(value), key.type)
