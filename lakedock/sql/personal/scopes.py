"""Finds the column that a name means, by the scope rules of Trino."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from lakedock.sql.personal.operations import lost_track, require_clear
from lakedock.sql.personal.values import CLEAR, Mask, Value, masks_of
from lakedock.sql.scopes import Name


class Column(NamedTuple):
    name: str | None
    value: Value


@dataclass(frozen=True)
class Relation:
    columns: tuple[Column, ...] = ()
    # If false, it may have more columns, none of them personal, and their order is not known.
    is_complete: bool = True
    qualifier: Name = ()
    merged_by: frozenset[Mask] = frozenset()  # The lossy masks by which its rows were grouped.

    @classmethod
    def joining(cls, relations: Sequence["Relation"]) -> Self:
        columns = tuple(column for each in relations for column in each.columns)
        return cls(columns, all(each.is_complete for each in relations))

    @property
    def values(self) -> list[Value]:
        return [column.value for column in self.columns]

    def find(self, name: str) -> Value | None:
        return next((column.value for column in self.columns if column.name == name), None)

    def at(self, position: int) -> Value:
        if not self.is_complete and masks_of(self.values):
            raise lost_track(self.values)
        is_known = self.is_complete and 0 <= position < len(self.columns)
        return self.columns[position].value if is_known else CLEAR

    def renamed(self, names: Sequence[str]) -> Self:
        if not names:
            return self
        columns = tuple(Column(name, self.at(position)) for position, name in enumerate(names))
        return replace(self, columns=columns, is_complete=True)

    def without(self, names: Sequence[str]) -> Self:
        return replace(self, columns=tuple(c for c in self.columns if c.name not in names))

    def is_called(self, qualifier: Name) -> bool:
        return not qualifier or self.qualifier[-len(qualifier) :] == qualifier


UNKNOWN = Relation(is_complete=False)


@dataclass(frozen=True)
class Scope:
    relations: Sequence[Relation] = ()
    parent: "Scope | None" = None
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    has_pattern: bool = False  # Under MATCH_RECOGNIZE, any pattern variable qualifies a column.

    def inner(self, *relations: Relation) -> "Scope":
        return Scope(relations, self, self.ctes)

    def resolve(self, name: Name) -> Value:
        """The longest qualifier wins, and what is left of the name picks fields of a row."""
        for length in reversed(range(len(name))):
            if (value := self._find(name[:length], name[length])) is not None:
                if length == len(name) - 1:
                    return value
                require_clear([value])
                break
        return CLEAR  # If no column has the name, Trino says so.

    def called(self, qualifier: Name) -> list[Relation]:
        """The relations that `qualifier.*` selects."""
        found = ([r for r in scope.relations if r.is_called(qualifier)] for scope in self._chain())
        return next(filter(None, found), [])

    def _find(self, qualifier: Name, name: str) -> Value | None:
        may_be_hidden = False
        for scope in self._chain():
            relations = [r for r in scope.relations if scope.has_pattern or r.is_called(qualifier)]
            for relation in relations:
                if (value := relation.find(name)) is not None:
                    if value.masks and may_be_hidden:
                        raise lost_track([value])
                    return value
            may_be_hidden |= not all(relation.is_complete for relation in relations)
        return None

    def _chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent
