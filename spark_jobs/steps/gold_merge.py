"""Merging the few keys that a newest file changes into a large gold table."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import LAST_ROW_ID, RETRACTS, ROW_KEY, Layer
from lakedock.settings import get_settings
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.gold_inputs import inputs_from, inputs_of_gold
from spark_jobs.transforms import Plan, to_gold
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.row_keys import comparable_key

_MOST_KEYS = 200_000  # They are broadcast, so they must fit in memory.
_LARGEST_SHARE = 0.2


def merge_into_gold(tables: Tables, state: FolderState, plan: Plan) -> bool:
    """Call this only for a new last file that left the other files' silver rows unchanged.

    The keys' rows come from the code that writes all of gold, so the two cannot differ.
    False if writing all of it is quicker, in which case nothing was done.
    """
    size = tables.last_commit(Layer.GOLD, "total-records")
    if not plan.contract.strategy.is_by_key or size < get_settings().large_folder_rows:
        return False
    most = min(_MOST_KEYS, max(int(size * _LARGEST_SHARE), 1))
    keys = _touched_keys(tables, state, plan).limit(most + 1).toArrow()
    if len(keys) > most:
        return False
    if not len(keys):
        return True
    key = list(plan.contract.primary_key)
    gold = tables.read(Layer.GOLD)
    touched = F.broadcast(tables.spark.createDataFrame(keys, gold.select(*map(named, key)).schema))

    def of_touched(rows: DataFrame) -> DataFrame:
        return rows.join(touched, on=key, how="left_semi").select(*map(named, rows.columns))

    silver, rejected, plan = inputs_of_gold(tables, state, plan)
    rows = to_gold(of_touched(silver), plan, None if rejected is None else of_touched(rejected))
    history = plan.contract.history
    identity = [*key, history.effective_from] if history else key
    gone = of_touched(gold).join(rows, on=identity, how="left_anti")
    tables.merge(Layer.GOLD, rows, gone, identity)
    return True


def _touched_keys(tables: Tables, state: FolderState, plan: Plan) -> DataFrame:
    """Every key whose rows in gold the last file may change."""
    contract = plan.contract
    key = [named(name) for name in contract.primary_key]
    silver, rejected, _ = inputs_from(tables, state, plan, len(plan.files) - 2)
    old, new = (silver.where(of_files([file.id])) for file in plan.files[-2:])
    if not contract.snapshot:
        return new.select(*key).distinct()
    if contract.history and contract.history.timestamp_field:
        touched = old.select(*key).union(new.select(*key))
    else:
        old, new = (_last_rows(rows, plan) for rows in (old, new))
        touched = old.subtract(new).union(new.subtract(old)).select(*key)
    return (touched if rejected is None else touched.union(rejected.select(*key))).distinct()


def _last_rows(of_one_file: DataFrame, plan: Plan) -> DataFrame:
    values = [named(column.name) for column in plan.schema.silver_columns]
    values += [comparable_key(plan).alias(ROW_KEY)] if plan.keyed_columns else []
    values += [F.col(RETRACTS)] if plan.contract.delete_when else []
    last = F.max_by(F.struct(*values), LAST_ROW_ID).alias("__row")
    reached = [F.max(named(name)) for name in plan.contract.milestones]
    return of_one_file.groupBy(*map(named, plan.contract.primary_key)).agg(last, *reached)
