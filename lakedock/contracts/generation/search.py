"""Change a row, one cell at a time, until it meets every demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from lakedock.contracts.expressions.terms import CannotJudgeError, Term, Value
from lakedock.contracts.generation.cells import Cells
from lakedock.contracts.generation.proposals import propose

Row = dict[str, Value]

_STEPS = 400
# A null passes most rules, so it is the last thing to try.
_STEPS_BEFORE_NULL = 60


@dataclass(frozen=True, eq=False)
class Demand:
    name: str
    columns: tuple[str, ...]
    test: Callable[[Row], bool]
    term: Term | None = None  # Where to look for promising values.
    is_binding: bool = True  # Otherwise it is given up if need be.

    def is_met(self, row: Row) -> bool:
        try:
            return self.test(row)
        except CannotJudgeError:
            return False


def climb(
    row: Row, demands: Sequence[Demand], cells: Mapping[str, Cells], random: Random
) -> list[Demand]:
    """Change `row` in place, and return the demands that it still does not meet."""
    unmet = [demand for demand in demands if not demand.is_met(row)]
    for step in range(_STEPS):
        if not unmet:
            break
        demand = random.choice(unmet)
        if not demand.columns:
            break
        name = random.choice(demand.columns)
        if step >= _STEPS_BEFORE_NULL and random.random() < 0.1:
            value = None
        else:
            value = _guess(demand, demands, name, row, cells[name], random)
            if value is None:
                continue
        before, row[name] = row[name], value
        now = [each for each in unmet if name not in each.columns]
        now += [each for each in demands if name in each.columns and not each.is_met(row)]
        is_better = len(now) < len(unmet) or (len(now) == len(unmet) and value is not None)
        if is_better or (value is not None and random.random() < 0.02):
            unmet = now
        else:
            row[name] = before
    return unmet


def _guess(
    unmet: Demand, demands: Sequence[Demand], name: str, row: Row, cells: Cells, random: Random
) -> Value:
    # The column's other rules may be the narrower ones.
    terms = [demand.term for demand in demands if demand.term and name in demand.columns]
    if not terms or random.random() < 0.3:
        return cells.usual()
    term = unmet.term if unmet.term and random.random() < 0.7 else random.choice(terms)
    return propose(term, name, row, cells, random)
