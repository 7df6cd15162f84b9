"""A condition on one column, as it is written in a URL, on a page and in SQL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from lakedock.errors import InvalidError
from lakedock.sql.filter_values import is_day, literal
from lakedock.sql.lexer import quote_name, quote_text
from lakedock.sql.personal import is_stored_form
from lakedock.types import TypeSettings

MAX_FILTERS = 20
AS_SENT = "as sent"  # Stands for the type of text that was not trimmed.
MASKED = "masked "  # Comes before the type of the values behind a column of tokens or hashes.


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
_BLANK_TESTS = (Operator.BLANK, Operator.FILLED)
_AS_TEXT = {
    "varchar": "{}",
    AS_SENT: "{}",
    "double": "nullif(format('%s', {}), 'null')",  # A cast would spell 1.5 as 1.5E0.
    "real": "nullif(format('%s', {}), 'null')",
    "json": "json_format(CAST({} AS json))",
    "binary": "to_base64({})",
}
_WRITTEN = re.compile(
    rf'(?:"(?P<quoted>(?:[^"]|"")*)"|(?P<bare>.*?)):(?P<operator>{"|".join(Operator)})'
    r"(?::(?P<value>.*))?",
    re.DOTALL,
)


class FilterError(InvalidError):
    """`part` is the one of `column`, `operator` and `value` that is at fault."""

    code = "invalid_filter"

    def __init__(self, message: str, filter: "Filter", part: str) -> None:
        super().__init__(message)
        self.filter, self.part = filter, part


def operators_for(kind: str, *, is_masked: bool) -> tuple[Operator, ...]:
    if is_masked:
        return (Operator.EQ, Operator.NE, *_BLANK_TESTS)
    return (Operator.CONTAINS, *_BLANK_TESTS) if kind == "json" else tuple(Operator)


def no_such_column(column: str, types: Mapping[str, str]) -> str:
    return f"This table has no column {column}. Its columns are {', '.join(types)}."


@dataclass(frozen=True)
class Filter:
    column: str
    operator: Operator
    value: str = ""
    sealed: str = field(default="", repr=False)  # Its form in a URL, if the value is personal.
    is_hidden: bool = field(default=False, repr=False)  # The value is somebody else's to see.

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `column:operator:value`. The column ends at the first operator, unless quoted."""
        if not (found := _WRITTEN.fullmatch(text)):
            raise InvalidError(
                "Write a filter as column:operator:value, such as status:eq:open. The operators "
                f"are {', '.join(Operator)}.",
                code="invalid_filter",
            )
        column = found["bare"] if found["quoted"] is None else found["quoted"].replace('""', '"')
        return cls(column, Operator(found["operator"]), found["value"] or "")

    def __str__(self) -> str:
        column = quote_name(self.column) if re.search('^"|:', self.column) else self.column
        return self.sealed or f"{column}:{self.operator}:{self.value}"

    @property
    def words(self) -> str:
        condition = f"{self.column} {OPERATORS[self.operator][0]}"
        if self.operator in _BLANK_TESTS:
            return condition
        return f"{condition} a hidden value" if self.is_hidden else f'{condition} "{self.value}"'

    def sql(self, types: Mapping[str, str], settings: TypeSettings) -> str:
        if self.column not in types:
            raise FilterError(no_such_column(self.column, types), self, "column")
        column, kind = quote_name(self.column), types[self.column]
        template, text = OPERATORS[self.operator][1], quote_text(self.value)
        as_text = _AS_TEXT.get(kind, "CAST({} AS varchar)").format(column)
        if kind.startswith(MASKED):
            as_text = column
            kind = "varchar" if is_stored_form(self.value.strip()) else kind.removeprefix(MASKED)
            if (
                "{typed}" in template
                and kind.startswith("timestamp")
                and is_day(self.value, settings)
            ):
                message = (
                    f"The column {self.column} is personal, so only an exact time can be found in "
                    "it. Enter one such as 2025-01-31 14:30:00."
                )
                raise FilterError(message, self, "value")
        if "{typed}" not in template:
            return template.format(as_text=as_text, text=text)
        if kind == "json":
            message = f'The column {self.column} holds lists or records, so choose "contains".'
            raise FilterError(message, self, "operator")
        if kind in (AS_SENT, "binary"):
            return template.format(column=as_text, typed=text)
        if kind.startswith("timestamp") and is_day(self.value, settings):
            column, kind = f"CAST({column} AS date)", "date"  # A day means the whole of it.
        try:
            return template.format(column=column, typed=literal(self.value, kind, settings))
        except InvalidError as error:
            message = f"The value for {self.column} does not fit its column. {error.message}"
            raise FilterError(message, self, "value") from None
