"""Checks that a view's tables can hold its result columns, and says how to fix any they cannot."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from lakedock.errors import InvalidError
from lakedock.names import ICEBERG_COLUMNS, MATERIALIZED_AT, RUN_ID

# `_row_id` is not reserved, because it is stored under another spelling.
_RESERVED = ICEBERG_COLUMNS | {RUN_ID, MATERIALIZED_AT}
_SUPPORTED = {"bigint", "boolean", "date", "decimal", "double", "integer", "real", "varchar"}
# Iceberg lacks these types, so each is cast to one that can hold all its values.
_WIDENED = {
    "tinyint": "integer",
    "smallint": "integer",
    "char": "varchar",
    "unknown": "varchar",
    "uuid": "varchar",
    "ipaddress": "varchar",
}
_AS_JSON = "json_format(CAST({0} AS JSON))"
_UNSUPPORTED = {
    "array": ("an array", f"array_join({{0}}, ', ') or {_AS_JSON}, or spread it with UNNEST"),
    "map": ("a map", f"{_AS_JSON}, or pick one entry with element_at({{0}}, key)"),
    "row": ("a row", f"{_AS_JSON}, or select its fields one by one"),
    "json": ("JSON", "json_format({0}) or json_extract_scalar({0}, path)"),
    "varbinary": ("binary", "to_hex({0}) or to_base64({0})"),
    "time": ("a time of day", "CAST({0} AS varchar)"),
    "interval": ("an interval", "CAST({0} AS varchar), or count its units with date_diff"),
}


class ColumnsError(InvalidError):
    code = "view_columns"


class ViewColumn(NamedTuple):
    name: str
    type: str  # As the query gives it.

    @property
    def cast(self) -> str | None:
        """The type that it must be given before Iceberg takes it."""
        return _cast(self.type)

    @property
    def stored_type(self) -> str:
        """Its type in silver and gold, where text has no length."""
        return self.cast or ("varchar" if _base_type(self.type) == "varchar" else self.type)


def check_columns(described: Sequence[tuple[str, str]]) -> list[ViewColumn]:
    """Check pairs of column name and Trino type, and report every problem at once."""
    # Trino does not tell names apart by letter case, so lowering them changes no query.
    columns = [(name.lower(), type_) for name, type_ in described]
    problems = [*_name_problems([name for name, _ in columns])]
    problems += filter(None, (_type_problem(name, type_) for name, type_ in columns))
    if problems:
        raise ColumnsError(" ".join(dict.fromkeys(problems)))
    return [ViewColumn(name, type_) for name, type_ in columns]


def check_written_names(select_list: Sequence[exp.Expr]) -> None:
    """Check the column names in the SQL text, for a query that Trino cannot describe yet."""
    if problems := [*_name_problems([_written_name(item) for item in select_list])]:
        raise ColumnsError(" ".join(dict.fromkeys(problems)))


def _written_name(item: exp.Expr) -> str | None:
    """The column's name as Trino gives it, or None for `*`, whose names are not in the text."""
    while isinstance(item, exp.Paren):
        item = item.this
    if isinstance(item, exp.Aliases | exp.Star):
        return None
    if isinstance(item, exp.Alias | exp.Column | exp.Dot):
        return None if item.is_star else item.output_name.lower()
    return "_col0"


def _name_problems(names: Sequence[str | None]) -> Iterator[str]:
    for position, name in enumerate(names, 1):
        if name is None:
            continue
        if re.fullmatch(r"_col\d+", name):
            yield f"Column {position} has no name. Give it one with AS, as in count(*) AS orders."
        elif name in _RESERVED or name.startswith("$") or not name.isprintable():
            yield f"A view cannot have a column named {name}. Rename it with AS, or leave it out."
        elif names.count(name) > 1:
            yield f"More than one column is named {name}. Give each a unique name with AS."


def _type_problem(name: str, type_: str) -> str | None:
    kind = _base_type(type_)
    if kind in _SUPPORTED or kind in _WIDENED:
        return None
    if kind == "timestamp":
        if not re.match(r"timestamp\((7|8|9|1\d)\)", type_):
            return None
        what, remedy = "finer than a microsecond", f"CAST({{0}} AS {_cast(type_)})"
    else:
        what, remedy = _UNSUPPORTED.get(kind, (f"of type {kind}", "a function that gives text"))
    fault = f"The column {name} is {what}, which a view cannot hold."
    return f"{fault} Convert it with {remedy.format(name)}."


def _cast(type_: str) -> str | None:
    if _base_type(type_) == "timestamp":
        return "timestamp(6) with time zone" if type_.endswith("zone") else "timestamp(6)"
    return _WIDENED.get(_base_type(type_))


def _base_type(type_: str) -> str:
    return re.split(r"[( ]", type_)[0].lower()
