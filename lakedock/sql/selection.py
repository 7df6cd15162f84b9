"""Which rows of a table to show, and the SQL that picks them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from lakedock.errors import InvalidError
from lakedock.names import CATALOG, FILE_ID, INGESTED_AT, ROW_ID, Layer
from lakedock.sql.lexer import quote_name, quote_text

# These put the rows of a folder's table in the order in which they came.
_ARRIVAL_ORDER = (INGESTED_AT, FILE_ID, ROW_ID.lower())


class Operator(StrEnum):
    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"
    CONTAINS = "contains"
    BLANK = "blank"
    FILLED = "filled"


# Each operator's wording on a page, and its SQL template.
OPERATORS = {
    Operator.EQ: ("is", "{column} = {typed}"),
    Operator.NE: ("is not", "{column} IS DISTINCT FROM {typed}"),
    Operator.LT: ("is less than", "{column} < {typed}"),
    Operator.LE: ("is at most", "{column} <= {typed}"),
    Operator.GT: ("is more than", "{column} > {typed}"),
    Operator.GE: ("is at least", "{column} >= {typed}"),
    Operator.CONTAINS: ("contains", "strpos(lower({as_text}), lower({text})) > 0"),
    Operator.BLANK: ("is blank", "coalesce({as_text}, '') = ''"),
    Operator.FILLED: ("is not blank", "{as_text} <> ''"),
}
_AS_TEXT = {
    "varchar": "{}",
    "double": "nullif(format('%s', {}), 'null')",  # A cast would spell 1.5 as 1.5E0.
    "json": "json_format(CAST({} AS json))",
}


@dataclass(frozen=True)
class Filter:
    column: str
    operator: Operator
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `column:operator:value`, which is how a filter is written in a URL."""
        column, operator, value, *_ = (*text.split(":", 2), "", "")
        if operator not in OPERATORS:
            raise InvalidError(
                "Write a filter as column:operator:value, such as status:eq:open. The operators "
                f"are {', '.join(Operator)}.",
                code="invalid_filter",
            )
        return cls(column, Operator(operator), value)

    def __str__(self) -> str:
        return f"{self.column}:{self.operator}:{self.value}"

    @property
    def words(self) -> str:
        takes_value = self.operator not in (Operator.BLANK, Operator.FILLED)
        condition = f"{self.column} {OPERATORS[self.operator][0]}"
        return f'{condition} "{self.value}"' if takes_value else condition

    def sql(self, types: Mapping[str, str]) -> str:
        column, kind, text = (
            _quoted(self.column, types),
            types[self.column],
            quote_text(self.value),
        )
        return OPERATORS[self.operator][1].format(
            column=column,
            text=text,
            typed=_typed_literal(text, kind),
            as_text=_AS_TEXT.get(kind, "CAST({} AS varchar)").format(column),
        )


@dataclass(frozen=True)
class Selection:
    table: str  # The name of a folder's or view's table, without its schema.
    layer: Layer = Layer.GOLD
    filters: tuple[Filter, ...] = ()
    sort: str | None = None  # A column, with `-` before it for descending order.

    def sql(
        self,
        types: Mapping[str, str],
        *,
        select: str = "*",
        snapshot: int | None = None,
        total_order: bool = False,
    ) -> str:
        """`types` has the Trino type of each column. A total order lets OFFSET page exactly."""
        parts = [f"SELECT {select} FROM {CATALOG}.{self.layer}.{quote_name(self.table)}"]
        if snapshot is not None:
            parts.append(f"FOR VERSION AS OF {snapshot}")
        if self.filters:
            parts.append("WHERE " + " AND ".join(each.sql(types) for each in self.filters))
        order = []
        if self.sort:
            column = _quoted(self.sort.removeprefix("-"), types)
            order.append(f"{column} DESC" if self.sort.startswith("-") else column)
        if total_order:
            # Rows that tie on every column are equal, so their order cannot matter.
            names = dict.fromkeys([*(name for name in _ARRIVAL_ORDER if name in types), *types])
            order += (quote_name(name) for name in names if types[name] != "json")
        if order:
            parts.append("ORDER BY " + ", ".join(order))
        return "\n".join(parts)


def _quoted(column: str, types: Mapping[str, str]) -> str:
    if column not in types:
        raise InvalidError(
            f"This table has no column {column}. Its columns are {', '.join(types)}.",
            code="invalid_filter",
        )
    return quote_name(column)


def _typed_literal(text: str, kind: str) -> str:
    if kind == "varchar":
        return text
    # A cast to the column's own scale would round the value before it is compared.
    return f"DECIMAL {text}" if kind == "decimal" else f"CAST({text} AS {kind})"
