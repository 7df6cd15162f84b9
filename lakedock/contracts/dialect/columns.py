"""Find the field that a name or an expression refers to."""

from collections.abc import Collection, Iterable

from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.expressions import building
from lakedock.contracts.expressions.parsing import parse_condition
from lakedock.contracts.expressions.terms import (
    ExpressionError,
    Term,
)
from lakedock.contracts.model import Field
from lakedock.contracts.problems import suggest
from lakedock.readers.columns import snake_case


class LineageColumnError(ExpressionError):
    """A rule names a lineage column. Lakedock fills those itself, so there is nothing to check."""


class FieldLookup:
    """Finds a contract's fields by name.

    If the contract declares no fields, each name that it uses adds a field of inferred type.
    """

    def __init__(self, fields: Iterable[Field], lineage_names: Collection[str]) -> None:
        self.fields = {field.name: field for field in fields}
        self._by_bare_name = {name.replace("_", ""): name for name in self.fields}
        self._lineage_names = lineage_names
        self._adds_fields = not self.fields

    def find(self, written: str) -> Field:
        if written.lower() in self._lineage_names:
            raise LineageColumnError(f"{written} is a lineage column, which Lakedock fills in.")
        name = snake_case(written)
        if name not in self.fields:
            name = self._by_bare_name.get(name.replace("_", ""), name)
        if name not in self.fields:
            if not (self._adds_fields and name):
                hint = suggest(name, self.fields) or " Add it to model.fields."
                raise ExpressionError(f"There is no field named {written}.{hint}")
            self.fields[name] = Field(name)
            self._by_bare_name[name.replace("_", "")] = name
        return self.fields[name]

    def named(self, entry: YamlEntry, *, strict: bool = False) -> Field | None:
        """With `strict`, naming a lineage column is an error and not just a warning."""
        written = entry.required("order_id")
        try:
            return self.find(written) if written else None
        except ExpressionError as error:
            report(entry, entry.path, ExpressionError(error) if strict else error)
            return None

    def condition(self, entry: YamlEntry, subject: str) -> Term | None:
        if (sql := entry.required("quantity > 0")) is None:
            return None
        try:
            return parse_condition(
                sql, lambda name: building.column(self.find(name)), self._is_column
            )
        except ExpressionError as error:
            report(entry, subject, error)
            return None

    def _is_column(self, written: str) -> bool:
        return snake_case(written) in self.fields


def report(entry: YamlEntry, subject: str, error: ExpressionError) -> None:
    if isinstance(error, LineageColumnError):
        entry.warn(f"{subject} is not run. {error}")
    else:
        entry.error(f"{subject} cannot be used. {error}")
