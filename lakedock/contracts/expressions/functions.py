"""Every operator and function that a rule may use. All depend on the row alone, and none throws."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Any

from lakedock.contracts.expressions import semantics as spark
from lakedock.contracts.expressions.semantics import arithmetic, promoted, skip_nulls
from lakedock.contracts.expressions.terms import Kind


class Param(Enum):
    """The types of parameter that a Kind cannot express."""

    SAME = auto()  # All SAME arguments are converted to one kind, which a SAME result has too.
    INT = auto()
    # Spark throws if one of these is invalid, so each must be a literal, which is checked first.
    SMALL_INT = auto()
    REGEX = auto()
    LIKE = auto()
    REPLACEMENT = auto()
    DATE_FORMAT = auto()


@dataclass(frozen=True)
class Function:
    params: tuple[Kind | Param, ...]
    returns: Kind | Param
    python: Callable[..., Any] | None = None  # The Python equivalent, if there is one.
    # A template, in which {0} is the first argument and {rest} the others. None is a plain call.
    sql: str | None = None
    optional: int = 0  # The number of final parameters that may be left out.
    varargs: bool = False  # The last parameter may repeat.
    null_safe: bool = False  # If False, any null argument gives null.


TEXT, NUMBER, BOOLEAN, DATE, TIME = Kind.TEXT, Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP
SAME, INT, SMALL_INT, REGEX = Param.SAME, Param.INT, Param.SMALL_INT, Param.REGEX

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {
    "try_add": operator.add,
    "try_subtract": operator.sub,
    "try_multiply": operator.mul,
    "try_divide": operator.truediv,
    "try_mod": spark.remainder,
}

OPERATORS = {
    **{
        sign: Function((SAME, SAME), BOOLEAN, promoted(run), f"({{0}} {sign} {{1}})")
        for sign, run in COMPARISONS.items()
    },
    "<=>": Function((SAME, SAME), BOOLEAN, promoted(operator.eq), "({0} <=> {1})", null_safe=True),
    "and": Function((BOOLEAN,), BOOLEAN, spark.all_of, varargs=True, null_safe=True),
    "or": Function((BOOLEAN,), BOOLEAN, spark.any_of, varargs=True, null_safe=True),
    "not": Function((BOOLEAN,), BOOLEAN, operator.not_, "(NOT {0})"),
    "in": Function(
        (SAME, SAME), BOOLEAN, spark.is_in, "({0} IN ({rest}))", varargs=True, null_safe=True
    ),
    "like": Function((TEXT, Param.LIKE), BOOLEAN, spark.like),
    "ilike": Function((TEXT, Param.LIKE), BOOLEAN, lambda t, p: spark.like(t.lower(), p.lower())),
    "case": Function((), SAME, spark.case, null_safe=True),
    "cast": Function((SAME, Kind.TYPE), SAME, spark.cast, "TRY_CAST({0} AS {1})"),
    "shift": Function((TIME, Kind.INTERVAL), TIME, spark.add_interval, "try_add({0}, {1})"),
    "item": Function(
        (Kind.LIST, INT), TEXT, lambda xs, i: xs[i] if 0 <= i < len(xs) else None, "get({0}, {1})"
    ),
}

FUNCTIONS = {
    # Nulls and choices.
    "isnull": Function((SAME,), BOOLEAN, lambda value: value is None, null_safe=True),
    "isnotnull": Function((SAME,), BOOLEAN, lambda value: value is not None, null_safe=True),
    "coalesce": Function((SAME,), SAME, skip_nulls(lambda xs: xs[0]), varargs=True, null_safe=True),
    "nullif": Function(
        (SAME, SAME), SAME, promoted(lambda a, b: None if a == b else a), null_safe=True
    ),
    "greatest": Function((SAME, SAME), SAME, skip_nulls(max), varargs=True, null_safe=True),
    "least": Function((SAME, SAME), SAME, skip_nulls(min), varargs=True, null_safe=True),
    "if": Function((BOOLEAN, SAME, SAME), SAME, spark.case, null_safe=True),
    # Text.
    "length": Function((TEXT,), NUMBER, len),
    "lower": Function((TEXT,), TEXT, str.lower),
    "upper": Function((TEXT,), TEXT, str.upper),
    "initcap": Function((TEXT,), TEXT, lambda t: " ".join(map(str.capitalize, t.split(" ")))),
    **{
        name: Function((TEXT, TEXT), TEXT, spark.trimming(strip), optional=1)
        for name, strip in (("trim", str.strip), ("ltrim", str.lstrip), ("rtrim", str.rstrip))
    },
    "lpad": Function((TEXT, SMALL_INT, TEXT), TEXT, optional=1),
    "rpad": Function((TEXT, SMALL_INT, TEXT), TEXT, optional=1),
    "substring_index": Function((TEXT, TEXT, INT), TEXT),
    "ascii": Function((TEXT,), NUMBER),
    "octet_length": Function((TEXT,), NUMBER),
    "md5": Function((TEXT,), TEXT),
    "reverse": Function((TEXT,), TEXT, lambda text: text[::-1]),
    "substring": Function((TEXT, INT, INT), TEXT, spark.substring, optional=1),
    "left": Function((TEXT, INT), TEXT, lambda text, count: text[: max(count, 0)]),
    "right": Function((TEXT, INT), TEXT, lambda text, count: text[-count:] if count > 0 else ""),
    "concat": Function((TEXT,), TEXT, lambda *parts: "".join(parts), varargs=True),
    "concat_ws": Function((TEXT, TEXT), TEXT, varargs=True),
    "replace": Function(
        (TEXT, TEXT, TEXT), TEXT, lambda t, a, b="": t.replace(a, b) if a else t, optional=1
    ),
    "translate": Function((TEXT, TEXT, TEXT), TEXT),
    "instr": Function((TEXT, TEXT), NUMBER, lambda text, part: text.find(part) + 1),
    "locate": Function((TEXT, TEXT), NUMBER, lambda part, text: text.find(part) + 1),
    "contains": Function((TEXT, TEXT), BOOLEAN, operator.contains),
    "startswith": Function((TEXT, TEXT), BOOLEAN, str.startswith),
    "endswith": Function((TEXT, TEXT), BOOLEAN, str.endswith),
    "regexp_like": Function((TEXT, REGEX), BOOLEAN, spark.matches),
    "regexp_extract": Function((TEXT, REGEX, SMALL_INT), TEXT, spark.extract, optional=1),
    "regexp_count": Function((TEXT, REGEX), NUMBER),
    "regexp_replace": Function((TEXT, REGEX, Param.REPLACEMENT), TEXT, spark.regexp_replace),
    "split_part": Function(
        (TEXT, TEXT, INT),
        TEXT,
        spark.split_part,
        f"split_part({{0}}, {{1}}, nullif(nullif({{2}}, 0), {-(2**31)}))",
    ),
    "split": Function((TEXT, REGEX), Kind.LIST, spark.split),
    "array_size": Function((Kind.LIST,), NUMBER, len),
    "array_contains": Function((Kind.LIST, TEXT), BOOLEAN, operator.contains),
    "get_json_object": Function((TEXT, TEXT), TEXT),
    "luhn_check": Function((TEXT,), BOOLEAN),
    # Numbers.
    **{
        name: Function((NUMBER, NUMBER), NUMBER, arithmetic(run))
        for name, run in _ARITHMETIC.items()
    },
    "abs": Function((NUMBER,), NUMBER, spark.absolute, f"abs(nullif({{0}}, {-(2**63)}))"),
    "round": Function((NUMBER, SMALL_INT), NUMBER, spark.rounded, optional=1),
    "floor": Function((NUMBER,), NUMBER, math.floor),
    "ceil": Function((NUMBER,), NUMBER, math.ceil),
    "sign": Function((NUMBER,), NUMBER, lambda number: float((number > 0) - (number < 0))),
    "sqrt": Function((NUMBER,), NUMBER, math.sqrt),
    "power": Function((NUMBER, NUMBER), NUMBER, math.pow),
    "exp": Function((NUMBER,), NUMBER, math.exp),
    "ln": Function((NUMBER,), NUMBER, math.log),
    "log10": Function((NUMBER,), NUMBER, math.log10),
    "isnan": Function(
        (NUMBER,), BOOLEAN, lambda n: n is not None and math.isnan(n), null_safe=True
    ),
    # Dates.
    **{p: Function((DATE,), NUMBER, operator.attrgetter(p)) for p in ("year", "month", "day")},
    **{p: Function((TIME,), NUMBER, operator.attrgetter(p)) for p in ("hour", "minute", "second")},
    "quarter": Function((DATE,), NUMBER, lambda day: (day.month + 2) // 3),
    "weekofyear": Function((DATE,), NUMBER, lambda day: day.isocalendar().week),
    "dayofyear": Function((DATE,), NUMBER, lambda day: day.timetuple().tm_yday),
    "dayofweek": Function((DATE,), NUMBER, lambda day: day.isoweekday() % 7 + 1),
    "weekday": Function((DATE,), NUMBER, lambda day: day.weekday()),
    "datediff": Function((DATE, DATE), NUMBER, lambda end, start: (end - start).days),
    "date_add": Function((DATE, INT), DATE, lambda day, days: day + timedelta(days)),
    "date_sub": Function((DATE, INT), DATE, lambda day, days: day - timedelta(days)),
    "add_months": Function(
        (DATE, INT), DATE, spark.add_months, "try_add({0}, make_ym_interval(0, {1}))"
    ),
    "last_day": Function(
        (DATE,), DATE, lambda day: spark.add_months(day.replace(day=1), 1) - timedelta(1)
    ),
    "months_between": Function((TIME, TIME), NUMBER),
    "unix_timestamp": Function((TIME,), NUMBER),
    "trunc": Function((DATE, TEXT), DATE),
    "date_trunc": Function((TEXT, TIME), TIME),
    "date_format": Function((TIME, Param.DATE_FORMAT), TEXT),
    "to_date": Function((TEXT, Param.DATE_FORMAT), DATE, sql="date(try_to_timestamp({0}, {1}))"),
    "to_timestamp": Function((TEXT, Param.DATE_FORMAT), TIME, sql="try_to_timestamp({0}, {1})"),
}

ALIASES = {
    "ceiling": "ceil",
    "char_length": "length",
    "character_length": "length",
    "date_diff": "datediff",
    "dateadd": "date_add",
    "dayofmonth": "day",
    "ends_with": "endswith",
    "ifnull": "coalesce",
    "lcase": "lower",
    "len": "length",
    "log": "ln",
    "mod": "try_mod",
    "nvl": "coalesce",
    "pow": "power",
    "regexp": "regexp_like",
    "regexp_matches": "regexp_like",
    "rlike": "regexp_like",
    "size": "array_size",
    "starts_with": "startswith",
    "substr": "substring",
    "try_to_date": "to_date",
    "try_to_timestamp": "to_timestamp",
    "ucase": "upper",
}

ALL = OPERATORS | FUNCTIONS
