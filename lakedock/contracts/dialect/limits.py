"""Conditions on one field, which a field's own keys and the shorthand rules share."""

from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.expressions.building import call, column, convert
from lakedock.contracts.expressions.terms import Constant, Kind, Term
from lakedock.contracts.literals import kind_of, read_as, read_value
from lakedock.contracts.model import Field
from lakedock.types import DOUBLE


def is_filled(field: Field) -> Term:
    return call("isnotnull", column(field))


def no_longer_than(field: Field, length: int) -> Term:
    return call("<=", call("length", column(field)), Constant(length, Kind.NUMBER))


def read_values(entry: YamlEntry) -> list[str]:
    # Blank items are dropped, since a null passes anyway. The rest are trimmed, as cells are.
    texts = [(item.text() or "").strip() for item in entry.items()]
    if not any(texts):
        entry.error(f"{entry.path} needs a list of values, such as [placed, shipped].")
    return list(filter(None, texts))


def wrong_type(field: Field, texts: list[str]) -> list[str]:
    return [text for text in texts if field.type and read_as(text, field.type) is None]


def is_among(field: Field, texts: list[str]) -> Term:
    if field.type is None and all(map(_is_number, texts)):
        # The column may be inferred as double, whose 1 would be "1.0" as text.
        numbers = [read_value(text, Kind.NUMBER) for text in texts]
        return call("in", column(field), *(Constant(number, Kind.NUMBER) for number in numbers))
    return call("in", column(field), *(Constant(text, Kind.TEXT) for text in texts))


def _is_number(text: str) -> bool:
    """Whether a file's cell would count as a number. Leading zeros and long ids stay text."""
    return DOUBLE.parse(text) is not None


def read_bounds(field: Field, block: YamlEntry) -> tuple[Constant | None, Constant | None]:
    low, high = _read_bound(field, block["min"]), _read_bound(field, block["max"])
    if low and high and (low.kind is not high.kind or low.value > high.value):  # type: ignore[operator]
        block["min"].error(f"{block['min'].path} is not below max, so no value could pass.")
        return None, None
    return low, high


def _read_bound(field: Field, entry: YamlEntry) -> Constant | None:
    if (text := entry.text()) is None:
        return None
    kind = kind_of(field.type) if field.type else Kind.TEXT
    kinds = {
        Kind.TEXT: (Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP),
        Kind.BOOLEAN: (),
    }.get(kind, (kind,))
    for candidate in kinds:
        if (value := read_value(text, candidate)) is not None:
            return Constant(value, candidate)
    wanted = "a number" if kind is Kind.NUMBER else "a date such as 2024-01-31"
    if kind is Kind.BOOLEAN:
        entry.error(f"{entry.path} has no meaning for a boolean. Remove it.")
    else:
        entry.error(f"{entry.path} must be {'a number or ' * (kind is Kind.TEXT)}{wanted}.")
    return None


def is_within(field: Field, *bounds: tuple[str, Constant | None]) -> Term:
    """Build a range condition from pairs of comparison operator and bound."""
    value = column(field)
    given = [(sign, bound) for sign, bound in bounds if bound]
    tests = [call(sign, convert(value, bound.kind), bound) for sign, bound in given]
    return tests[0] if len(tests) == 1 else call("and", *tests)
