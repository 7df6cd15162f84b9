"""What each file changed, key by key, against the file before it. The result holds no value."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from lakedock.names import FILE_ID, LAST_ROW_ID, RETRACTS, ROW_ID
from registry_schema.changes import ChangeKind
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.per_file import PLACE, with_place
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.row_keys import compared_values

_ROW, _OLD, _RUN, _NEXT = "__row", "__old", "__run", "__next"


def to_changes(silver: DataFrame, rejected: DataFrame | None, plan: Plan) -> DataFrame:
    """Columns: `place`, `kind`, `row`, `old_place` and `old_row`. Places are in `plan.files`."""
    contract = plan.contract
    key = [named(name) for name in contract.primary_key]
    order = F.col(LAST_ROW_ID if contract.strategy.is_by_key else ROW_ID)
    row = F.struct(
        F.col(PLACE).alias("place"),
        F.col(ROW_ID).alias("number"),
        (F.col(RETRACTS) if contract.delete_when else F.lit(False)).alias("retracts"),
        compared_values(plan).alias("values"),
    )
    present = with_place(silver, plan.files).select(*key, PLACE, row.alias(_ROW), order.alias("at"))
    if rejected is not None:
        unread = with_place(rejected, plan.files).drop(FILE_ID)
        present = present.unionByName(unread, allowMissingColumns=True)
    # A file's last good row speaks for its key. It is null if the key has only rejected rows.
    last = present.groupBy(*key, PLACE).agg(F.max_by(_ROW, "at").alias(_ROW))

    of_key = Window.partitionBy(*key).orderBy(PLACE)
    last = last.withColumns(
        {_RUN: F.col(PLACE) - F.row_number().over(of_key), _NEXT: F.lead(PLACE).over(of_key)}
    )
    before = (
        Window.partitionBy(*key, _RUN).orderBy(PLACE).rowsBetween(Window.unboundedPreceding, -1)
    )
    last = last.withColumn(_OLD, F.last(_ROW, ignorenulls=True).over(before))

    new, old = F.col(_ROW), F.when(~F.col(_OLD)["retracts"], F.col(_OLD))
    kind = (
        F.when(
            new["retracts"],
            F.when(~F.col(_OLD)["retracts"].eqNullSafe(True), ChangeKind.REMOVED.value),
        )
        .when(new.isNotNull() & old.isNull(), ChangeKind.ADDED.value)
        .when(new.isNotNull() & ~new["values"].eqNullSafe(old["values"]), ChangeKind.CHANGED.value)
    )
    held, following = F.coalesce(new, F.col(_OLD)), F.col(PLACE) + 1
    has_left = (
        ~F.col(_NEXT).eqNullSafe(following) & (following < len(plan.files)) & ~held["retracts"]
    )
    nothing = F.lit(None).cast("long")
    own = F.struct(F.col(PLACE), kind, new["number"], old["place"], old["number"])
    leaving = F.when(has_left, ChangeKind.REMOVED.value)
    of_next = F.struct(following, leaving, nothing, held["place"], held["number"])
    shape = "struct<place: int, kind: string, row: long, old_place: int, old_row: long>"
    both = F.array(own.cast(shape), of_next.cast(shape))
    return last.select(F.inline(both)).where(F.col("kind").isNotNull())
