"""The functions that give the same answer for tokens as for the values behind them."""

from collections.abc import Sequence

from sqlglot import exp

from lakedock.crypto import Masking
from lakedock.sql.personal.operations import (
    Operations,
    check_null_test,
    require_clear,
    require_ordered,
    shows_domain,
)
from lakedock.sql.personal.values import (
    BLANK,
    CLEAR,
    Value,
    array_of,
    containing,
    either,
    masks_of,
    named,
    row_of,
)

# sqlglot gives these a class of their own.
_NAMES: dict[type[exp.Expr], str] = {
    exp.Bracket: "element_at",
    exp.DPipe: "concat",
    exp.GroupConcat: "listagg",
    exp.Substring: "substring",
    exp.Trim: "trim",
}
# Each gives its first argument, as it is in some row.
_PICKING = {
    *("any_value", "arbitrary", "try", "first_value", "last_value", "nth_value"),
    *("first", "last", "prev", "next"),
}
_JOINING = {"concat", "concat_ws", "array_join", "listagg", "json_format"}
_MAKING_MAPS = {"map", "map_agg", "multimap_agg", "histogram"}
_ORDERING = {"min", "max", "least", "greatest", "array_min", "array_max", "array_sort"}
# A partial mask is there to be read, so a query may show a piece of it.
_CUTTING = {"substr", "substring", "split_part", "regexp_extract"}
_TIDYING = {"lower", "upper", "trim"}


def call_of(node: exp.Expr) -> tuple[str | None, list[exp.Expr]]:
    """The function's name, if the node calls one that we might know, and its arguments."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower(), node.expressions
    if isinstance(node, exp.DPipe):
        return "concat", list(node.flatten(unnest=False))
    return _NAMES.get(type(node)), list(node.iter_expressions())


def element_of(array: Value) -> Value:
    if array.parts:
        return either(array.parts)
    require_clear([array])
    return BLANK if array == BLANK else CLEAR


def result_of(name: str, arguments: Sequence[Value], operations: Operations) -> Value:
    if name == "row":
        return row_of(arguments)
    if not masks_of(arguments):
        return CLEAR
    first, *rest = arguments
    match name, len(rest):
        case "coalesce", _:
            check_null_test(arguments[:-1])
            return either(arguments)
        case "nullif", 1:
            first = named(first)  # It is also the result, which must not show a constant's token.
            operations.compare([first, *rest])
            return first
        case "count", 0:
            check_null_test(arguments)
            return CLEAR
        case "grouping" | "typeof" | "cardinality", _:
            return CLEAR
        case "approx_distinct", _:
            require_clear(rest)
            operations.group([first], is_shown=False)
            return CLEAR
        case "lag" | "lead", _:
            require_clear(rest[:1])
            return named(either([first, *rest[1:]]))
        case "min_by" | "max_by", _:
            require_ordered(rest)
            return named(array_of(first) if len(rest) > 1 else first)
        case "array_agg", 0:
            return named(array_of(first))
    return _of_arrays(name, first, rest, operations) or _of_others(name, first, rest, operations)


def _of_arrays(name: str, array: Value, rest: list[Value], operations: Operations) -> Value | None:
    match name, len(rest):
        case "element_at", 1:
            require_clear(rest)
            return named(element_of(array))
        case "slice", 2:
            require_clear(rest)
            return named(array)
        case "contains" | "array_position", 1:
            operations.compare([element_of(array), *rest])
            return CLEAR
        case "arrays_overlap", 1:
            operations.compare([array, *rest])
            return CLEAR
        case "array_distinct", 0:
            operations.group([array], is_shown=False)
            return named(array)
    return None


def _of_others(name: str, first: Value, rest: list[Value], operations: Operations) -> Value:
    if name in _MAKING_MAPS:
        operations.group([first], is_shown=False)
    if name in _JOINING | _MAKING_MAPS:
        return containing([first, *rest])
    if name in _ORDERING:
        require_ordered([first, *rest])
    is_partial = all(mask.is_lossy and mask.masking is Masking.PARTIAL for mask in first.masks)
    if is_partial and name in _CUTTING:
        require_clear(rest)
        given = [None if each.is_clear else [c.text for c in each.constants] for each in rest]
        is_domain = (name, given) == ("split_part", [["@"], ["2"]]) and shows_domain(first.masks)
        return CLEAR if is_domain and not first.is_mixed else containing([first])
    keeps_first = name in _PICKING or (is_partial and name in _TIDYING)
    require_clear(rest if keeps_first else [first, *rest])
    return named(first) if keeps_first else CLEAR
