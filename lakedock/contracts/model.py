"""A contract with everything resolved. Code that runs one needs nothing of the YAML dialect.

Every column is named as the readers would name it, and is one of the contract's fields. Match a
file's columns to fields by `names.column_keys`; the field's spelling is the table's.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from lakedock.contracts.expressions.terms import Term
from lakedock.crypto import Masking
from lakedock.types import DataType

LineageFact = Literal[
    "source_path",
    "timestamp",
    "run_id",
    "contract_name",
    "domain",
    "system",
    "created_at",
    "created_by",
]


class Severity(StrEnum):
    ERROR = "error"  # Only this one rejects the row. The others are just counted.
    WARNING = "warning"
    INFO = "info"


class Strategy(StrEnum):
    APPEND = "append"
    MERGE = "merge"
    OVERWRITE = "overwrite"
    SCD2 = "scd2"

    @property
    def is_by_key(self) -> bool:
        """Whether a key's later row takes over from its earlier one."""
        return self in (Strategy.MERGE, Strategy.SCD2)


class UnknownFields(StrEnum):
    """The members are in order, from the most lenient to the strictest."""

    ALLOW = "allow"
    DROP = "drop"
    QUARANTINE = "quarantine"


class Evolution(StrEnum):
    """The members are in order, from the most lenient to the strictest."""

    ALLOW = "allow"
    COMPATIBLE = "compatible"
    STRICT = "strict"


@dataclass(frozen=True)
class Personal:
    masking: Masking = Masking.REDACT
    format: str | None = None  # This is set only for `partial`, and has at least one token.
    groups: tuple[str, ...] = ()  # They are sorted and distinct.


@dataclass(frozen=True)
class Hints:
    """Hints for generating test data, as text. Only the contract's rules are enforced."""

    values: tuple[str, ...] = ()  # A repeated value is picked more often.
    minimum: str | None = None
    maximum: str | None = None
    max_length: int | None = None


@dataclass(frozen=True)
class Field:
    name: str
    type: DataType | None = None  # If None, the type is inferred from the values.
    required: bool = False  # This is only displayed. The rule with `is_required` enforces it.
    description: str | None = None
    classification: str | None = None
    personal: Personal | None = None
    not_personal: bool = False  # The contract says `pii: false`, whatever the column looks like.
    milestone: bool = False  # This can be True only under `merge` or `scd2`.
    generated: bool = False
    # The condition under which a generated field is stamped, as Spark SQL over the typed row. It
    # names no generated field.
    # If it is None, the field is never stamped.
    when: str | None = None
    hints: Hints = Hints()


@dataclass(frozen=True)
class Rule:
    """A row breaks the rule when `sql` is false. Null passes."""

    name: str
    sql: str  # This is checked Spark SQL over the typed, unmasked row and the column NOW.
    columns: tuple[str, ...]  # Every column that `sql` refers to.
    column: str | None  # The column to show in a report.
    message: str  # It is written for the person who fills in the file.
    category: str = "correctness"
    severity: Severity = Severity.ERROR
    # This marks the rule `<field>_required`. Under `evolution: allow` that rule is waived for a
    # file that lacks the column, unless the field is part of the key.
    is_required: bool = False
    term: Term | None = None  # The parsed expression that `sql` was written from.


@dataclass(frozen=True)
class ForeignKey:
    name: str
    column: str
    contract: str  # The parent's table name, or its contract's `dataset` or `info.table_name`.
    parent_column: str
    message: str
    category: str = "integrity"
    severity: Severity = Severity.ERROR


@dataclass(frozen=True)
class DatasetRule:
    """A rule that is checked on each whole file. Bounds are inclusive, and None is no bound.

    `unique` means that no two rows share their `columns`, ignoring rows with a null there.
    `null_ratio` bounds the share of nulls in `columns[0]`, and `row_count_between` the row count.
    """

    name: str
    kind: Literal["unique", "null_ratio", "row_count_between"]
    message: str
    columns: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    fails_file: bool = False  # Otherwise a breach is a warning.


@dataclass(frozen=True)
class Policy:
    unknown_fields: UnknownFields = UnknownFields.ALLOW
    evolution: Evolution = Evolution.ALLOW
    cast_to_string: bool = False  # Silver and gold hold text. Rules still see typed values.
    fail_on_quarantine: bool = False


@dataclass(frozen=True)
class Lineage:
    """The columns that bronze and silver gain. There are none unless lineage is enabled."""

    columns: tuple[tuple[LineageFact, str], ...] = ()  # Each pair is a fact and its column's name.
    # Each pair is a file's column, as the readers name it, and the lineage column that keeps it.
    # Such a column is not treated as data.
    upstream: tuple[tuple[str, str], ...] = ()
    created_by_override: str | None = None
    run_id_source: Literal["run_id", "pipeline_run_id"] = "run_id"


@dataclass(frozen=True)
class Versioning:
    """The names of the columns that `scd2` adds to gold, and what makes a new version."""

    effective_from: str
    effective_to: str
    is_current: str
    surrogate_key: str | None = None
    version: str | None = None
    tracked: tuple[str, ...] = ()  # With none, every column but `timestamp_field` is tracked.
    timestamp_field: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        times = (self.effective_from, self.effective_to, self.is_current)
        return (*times, *filter(None, (self.surrogate_key, self.version)))


@dataclass(frozen=True)
class Problem:
    line: int | None
    message: str

    def __str__(self) -> str:
        return self.message if self.line is None else f"Line {self.line}: {self.message}"


@dataclass(frozen=True)
class Contract:
    """Under `mode: ingest` the rules, dataset rules and foreign keys are already left out."""

    fields: tuple[Field, ...] = ()  # Data columns only, in the contract's order.
    rules: tuple[Rule, ...] = ()
    dataset_rules: tuple[DatasetRule, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    policy: Policy = Policy()
    strategy: Strategy = Strategy.APPEND
    primary_key: tuple[str, ...] = ()  # It is never empty under `merge` or `scd2`.
    max_delete_ratio: float | None = None
    history: Versioning | None = None  # It is set under `scd2`, and only then.
    snapshot: bool = False  # Each file is the whole list, so a key that it lacks has left.
    delete_when: str | None = None  # Checked Spark SQL, like a rule's.
    lineage: Lineage = Lineage()
    pii_key: str | None = None  # The <NAME> of LAKELOGIC_PII_KEY_<NAME>, in upper case.

    title: str | None = None
    version: str | None = None
    description: str | None = None
    dataset: str | None = None
    table_name: str | None = None
    domain: str | None = None
    system: str | None = None

    warnings: tuple[Problem, ...] = ()
    # Notes say what the loader derived, such as a generated field's condition.
    notes: tuple[Problem, ...] = ()

    @property
    def name(self) -> str | None:
        """What the lineage column `contract_name` holds."""
        return self.title or self.dataset or self.table_name

    @property
    def known_as(self) -> frozenset[str]:
        """The names by which another contract's foreign key may point here."""
        return frozenset(name for name in (self.dataset, self.table_name) if name)

    @property
    def personal_fields(self) -> dict[str, Personal]:
        return {field.name: field.personal for field in self.fields if field.personal}

    @property
    def has_comparable_key(self) -> bool:
        """Whether it has a key, and silver shows which rows share it."""
        masks = (self.personal_fields.get(name) for name in self.primary_key)
        return bool(self.primary_key) and all(m.masking.is_one_to_one for m in masks if m)

    @property
    def milestones(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields if field.milestone)
