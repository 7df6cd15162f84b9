"""Generates rows, and checks each one against the contract's own rules."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from random import Random

from faker import Faker

from lakedock.contracts.expressions.terms import NOW, Kind
from lakedock.contracts.generation.constraints import Unique, is_filled, row_constraints
from lakedock.contracts.generation.search import Constraint, Row, satisfy
from lakedock.contracts.generation.values import ValueGenerator
from lakedock.contracts.literals import write_value
from lakedock.contracts.model import Contract
from lakedock.errors import InvalidError

_BLANK_SHARE = 0.1
_RESTARTS = 8
_DISTINCT = "that rows differ"


@dataclass(frozen=True)
class GeneratedData:
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    broken: list[str | None]  # The rule that each row breaks, or None for a valid row.
    caveats: tuple[str, ...]  # Each says what could not be guaranteed.


def generate(
    contract: Contract,
    rows: int,
    seed: int,
    invalid: float = 0,
    parents: Mapping[str, Sequence[str]] | None = None,
) -> GeneratedData:
    """Generate `rows` rows, of which the share `invalid` break the contract.

    `parents` maps a foreign key's column to the values that its parent has.
    """
    random = Random(seed)
    generator = _RowGenerator(contract, random, parents or {})
    bad = round(rows * invalid)
    made: list[tuple[Row, str | None]] = [(generator.valid_row(n), None) for n in range(rows - bad)]
    for _ in range(bad):
        made.insert(random.randint(0, len(made)), generator.invalid_row())
    caveats = generator.caveats
    for rule in contract.dataset_rules:
        most = rows if rule.maximum is None else rule.maximum
        if rule.kind == "row_count_between" and not (rule.minimum or 0) <= rows - bad <= most:
            caveats.append(f"{rows - bad:,} valid rows break {rule.name}. {rule.message}")
    if bad and contract.policy.fail_on_quarantine:
        caveats.append("The contract has fail_on_quarantine, so the whole file will fail.")
    cells = [tuple(write_value(row[name]) for name in generator.columns) for row, _ in made]
    return GeneratedData(generator.columns, cells, [broken for _, broken in made], tuple(caveats))


class _RowGenerator:
    def __init__(
        self, contract: Contract, random: Random, parents: Mapping[str, Sequence[str]]
    ) -> None:
        fields = [field for field in contract.fields if not field.generated]
        if not fields:
            raise InvalidError("The contract has no field to fill. Add some under model.fields.")
        self.columns = tuple(field.name for field in fields)
        self.caveats: list[str] = []
        self._random = random
        self._now = datetime.combine(datetime.now(UTC).date(), time())
        rules = [rule for rule in contract.dataset_rules if set(rule.columns) <= set(self.columns)]
        keys = {rule.columns: rule.name for rule in rules if rule.kind == "unique"}
        if contract.primary_key:
            keys[contract.primary_key] = "primary_key"
        in_keys = {name for key in keys for name in key}
        faker = Faker()
        faker.seed_instance(random.getrandbits(64))
        # To break a foreign key, a row needs values that do not come from the parent.
        self._without_parents = {
            f.name: ValueGenerator(f, random, faker, (), f.name in in_keys) for f in fields
        }
        self._values = self._without_parents | {
            f.name: ValueGenerator(f, random, faker, parents[f.name], is_key=False)
            for f in fields
            if f.name in parents
        }
        self._passing, breaking = row_constraints(contract, self._values, parents, self.caveats)

        self._has_a_value = is_filled("that a row has a value", self.columns)
        rarely_null = [is_filled(r.name, r.columns) for r in rules if r.kind == "null_ratio"]
        self._passing += [self._has_a_value, *rarely_null]
        self._optional = [f.name for f in fields if not f.required and f.name not in in_keys]
        self._uniques = [Unique(name, key) for key, name in keys.items()]
        self._uniques.append(Unique(_DISTINCT, self.columns, is_hard=False))
        self._constraints = self._passing + [unique.constraint for unique in self._uniques]

        typed = [name for name, values in self._values.items() if values.kind is not Kind.TEXT]
        self._faults: deque[Constraint | str] = deque(breaking)
        self._faults += () if contract.policy.cast_to_string else typed
        self._seen_valid: set[str] = set()

    def valid_row(self, made: int) -> Row:
        row, unmet = self._search(self._constraints)
        if unmet:
            row, unmet = self._search([each for each in self._constraints if each.is_hard])
            if unmet:
                raise _no_row(unmet, made)
            for constraint in [each for each in self._constraints if not each.is_met(row)]:
                self._constraints.remove(constraint)
                self.caveats.append(
                    "The contract allows few different rows, so some are duplicates."
                    if constraint.name == _DISTINCT
                    else f"Some valid rows break {constraint.name}, which rejects nothing."
                )
        for unique in self._uniques:
            unique.keep(row)
        self._seen_valid.update(name for name, value in row.items() if value is not None)
        return row

    def invalid_row(self) -> tuple[Row, str]:
        """Return a row and the rule it breaks. Every rule is broken once before any is again."""
        for _ in range(len(self._faults)):
            fault = self._faults.popleft()
            if isinstance(fault, str) and fault not in self._seen_valid:
                # Wait until the column has a valid value. If none fits, the pipeline may widen the
                # column's type and reject nothing.
                self._faults.append(fault)
            elif found := self._with_fault(fault):
                self._faults.append(fault)
                return found
            elif isinstance(fault, Constraint):
                self.caveats.append(f"No row was found that breaks {fault.name}.")
        raise InvalidError(
            "No row was found that this contract rejects. Add a rule or a type, or lower --invalid."
        )

    def _with_fault(self, fault: Constraint | str) -> tuple[Row, str] | None:
        for _ in range(_RESTARTS):
            row = self._fresh_row()
            satisfy(row, [c for c in self._passing if c.is_hard], self._values, self._random)
            if isinstance(fault, str):
                kind = self._values[fault].kind
                row[fault] = "maybe" if kind is Kind.BOOLEAN else f"not {kind}"
                return row, f"the type of {fault}"
            constraints = [fault, self._has_a_value]
            for blank in ({}, *({name: None} for name in fault.columns)):
                if all(constraint.is_met(row | blank) for constraint in constraints):
                    return row | blank, fault.name
            if not satisfy(row, constraints, self._without_parents, self._random):
                return row, fault.name
        return None

    def _search(self, constraints: list[Constraint]) -> tuple[Row, list[Constraint]]:
        for _ in range(_RESTARTS):
            row = self._fresh_row()
            if not (unmet := satisfy(row, constraints, self._values, self._random)):
                break
        return row, unmet

    def _fresh_row(self) -> Row:
        row = {name: values.plausible() for name, values in self._values.items()}
        blanks = (name for name in self._optional if self._random.random() < _BLANK_SHARE)
        return row | dict.fromkeys(blanks) | {NOW: self._now}


def _no_row(unmet: list[Constraint], made: int) -> InvalidError:
    names = ", ".join(constraint.name for constraint in unmet)
    if made:
        return InvalidError(f"After {made:,} rows, no other meets {names}. Ask for fewer rows.")
    return InvalidError(
        f"No row was found that meets {names} with the other rules. If they do not contradict "
        "each other, give the fields accepted_values, or a min and a max, that meet them."
    )
