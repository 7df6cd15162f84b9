"""Silver to a history (`scd2`): each version of each key, with the time for which it held."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts.model import Versioning
from lakedock.names import FILE_ID, LAST_ROW_ID, RETRACTS
from lakedock.schema.ordering import start_of
from spark_jobs.transforms import presence
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.per_file import PLACE, Fact, file_facts, with_file_facts
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.row_keys import compared_values

FOREVER = "9999-12-31"

_START, _FILE_START, _FROM, _TO = "__start", "__file_start", "__from", "__to"
_VALUES, _ENDS, _IS_NEW, _FLAG = "__values", "__ends", "__is_new", "__flag"


def to_history(
    silver: DataFrame, rejected: DataFrame | None, plan: Plan, history: Versioning
) -> DataFrame:
    key = [named(name) for name in plan.contract.primary_key]
    in_time = Window.partitionBy(*key).orderBy(_START, PLACE, LAST_ROW_ID)
    so_far = in_time.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    # Of the events at one instant only the last counts, so that no version is empty.
    is_last_then = ~F.lead(_START).over(in_time).eqNullSafe(F.col(_START))
    events = _where(_events(silver, rejected, plan, history), is_last_then)

    state = F.struct(F.col(_ENDS), F.when(~F.col(_ENDS), F.col(_VALUES)))
    events = events.withColumn(_IS_NEW, ~state.eqNullSafe(F.lag(state).over(in_time)))
    events = events.withColumn(_FROM, F.max(F.when(F.col(_IS_NEW), F.col(_START))).over(so_far))
    # A version shows its latest row, so that a column which is not tracked stays up to date.
    versions = _where(events, F.lead(_IS_NEW, default=True).over(in_time))
    versions = versions.withColumn(_TO, F.lead(_FROM).over(in_time)).where(~F.col(_ENDS))

    # These times have no zone, so that comparing one with a date gives everyone the same rows.
    start = F.col(_FROM).cast("timestamp_ntz")
    end = F.coalesce(F.col(_TO).cast("timestamp_ntz"), F.lit(FOREVER).cast("timestamp_ntz"))
    identity = F.to_json(F.array(*(each.cast("string") for each in (*key, start))))
    added = [
        (history.effective_from, start, "When this version began to hold, in UTC"),
        (history.effective_to, end, "When it no longer held"),
        (history.is_current, F.col(_TO).isNull(), "Whether it still holds"),
        (history.surrogate_key, F.sha2(identity, 256), "Identifies this version"),
        (history.version, F.row_number().over(in_time), "Its number for this key, from 1"),
    ]
    return versions.select(
        *(commented(named(column.name), column) for column in plan.schema.silver_columns),
        *(value.alias(name, metadata={"comment": text}) for name, value, text in added if name),
    )


def _events(
    silver: DataFrame, rejected: DataFrame | None, plan: Plan, history: Versioning
) -> DataFrame:
    """Each row, and each end of a key, with the time at which it takes effect."""
    facts: dict[str, Fact] = {
        PLACE: list(range(len(plan.files))),
        _FILE_START: [*map(start_of, plan.files)],
    }
    start = F.col(_FILE_START)
    if history.timestamp_field:
        start = F.coalesce(named(history.timestamp_field).try_cast("timestamp"), start)
    ends = F.col(RETRACTS) if plan.contract.delete_when else F.lit(False)
    rows = with_file_facts(silver, plan.files, facts).withColumns(
        {_START: start, _VALUES: compared_values(plan), _ENDS: ends}
    )
    if not plan.contract.snapshot:
        return rows
    places = file_facts(silver.sparkSession, plan.files, facts).drop(FILE_ID)
    departures = (
        presence.runs(silver, rejected, plan)
        .withColumn(PLACE, F.col(presence.LAST) + 1)
        .join(F.broadcast(places), on=PLACE)
        .withColumns({_START: F.col(_FILE_START), _ENDS: F.lit(True)})
    )
    events = rows.unionByName(departures, allowMissingColumns=True)
    return _in_file_order(events, plan) if history.timestamp_field else events


def _in_file_order(events: DataFrame, plan: Plan) -> DataFrame:
    """Rows' own times must not put a departure before the rows it ends, or a return before it."""
    earlier = Window.partitionBy(*map(named, plan.contract.primary_key)).orderBy(PLACE)
    is_departure = F.col(presence.LAST).isNotNull()
    left_at = F.max(F.when(is_departure, F.col(_START))).over(earlier)
    returns_at = F.when(F.col(_START) <= left_at, F.greatest(_FILE_START, left_at))
    events = events.withColumn(
        _START, F.when(is_departure, F.max(_START).over(earlier)).otherwise(F.col(_START))
    )
    return events.withColumn(_START, F.coalesce(returns_at, F.col(_START)))


def _where(rows: DataFrame, windowed: Column) -> DataFrame:
    return rows.withColumn(_FLAG, windowed).where(_FLAG).drop(_FLAG)
