"""Which rows of a table to show, and the SQL that picks them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from lakedock.errors import InvalidError
from lakedock.names import CATALOG, FILE_ID, INGESTED_AT, ROW_ID, Layer
from lakedock.sql.as_of import PastRows
from lakedock.sql.filters import AS_SENT, Filter, no_such_column
from lakedock.sql.filters import Operator as Operator
from lakedock.sql.lexer import quote_name
from lakedock.sql.rights import TableName
from lakedock.types import TypeSettings

# These put the rows of a folder's table in the order in which they came.
_ARRIVAL_ORDER = (INGESTED_AT, FILE_ID, ROW_ID.lower())
_DEFAULTS = TypeSettings()


class SortKey(NamedTuple):
    column: str
    descending: bool = False
    nulls_first: bool = False

    @property
    def sql(self) -> str:
        direction = " DESC" if self.descending else ""
        return quote_name(self.column) + direction + (" NULLS FIRST" if self.nulls_first else "")


@dataclass(frozen=True)
class Selection:
    table: str  # The name of a folder's or view's table, without its schema.
    layer: Layer = Layer.GOLD
    filters: tuple[Filter, ...] = ()
    sort: str | None = None  # A column, with `-` before it for descending order.
    order: tuple[SortKey, ...] = ()  # The table's own order, which `sort` replaces.
    as_of: date | None = None  # For a folder's gold, the day at whose end it is shown.

    @property
    def name(self) -> TableName:
        return TableName(CATALOG, self.layer.value, self.table)

    def sql(
        self,
        types: Mapping[str, str],
        settings: TypeSettings = _DEFAULTS,
        *,
        select: str = "*",
        snapshot: int | None = None,
        total_order: bool = False,
        past: PastRows | None = None,
    ) -> str:
        """`types` has the Trino type of each column. A total order lets OFFSET page exactly."""
        source = f"{CATALOG}.{past.layer if past else self.layer}.{quote_name(self.table)}"
        if snapshot is not None:
            source += f"\nFOR VERSION AS OF {snapshot}"
        parts = [f"SELECT {select} FROM {past.reading(source) if past else source}"]
        if self.filters:
            if self.layer in (Layer.BRONZE, Layer.QUARANTINE):
                types = {name: AS_SENT if t == "varchar" else t for name, t in types.items()}
            conditions = (each.sql(types, settings) for each in self.filters)
            parts.append("WHERE " + " AND ".join(conditions))
        order = [key.sql for key in self.sort_keys(types)]
        if total_order:
            # Rows that tie on every column are equal, so their order cannot matter.
            names = dict.fromkeys([*(name for name in _ARRIVAL_ORDER if name in types), *types])
            order += (quote_name(name) for name in names if types[name] != "json")
        if order:
            parts.append("ORDER BY " + ", ".join(order))
        return "\n".join(parts)

    def sort_keys(self, types: Mapping[str, str]) -> tuple[SortKey, ...]:
        if not self.sort:
            # Bronze is text, in which 10 would come before 9.
            applies = self.layer is not Layer.BRONZE and all(k.column in types for k in self.order)
            return self.order if applies else ()
        is_descending = self.sort.startswith("-") and (
            self.sort[1:] in types or self.sort not in types
        )
        column = self.sort[1:] if is_descending else self.sort
        if column not in types:
            raise InvalidError(no_such_column(column, types), code="invalid_filter")
        return (SortKey(column, is_descending),)
