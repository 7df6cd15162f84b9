"""A local search that changes a row, one cell at a time, until it meets every constraint."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from lakedock.contracts.expressions.terms import CannotEvaluateError, Term, Value
from lakedock.contracts.generation.proposals import propose
from lakedock.contracts.generation.values import ValueGenerator

Row = dict[str, Value]

_STEPS = 400
# A null passes most rules, so it is the last thing to try.
_STEPS_BEFORE_NULL = 60


@dataclass(frozen=True, eq=False)
class Constraint:
    name: str
    columns: tuple[str, ...]
    test: Callable[[Row], bool]
    term: Term | None = None  # The search looks for promising values in this expression.
    is_hard: bool = True  # A soft constraint is dropped if no row can meet it.

    def is_met(self, row: Row) -> bool:
        try:
            return self.test(row)
        except CannotEvaluateError:
            return False


def satisfy(
    row: Row, constraints: list[Constraint], values: Mapping[str, ValueGenerator], random: Random
) -> list[Constraint]:
    """Change `row` in place, and return the constraints that it still does not meet."""
    unmet = [each for each in constraints if not each.is_met(row)]
    for step in range(_STEPS):
        if not unmet:
            break
        constraint = random.choice(unmet)
        if not constraint.columns:
            break
        name = random.choice(constraint.columns)
        related = [each for each in constraints if name in each.columns]
        if step >= _STEPS_BEFORE_NULL and random.random() < 0.1:
            value = None
        elif (value := _guess(constraint, related, row, values[name])) is None:
            continue
        before, row[name] = row[name], value
        now = [each for each in unmet if name not in each.columns]
        now += [each for each in related if not each.is_met(row)]
        is_better = len(now) < len(unmet) or (len(now) == len(unmet) and value is not None)
        if is_better or (value is not None and random.random() < 0.02):
            unmet = now
        else:
            row[name] = before
    return unmet


def _guess(unmet: Constraint, related: list[Constraint], row: Row, values: ValueGenerator) -> Value:
    # The column's other rules are tried too, since one of them may be stricter.
    terms, random = [each.term for each in related if each.term], values.random
    if not terms or random.random() < 0.3:
        return values.plausible()
    term = unmet.term if unmet.term and random.random() < 0.7 else random.choice(terms)
    return propose(term, row, values)
