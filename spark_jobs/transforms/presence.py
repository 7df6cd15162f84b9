"""Which files have each key. A key whose row was rejected is still in its file."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts.protection import protection_of
from lakedock.names import ERROR, FILE_ID, SOURCE_INPUT
from lakedock.schema import FolderColumn, FolderFile, FolderSchema
from spark_jobs.transforms import masks
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.per_file import PLACE, with_file_facts, with_place
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.quarantine import is_not_data
from spark_jobs.transforms.silver import comparable_value
from spark_jobs.transforms.typed_rows import TypedRows

FIRST, LAST = "__first", "__last"

_RUN = "__run"
_SEPARATORS = (",", ";", "|", "\t")


def rejected_keys(
    quarantine: DataFrame, plan: Plan, files: Sequence[FolderFile], *, has_secrets: bool = True
) -> DataFrame:
    """The file and the key, as silver would hold it, of each rejected row of these files."""
    key = plan.contract.primary_key
    columns = tuple(column for column in plan.schema.columns if column.name in key)
    fields = tuple(field for field in plan.contract.fields if field.name in key)
    rows = quarantine.where(F.col(FILE_ID).isin([file.id for file in files]) & ~is_not_data())
    if has_secrets or not plan.contract.personal_fields:
        rows = _with_keys_of_damaged_records(rows, plan, columns, files)
    of_key = replace(
        plan,
        schema=FolderSchema(columns=columns),
        contract=replace(plan.contract, fields=fields, rules=()),
    )
    # A profile says nothing of a damaged record's values, so each one must be checked.
    typed = TypedRows(rows, of_key, files, is_profiled=False)
    values = (comparable_value(typed, column, of_key).alias(column.name) for column in columns)
    return typed.rows.select(FILE_ID, *values).dropna()


def runs(silver: DataFrame, rejected: DataFrame | None, plan: Plan) -> DataFrame:
    """Each key, with the FIRST and LAST place of each unbroken run of files that have it."""
    key = [named(name) for name in plan.contract.primary_key]
    present = silver.select(FILE_ID, *key)
    present = present if rejected is None else present.unionByName(rejected)
    placed = with_place(present.distinct(), plan.files)
    run = F.col(PLACE) - F.row_number().over(Window.partitionBy(*key).orderBy(PLACE))
    return (
        placed.withColumn(_RUN, run)
        .groupBy(*key, _RUN)
        .agg(F.min(PLACE).alias(FIRST), F.max(PLACE).alias(LAST))
        .drop(_RUN)
    )


def still_listed(rows: DataFrame, rejected: DataFrame | None, plan: Plan) -> DataFrame:
    """Those silver rows, with their PLACE, whose key is in every file from theirs to the last."""
    unbroken = runs(rows, rejected, plan).where(F.col(LAST) == len(plan.files) - 1)
    joined = with_place(rows, plan.files).join(unbroken, on=list(plan.contract.primary_key))
    return joined.where(F.col(PLACE) >= F.col(FIRST)).drop(FIRST, LAST)


def _with_keys_of_damaged_records(
    rows: DataFrame, plan: Plan, columns: Sequence[FolderColumn], files: Sequence[FolderFile]
) -> DataFrame:
    """A record with too many or too few cells most likely still has its key in the usual place."""
    protection = protection_of(plan.contract)
    record = masks.decrypt(F.col(SOURCE_INPUT), protection) if protection else F.col(SOURCE_INPUT)
    places = {
        f"__place_{column.name}": [_place_in(file, column) for file in files] for column in columns
    }
    # The file's separator is not on record. Split at another, a record gives no key that exists.
    width = max(0, *(max(each) for each in places.values())) + 1
    cells = ", ".join(f"c{at} string" for at in range(width))
    options = {"escape": '"', "ignoreLeadingWhiteSpace": "true"}
    splits = F.array(*(F.from_csv("__record", cells, options | {"sep": s}) for s in _SEPARATORS))
    rows = with_file_facts(rows, files, places).withColumn("__record", record)
    rows = rows.withColumn("__cells", F.explode_outer(F.when(F.col(ERROR).isNotNull(), splits)))
    fields = F.array(*(F.col("__cells")[f"c{at}"] for at in range(width)))

    def value(column: FolderColumn) -> Column:
        text = F.get(fields, named(f"__place_{column.name}").cast("int"))
        text = (
            masks.seal(text, column.name, protection) if protection.field_for(column.name) else text
        )
        return F.coalesce(named(column.name), F.when(F.col(ERROR).isNotNull(), text))

    return rows.withColumns({column.name: value(column) for column in columns})


def _place_in(file: FolderFile, column: FolderColumn) -> int:
    keys = list(file.profile.by_key)
    return keys.index(column.key) if column.key in keys else -1
