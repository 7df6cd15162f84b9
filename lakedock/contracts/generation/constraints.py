"""Turns a contract's rules into constraints on generated rows."""

from collections.abc import Mapping, Sequence

from lakedock.contracts.expressions.evaluation import can_evaluate, evaluate
from lakedock.contracts.expressions.terms import Term, Value
from lakedock.contracts.generation.search import Constraint, Row
from lakedock.contracts.generation.values import ValueGenerator
from lakedock.contracts.model import Contract, Rule, Severity


def row_constraints(
    contract: Contract,
    values: Mapping[str, ValueGenerator],
    parents: Mapping[str, Sequence[str]],
    caveats: list[str],
) -> tuple[list[Constraint], list[Constraint]]:
    """Return the constraints that a valid row meets, and one that breaks each rejecting rule.

    A rule that cannot be checked here adds a sentence to `caveats` instead.
    """
    passing, breaking = [], []
    for rule in contract.rules:
        if not (rule.term and can_evaluate(rule.term) and set(rule.columns) <= values.keys()):
            caveats.append(
                f"Only the pipeline can judge the rule {rule.name}, so any row may break it. "
                "lakedock preview shows which do."
            )
            continue
        passing.append(_for_rule(rule, rule.term, breaks=False))
        if rule.severity is Severity.ERROR:
            breaking.append(_for_rule(rule, rule.term, breaks=True))
    for key in contract.foreign_keys:
        if key.column not in parents or key.column not in values:
            caveats.append(
                f"{key.column} must be in {key.contract}, whose values are not known here. "
                f"Give them with --parent {key.contract}=FILE."
            )
            continue
        known = {values[key.column].coerce(text) for text in parents[key.column]} | {None}
        passing.append(_for_foreign_key(key.name, key.column, known, breaks=False))
        if key.severity is Severity.ERROR:
            breaking.append(_for_foreign_key(key.name, key.column, known, breaks=True))
    return passing, breaking


def _for_rule(rule: Rule, term: Term, *, breaks: bool) -> Constraint:
    def test(row: Row) -> bool:
        return (evaluate(term, row) is False) == breaks

    return Constraint(rule.name, rule.columns, test, term, is_hard=rule.severity is Severity.ERROR)


def _for_foreign_key(name: str, column: str, known: set[Value], *, breaks: bool) -> Constraint:
    return Constraint(name, (column,), lambda row: (row[column] not in known) == breaks)


def is_filled(name: str, columns: tuple[str, ...]) -> Constraint:
    return Constraint(name, columns, lambda row: any(row[column] is not None for column in columns))


class Unique:
    """A constraint that a row differs in these columns from every row passed to `keep`."""

    def __init__(self, name: str, columns: tuple[str, ...], *, is_hard: bool = True) -> None:
        self._seen: set[tuple[Value, ...]] = set()
        self.constraint = Constraint(
            name, columns, lambda row: self._key(row) not in self._seen, is_hard=is_hard
        )

    def keep(self, row: Row) -> None:
        self._seen.add(self._key(row))

    def _key(self, row: Row) -> tuple[Value, ...]:
        return tuple(row[column] for column in self.constraint.columns)
