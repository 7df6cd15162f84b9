"""Bronze text to the typed, unmasked rows that rules see.

Each file spells its values in its own way. Files that agree in every column form a group, so
the expressions grow with the number of spellings and not with the number of files.
"""

from collections import defaultdict
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.contracts import NOW
from lakedock.contracts.protection import protection_of
from lakedock.names import ERROR, LINEAGE, SOURCE_INPUT
from lakedock.schema import FolderColumn, FolderFile, fields_by_key
from lakedock.schema.widening import widens
from lakedock.types import (
    BIGINT,
    DOUBLE,
    STRING,
    TIMESTAMP,
    ColumnProfile,
    DataType,
    FileProfile,
    IntegerType,
)
from spark_jobs.transforms import casting, masks
from spark_jobs.transforms.casting import Cleaning, Conversion
from spark_jobs.transforms.naming import clear_name, masked_name, named, sent_name, text_name
from spark_jobs.transforms.per_file import Fact, with_file_facts
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.rule_sql import holds

_GROUP = "__group"


class TypedRows:
    """`rows` has every column under its own name, and working columns beside them."""

    def __init__(
        self,
        bronze: DataFrame,
        plan: Plan,
        files: Sequence[FolderFile],
        *,
        is_profiled: bool = True,
    ) -> None:
        """Unless the rows are among those that were profiled, no shortcut is safe for them."""
        self._is_profiled = is_profiled
        self._plan = plan
        self._files = files
        self._fields = fields_by_key(plan.contract)
        self._protection = protection_of(plan.contract)
        columns = plan.schema.columns

        groups: dict[tuple[Conversion, ...], int] = {}
        conversion = self._conversion if is_profiled else self._checked_conversion
        by_file = (tuple(conversion(c, file.profile) for c in columns) for file in files)
        self._group_of = [groups.setdefault(each, len(groups)) for each in by_file]
        self._group_count = len(groups)
        # For each column's key, the groups of files that need each conversion.
        self._groups: dict[str, dict[Conversion, list[int]]] = defaultdict(dict)
        for conversions, group in groups.items():
            for column, each in zip(columns, conversions, strict=True):
                self._groups[column.key].setdefault(each, []).append(group)

        self._masked = {c.name: m for c in columns if (m := self._mask_as_sent(c)) is not None}
        self.rows = self._with_generated(self._typed(self._cleaned(bronze)))

    def misfits(self, column: FolderColumn) -> Column | None:
        """Whether a value misfits its declared type. None if no file has such a value."""
        groups = [g for how, found in self._groups[column.key].items() if how.check for g in found]
        if not groups:
            return None
        is_lost = named(text_name(column)).isNotNull() & named(column.name).isNull()
        return self._in(groups) & is_lost

    def is_absent(self, column: FolderColumn) -> Column | None:
        """Whether the row's file lacks the column. None if no file does."""
        groups = self._groups[column.key].get(Conversion(is_absent=True))
        return self._in(groups) if groups else None

    def as_text(self, column: FolderColumn) -> Column:
        """The value in one spelling for all files. A double keeps the spelling that was sent."""
        text = named(text_name(column))
        if column.rule_type in (STRING, DOUBLE) and not self.is_generated(column):
            return text
        value = named(column.name)
        if column.rule_type == TIMESTAMP:
            value = casting.in_utc(value)
        return F.coalesce(value.cast("string"), text)

    def is_generated(self, column: FolderColumn) -> bool:
        return column.key in self._fields and self._fields[column.key].generated

    def is_personal(self, column: FolderColumn) -> bool:
        return column.name in self._plan.contract.personal_fields

    def already_masked(self, column: FolderColumn) -> Column | None:
        return named(masked_name(column)) if column.name in self._masked else None

    def _mask_as_sent(self, column: FolderColumn) -> Column | None:
        if not self.is_personal(column) or self.is_generated(column):
            return None
        has_null_values = any(each.null_values for each in self._profiles(column))
        if self._is_padded(column) or has_null_values or not self._keeps_spelling(column):
            return None
        masked = masks.mask_as_sent(named(column.name), column.name, self._protection)
        return None if masked is None else masked.alias(masked_name(column))

    def _keeps_spelling(self, column: FolderColumn) -> bool:
        """Whether each typed value reads as it was sent. A sign can change: -0 becomes 0."""
        if not isinstance(column.rule_type, IntegerType):
            return column.rule_type == STRING
        filled = (each for each in self._profiles(column) if each.type)
        return all(each.type == BIGINT and each.only_digits for each in filled)

    def _is_padded(self, column: FolderColumn) -> bool:
        return not self._is_profiled or any(each.padded for each in self._profiles(column))

    def _profiles(self, column: FolderColumn) -> list[ColumnProfile]:
        return [found for file in self._files if (found := file.profile.by_key.get(column.key))]

    def _in(self, groups: list[int]) -> Column:
        return F.lit(True) if len(groups) == self._group_count else F.col(_GROUP).isin(groups)

    def _conversion(self, column: FolderColumn, file: FileProfile) -> Conversion:
        if self.is_generated(column):
            return Conversion()
        inferred, found = file.by_key.get(column.key), file.declared.get(column.key)
        if inferred is None:
            return Conversion(is_absent=True)
        as_text = Conversion(cleaning=Cleaning(inferred.null_values, inferred.has_formulas))
        if inferred.type is None or column.rule_type == STRING:
            return as_text
        if found is None and inferred.type == STRING:
            # The setting `types` came after the file was profiled, as at an upgrade.
            plain = column.rule_type.spellings(self._plan.reading)[0]
            return as_text._replace(spelling=plain, check=column.rule_type, fits_double=False)
        if found is None and inferred.strays:
            return as_text._replace(
                spelling=inferred.spelling,
                check=inferred.type,
                fits_double=not inferred.strays_are_numbers,
            )
        if found is None:
            return as_text._replace(spelling=inferred.spelling)
        if widens(self._plan.contract, column.key, file):
            is_number = inferred.type == column.rule_type == DOUBLE
            return as_text._replace(spelling=inferred.spelling if is_number else None)
        if found.all_fit:
            return as_text._replace(spelling=found.spelling)
        declared = self._fields[column.key].type if found.by_contract else column.rule_type
        return as_text._replace(
            spelling=found.spelling, check=declared, fits_double=found.fits_double
        )

    def _checked_conversion(self, column: FolderColumn, file: FileProfile) -> Conversion:
        conversion = self._conversion(column, file)
        if conversion.spelling is None or conversion.check:
            return conversion
        return conversion._replace(check=column.rule_type, fits_double=False)

    def _cleaned(self, bronze: DataFrame) -> DataFrame:
        columns = self._plan.schema.columns
        facts: dict[str, Fact] = {_GROUP: self._group_of}
        if self._plan.contract.fields or self._plan.contract.rules:
            # Generated fields and rules use this as the present, so reprocessing changes neither.
            facts[NOW] = [file.first_processed_at for file in self._files]
        bronze = with_file_facts(bronze, self._files, facts)
        personal = [c for c in columns if self.is_personal(c) and not self.is_generated(c)]
        if personal:
            clear = [
                masks.decrypt(named(column.name), self._protection).alias(clear_name(column))
                for column in personal
            ]
            bronze = bronze.select("*", *clear, *self._masked.values())

        def text(column: FolderColumn) -> Column:
            if self.is_generated(column):
                return F.lit(None).cast("string")
            sent = named(clear_name(column) if column in personal else column.name)
            cleanings: dict[Cleaning, list[int]] = defaultdict(list)
            for conversion, groups in self._groups[column.key].items():
                cleanings[conversion.cleaning] += groups
            padded = self._is_padded(column)
            texts = [
                (groups, each.apply(sent, padded=padded)) for each, groups in cleanings.items()
            ]
            return self._by_group(texts, STRING)

        return bronze.select(
            *map(named, (*LINEAGE, *self._plan.lineage_names, ERROR, SOURCE_INPUT, *facts)),
            *(named(clear_name(column)) for column in personal),
            *(named(masked_name(column)) for column in personal if column.name in self._masked),
            *(named(column.name).alias(sent_name(column)) for column in columns),
            *(text(column).alias(text_name(column)) for column in columns),
        )

    def _typed(self, rows: DataFrame) -> DataFrame:
        columns = [each for each in self._plan.schema.columns if not self.is_generated(each)]
        values = [self._value(column).alias(column.name) for column in columns]
        return rows.select("*", *values)

    def _value(self, column: FolderColumn) -> Column:
        text = named(text_name(column))
        if column.rule_type == STRING:
            return text
        branches = [
            (groups, value)
            for conversion, groups in self._groups[column.key].items()
            if (value := conversion.apply(text, column.rule_type)) is not None
        ]
        return self._by_group(branches, column.rule_type)

    def _by_group(self, branches: list[tuple[list[int], Column]], type: DataType) -> Column:
        """Each branch's value for the rows of its groups of files, and null for any others."""
        if len(branches) == 1 and len(branches[0][0]) == self._group_count:
            return branches[0][1]
        values = [F.when(self._in(groups), value) for groups, value in branches]
        return F.coalesce(*values, F.lit(None).cast(type))

    def _with_generated(self, rows: DataFrame) -> DataFrame:
        stamps = []
        for column in filter(self.is_generated, self._plan.schema.columns):
            when = self._fields[column.key].when
            stamp = F.when(holds(when) if when else F.lit(False), _time_as(column.rule_type))
            stamps.append(stamp.alias(column.name))
        return rows.select("*", *stamps) if stamps else rows


def _time_as(type_name: DataType) -> Column:
    time = F.col(NOW)
    return (time if type_name == TIMESTAMP else casting.in_utc(time)).cast(type_name)
