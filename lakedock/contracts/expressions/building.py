"""Builds type-checked terms. Every conversion is explicit, since Spark's implicit ones throw."""

from collections.abc import Sequence

from lakedock.contracts.expressions import patterns
from lakedock.contracts.expressions.functions import ALL, COMPARISONS, Function, Param
from lakedock.contracts.expressions.terms import (
    Call,
    ColumnRef,
    Constant,
    ExpressionError,
    Kind,
    Term,
)
from lakedock.contracts.literals import TYPE_OF_KIND, kind_of, read_value, write_value
from lakedock.contracts.model import Field
from lakedock.types import BIGINT, INT, STRING, DataType
from lakedock.types.decimal import MOST_DIGITS

_TIMES = {Kind.DATE, Kind.TIMESTAMP}


def column(field: Field) -> Term:
    if field.type is None:  # An inferred type can change with each file, so read it as text.
        return _cast(ColumnRef(field.name, Kind.TEXT), STRING)
    return ColumnRef(field.name, kind_of(field.type), field.type)


def call(name: str, *args: Term) -> Call:
    function = ALL[name]
    params = _parameters(name, function, len(args))
    shared = [arg for arg, wanted in zip(args, params, strict=True) if wanted is Param.SAME]
    kind = _shared_kind(shared)
    if name in COMPARISONS and all(map(_is_untyped, args)):
        raise ExpressionError("Give the fields that it compares a type.")
    fitted = tuple(
        convert(arg, kind) if wanted is Param.SAME else _check_argument(name, arg, wanted)
        for arg, wanted in zip(args, params, strict=True)
    )
    if name == "regexp_extract":
        _check_group(*(arg.value for arg in fitted[1:] if isinstance(arg, Constant)))
    return Call(name, fitted, function.returns if isinstance(function.returns, Kind) else kind)


def cast(term: Term, target: DataType) -> Term:
    """Build a cast that the rule's author wrote."""
    pair = {term.kind, kind_of(target)}
    if isinstance(term, Constant) and term.kind is Kind.TEXT and kind_of(target) in _TIMES:
        return convert(term, kind_of(target))
    is_possible = (
        pair & {Kind.TEXT, Kind.NULL} or pair <= _TIMES or pair <= {Kind.NUMBER, Kind.BOOLEAN}
    )
    if not is_possible or term.kind in (Kind.LIST, Kind.INTERVAL):
        raise ExpressionError(f"It casts {_describe(term)} to {target}, which cannot be done.")
    return _cast(term, target)


def convert(term: Term, kind: Kind) -> Term:
    """Build an implicit conversion to the kind that the term's context needs."""
    if term.kind is kind:
        return term
    if kind in TYPE_OF_KIND and isinstance(term, Constant) and term.kind is Kind.TEXT:
        if (value := read_value(str(term.value), kind)) is None:
            hint = " Write it as 2024-01-31." if kind in _TIMES else ""
            raise ExpressionError(f"'{term.value}' is not {kind}.{hint}")
        return Constant(value, kind)
    pair = {term.kind, kind}
    is_natural = (
        term.kind is Kind.NULL
        or pair == _TIMES
        or (Kind.TEXT in pair and pair <= TYPE_OF_KIND.keys())
    )
    if kind not in TYPE_OF_KIND or not is_natural:
        raise ExpressionError(f"It has {_describe(term)} where {kind} is needed.")
    return _cast(term, TYPE_OF_KIND[kind])


def _cast(term: Term, target: DataType) -> Call:
    return Call("cast", (term, Constant(target, Kind.TYPE)), kind_of(target))


def _is_untyped(term: Term) -> bool:
    inner = term.args[0] if isinstance(term, Call) and term.function == "cast" else None
    return isinstance(inner, ColumnRef) and inner.type is None and term.kind is Kind.TEXT


def _parameters(name: str, function: Function, count: int) -> Sequence[Kind | Param]:
    if name == "case":
        return (*(Kind.BOOLEAN, Param.SAME) * (count // 2), Param.SAME)
    most = len(function.params)
    least = most - function.optional
    if count < least or (count > most and not function.varargs):
        counts = " or ".join(map(str, sorted({least, most})))
        wanted = f"{least} or more" if function.varargs else counts
        raise ExpressionError(f"{name} takes {wanted} values here, and is given {count}.")
    return (function.params + function.params[-1:] * count)[:count]


def _shared_kind(terms: Sequence[Term]) -> Kind:
    kinds = {term.kind for term in terms} - {Kind.NULL}
    if len(kinds) > 1:
        kinds.discard(Kind.TEXT)
    if Kind.DATE in kinds and any(map(_has_time_of_day, terms)):
        return Kind.TIMESTAMP
    if len(kinds) > 1 or kinds & {Kind.LIST, Kind.INTERVAL}:
        shown = " and ".join(dict.fromkeys(map(_describe, terms)))
        raise ExpressionError(f"It mixes {shown}, which cannot be compared.")
    return kinds.pop() if kinds else Kind.TEXT


def _has_time_of_day(term: Term) -> bool:
    return term.kind is Kind.TIMESTAMP or (isinstance(term, Constant) and ":" in str(term.value))


def _check_argument(name: str, term: Term, wanted: Kind | Param) -> Term:
    value = term.value if isinstance(term, Constant) else None
    if wanted is Kind.BOOLEAN and term.kind not in (Kind.BOOLEAN, Kind.NULL):
        raise ExpressionError(f"It has {_describe(term)} where a condition is needed.")
    if wanted is Kind.NUMBER and isinstance(term, ColumnRef) and term.type == INT:
        return _cast(term, BIGINT)  # This keeps a product from overflowing.
    if isinstance(wanted, Kind):
        return convert(term, wanted)
    if wanted is Param.INT:
        is_small = type(value) is int and abs(value) < 2**31
        return term if is_small else _cast(convert(term, Kind.NUMBER), INT)
    if wanted is Param.SMALL_INT:
        if type(value) is not int or not 0 <= value <= MOST_DIGITS:
            raise ExpressionError(f"The number given to {name} must be from 0 to 38.")
        return term
    if not isinstance(value, str):
        raise ExpressionError(f"The pattern of {name} must be written out, in single quotes.")
    match wanted:
        case Param.REGEX:
            patterns.check_regex(value)
        case Param.LIKE:
            patterns.like_as_regex(value)
        case Param.DATE_FORMAT:
            patterns.check_date_format(value)
        case Param.REPLACEMENT if "$" in value or "\\" in value:
            raise ExpressionError(f"The replacement of {name} cannot hold $ or a backslash.")
    return term


def _check_group(pattern: object, group: object = 1) -> None:
    if group not in range(patterns.check_regex(str(pattern)).groups + 1):
        raise ExpressionError(f"The pattern has no group {group}. Use 0 for the whole match.")


def _describe(term: Term) -> str:
    match term:
        case ColumnRef():
            return f"{term.name} ({term.kind})"
        case Constant() if term.kind in TYPE_OF_KIND:
            return f"{write_value(term.value)} ({term.kind})"
    return term.kind
