"""What a contract demands of a row, and what cannot be promised about it."""

from collections.abc import Mapping, Sequence

from lakedock.contracts.expressions.evaluation import can_judge, evaluate
from lakedock.contracts.expressions.terms import Term, Value
from lakedock.contracts.generation.cells import Cells
from lakedock.contracts.generation.search import Demand, Row
from lakedock.contracts.model import Contract, Severity


def row_demands(
    contract: Contract,
    cells: Mapping[str, Cells],
    parents: Mapping[str, Sequence[str]],
    caveats: list[str],
) -> tuple[list[Demand], list[Demand]]:
    """Those that make a row pass, and for each rule that rejects, one that breaks it."""
    passing, breaking = [], []
    for rule in contract.rules:
        if rule.term is None or not can_judge(rule.term) or not set(rule.columns) <= cells.keys():
            caveats.append(
                f"Only the pipeline can judge the rule {rule.name}, so any row may break it. "
                "lakedock preview shows which do."
            )
            continue
        rejects = rule.severity is Severity.ERROR
        passing.append(_judged(rule.name, rule.columns, rule.term, breaks=False, binds=rejects))
        if rejects:
            breaking.append(_judged(rule.name, rule.columns, rule.term, breaks=True, binds=True))
    for key in contract.foreign_keys:
        if key.column not in parents or key.column not in cells:
            caveats.append(
                f"{key.column} must be in {key.contract}, whose values are not known here. "
                f"Give them with --parent {key.contract}=FILE."
            )
            continue
        known = {cells[key.column].fit(text) for text in parents[key.column]} | {None}
        passing.append(_among(key.name, key.column, known, breaks=False))
        if key.severity is Severity.ERROR:
            breaking.append(_among(key.name, key.column, known, breaks=True))
    return passing, breaking


def _judged(
    name: str, columns: tuple[str, ...], term: Term, *, breaks: bool, binds: bool
) -> Demand:
    return Demand(name, columns, lambda row: (evaluate(term, row) is False) == breaks, term, binds)


def _among(name: str, column: str, known: set[Value], *, breaks: bool) -> Demand:
    return Demand(name, (column,), lambda row: (row[column] not in known) == breaks)


def is_filled(name: str, columns: tuple[str, ...]) -> Demand:
    return Demand(name, columns, lambda row: any(row[column] is not None for column in columns))


class Unique:
    """No two of the rows that were kept have the same values in these columns."""

    def __init__(self, name: str, columns: tuple[str, ...], *, is_binding: bool = True) -> None:
        self._seen: set[tuple[Value, ...]] = set()
        self.demand = Demand(
            name, columns, lambda row: self._key(row) not in self._seen, is_binding=is_binding
        )

    def keep(self, row: Row) -> None:
        self._seen.add(self._key(row))

    def _key(self, row: Row) -> tuple[Value, ...]:
        return tuple(row[column] for column in self.demand.columns)
