"""Make the rows. Each is judged by the contract's own rules before it is given out."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

from faker import Faker

from lakedock.contracts.expressions.terms import NOW, Kind
from lakedock.contracts.generation.cells import Cells
from lakedock.contracts.generation.demands import Unique, is_filled, row_demands
from lakedock.contracts.generation.search import Demand, Row, climb
from lakedock.contracts.literals import write_value
from lakedock.contracts.model import Contract
from lakedock.errors import InvalidError

_BLANK_SHARE = 0.1
_STARTS = 8
_DISTINCT = "that rows differ"


@dataclass(frozen=True)
class Generated:
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    broken: list[str | None]  # For each row, a rule that it breaks. None if it is valid.
    caveats: tuple[str, ...]  # What could not be made sure of.


def generate(
    contract: Contract,
    rows: int,
    seed: int,
    invalid: float = 0,
    parents: Mapping[str, Sequence[str]] | None = None,
) -> Generated:
    """`invalid` is a share of the rows. `parents` has, by column, the values of a foreign key."""
    random = Random(seed)
    maker = _Maker(contract, random, parents or {})
    bad = round(rows * invalid)
    made: list[tuple[Row, str | None]] = [(maker.valid_row(n), None) for n in range(rows - bad)]
    for _ in range(bad):
        made.insert(random.randint(0, len(made)), maker.invalid_row())
    for rule in contract.dataset_rules:
        most = rows if rule.maximum is None else rule.maximum
        if rule.kind == "row_count_between" and not (rule.minimum or 0) <= rows - bad <= most:
            maker.caveats.append(f"{rows - bad:,} valid rows break {rule.name}. {rule.message}")
    if bad and contract.policy.fail_on_quarantine:
        maker.caveats.append("The contract has fail_on_quarantine, so the whole file will fail.")
    return Generated(
        maker.columns,
        [tuple(write_value(row[name]) for name in maker.columns) for row, _ in made],
        [broken for _, broken in made],
        tuple(maker.caveats),
    )


class _Maker:
    def __init__(
        self, contract: Contract, random: Random, parents: Mapping[str, Sequence[str]]
    ) -> None:
        fields = [field for field in contract.fields if not field.generated]
        if not fields:
            raise InvalidError("The contract has no field to fill. Add some under model.fields.")
        self.columns = tuple(field.name for field in fields)
        self.caveats: list[str] = []
        self._random = random
        self._now = datetime.now(UTC).replace(
            tzinfo=None, hour=0, minute=0, second=0, microsecond=0
        )
        rules = [rule for rule in contract.dataset_rules if set(rule.columns) <= set(self.columns)]
        keys = {rule.columns: rule.name for rule in rules if rule.kind == "unique"}
        if contract.primary_key:
            keys[contract.primary_key] = "primary_key"
        in_keys = {name for key in keys for name in key}
        faker = Faker()
        faker.seed_instance(random.getrandbits(64))
        self._cells = {f.name: Cells(f, random, faker, (), f.name in in_keys) for f in fields}
        self._passing, breaking = row_demands(contract, self._cells, parents, self.caveats)
        self._strangers = dict(self._cells)  # They know nothing of a parent's values.
        for field in fields:
            if field.name in parents:
                self._cells[field.name] = Cells(field, random, faker, parents[field.name], False)

        self._has_a_value = is_filled("that a row has a value", self.columns)
        rarely_null = [is_filled(r.name, r.columns) for r in rules if r.kind == "null_ratio"]
        self._passing += [self._has_a_value, *rarely_null]
        self._optional = [f.name for f in fields if not f.required and f.name not in in_keys]
        self._uniques = [Unique(name, key) for key, name in keys.items()]
        self._uniques.append(Unique(_DISTINCT, self.columns, is_binding=False))
        self._demands = self._passing + [unique.demand for unique in self._uniques]

        typed = [name for name, cells in self._cells.items() if cells.kind is not Kind.TEXT]
        self._faults: deque[Demand | str] = deque(breaking)
        self._faults += () if contract.policy.cast_to_string else typed
        self._fitting: set[str] = set()

    def valid_row(self, made: int) -> Row:
        row, unmet = self._search(self._demands)
        if unmet:
            row, unmet = self._search([demand for demand in self._demands if demand.is_binding])
            if unmet:
                raise _no_row(unmet, made)
            for demand in [demand for demand in self._demands if not demand.is_met(row)]:
                self._demands.remove(demand)
                self.caveats.append(
                    "The contract allows few different rows, so some are duplicates."
                    if demand.name == _DISTINCT
                    else f"Some valid rows break {demand.name}, which rejects nothing."
                )
        for unique in self._uniques:
            unique.keep(row)
        self._fitting.update(name for name, value in row.items() if value is not None)
        return row

    def invalid_row(self) -> tuple[Row, str]:
        """Faults take turns, so that every rule is broken before any is broken again."""
        for _ in range(len(self._faults)):
            fault = self._faults.popleft()
            if isinstance(fault, str) and fault not in self._fitting:
                # A column in which no value fits counts as retyped, and may widen instead.
                self._faults.append(fault)
            elif found := self._with_fault(fault):
                self._faults.append(fault)
                return found
            elif isinstance(fault, Demand):
                self.caveats.append(f"No row was found that breaks {fault.name}.")
        raise InvalidError(
            "No row was found that this contract rejects. Add a rule or a type, or lower --invalid."
        )

    def _with_fault(self, fault: Demand | str) -> tuple[Row, str] | None:
        for _ in range(_STARTS):
            row = self._fresh_row()
            climb(row, [d for d in self._passing if d.is_binding], self._cells, self._random)
            if isinstance(fault, str):
                kind = self._cells[fault].kind
                row[fault] = "maybe" if kind is Kind.BOOLEAN else f"not {kind}"
                return row, f"the type of {fault}"
            demands = [fault, self._has_a_value]
            for blank in ({}, *({name: None} for name in fault.columns)):
                if all(demand.is_met(row | blank) for demand in demands):
                    return row | blank, fault.name
            if not climb(row, demands, self._strangers, self._random):
                return row, fault.name
        return None

    def _search(self, demands: Sequence[Demand]) -> tuple[Row, list[Demand]]:
        for _ in range(_STARTS):
            row = self._fresh_row()
            if not (unmet := climb(row, demands, self._cells, self._random)):
                break
        return row, unmet

    def _fresh_row(self) -> Row:
        row = {name: cells.usual() for name, cells in self._cells.items()}
        blanks = (name for name in self._optional if self._random.random() < _BLANK_SHARE)
        return row | dict.fromkeys(blanks) | {NOW: self._now}


def _no_row(unmet: list[Demand], made: int) -> InvalidError:
    names = ", ".join(demand.name for demand in unmet)
    if made:
        return InvalidError(f"After {made:,} rows, no other meets {names}. Ask for fewer rows.")
    return InvalidError(
        f"No row was found that meets {names} with the other rules. If they do not contradict "
        "each other, give the fields accepted_values, or a min and a max, that meet them."
    )
