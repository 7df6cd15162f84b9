"""What the transforms are given, and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from pyspark.sql import DataFrame

from lakedock.contracts import Contract
from lakedock.contracts.comparing import compared_columns
from lakedock.notices import Notice
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderFile, FolderSchema
from lakedock.types import DOUBLE


@dataclass(frozen=True)
class Plan:
    schema: FolderSchema
    files: Sequence[FolderFile]  # The folder's files, in the order in which they take effect.
    contract: Contract = field(default_factory=Contract)  # An empty one, if the folder has none.
    reading: ReadingSettings = field(default_factory=ReadingSettings)
    run_id: str = ""  # Our own id for this attempt.
    pipeline_run_id: str = ""  # Airflow's.
    salt: str | None = ""  # The folder's, for its row keys. With None it has no row keys.

    @property
    def masked_doubles(self) -> list[str]:
        """These are masked as they were spelt, so 1.5 and 1.50 are equal and look different."""
        if self.contract.policy.cast_to_string:
            return []
        personal = self.contract.personal_fields
        columns = self.schema.silver_columns
        return [c.name for c in columns if c.name in personal and c.rule_type == DOUBLE]

    @property
    def compared_columns(self) -> list[str]:
        """The columns in which a difference makes two rows differ."""
        return compared_columns(self.contract, (c.name for c in self.schema.silver_columns))

    @cached_property
    def keyed_columns(self) -> list[str]:
        """The columns whose masked values do not show whether the real ones are equal."""
        if self.salt is None:
            return []
        # A milestone is carried forward after the key is made, and never changes once it is set.
        compared = set(self.compared_columns) - set(self.contract.milestones)
        return [
            name
            for name, personal in self.contract.personal_fields.items()
            if name in compared
            and (not personal.masking.is_one_to_one or name in self.masked_doubles)
        ]

    @property
    def has_milestones(self) -> bool:
        """Whether a file's silver rows depend on the files before it."""
        return bool(self.contract.milestones)

    @property
    def keeps_repeats(self) -> bool:
        return self.reading.repeats == "keep"

    def with_files(self, files: Sequence[FolderFile]) -> Self:
        return replace(self, files=files)

    @property
    def lineage_names(self) -> list[str]:
        """The lineage columns that the contract adds to the standard four."""
        lineage = self.contract.lineage
        return [name for _, name in (*lineage.columns, *lineage.upstream)]


@dataclass(frozen=True)
class Parent:
    """The folder that a foreign key points to."""

    gold: DataFrame
    contract: Contract | None = None


@dataclass(frozen=True)
class PastReferences:
    """Files whose foreign keys are not checked again, since the parents may have changed."""

    file_ids: list[str]
    broken: DataFrame  # `_file_id`, `_ROW_ID` and the `rules` that a rejected row broke.


@dataclass(frozen=True)
class FileOutcome:
    rejected: int = 0  # All of the file's quarantine rows, the damaged ones too.
    notices: list[Notice] = field(default_factory=list)
    failure: str | None = None
    failure_code: str = "bad_file"


@dataclass(frozen=True)
class Validation:
    silver: DataFrame
    quarantine: DataFrame
    outcomes: dict[str, FileOutcome]  # By file id.
