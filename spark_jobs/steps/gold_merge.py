"""Merging the few keys that the newest files change into a large gold table."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import LAST_ROW_ID, RETRACTS, ROW_KEY, Layer
from lakedock.schema import FolderFile
from lakedock.settings import get_settings
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.gold_inputs import inputs_from, inputs_of_gold, silver_of
from spark_jobs.transforms import Plan, to_gold
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.row_keys import comparable_key

_MOST_KEYS = 200_000  # They are broadcast, so they must fit in memory.
_LARGEST_SHARE, _FEW_KEYS = 0.2, 1000
_SIGN = "__sign"


def merge_into_gold(
    tables: Tables, state: FolderState, plan: Plan, new: Sequence[FolderFile]
) -> bool:
    """Call this only for new last files that left the other files' silver rows unchanged.

    The keys' rows come from the code that writes all of gold, so the two cannot differ.
    False if writing all of it is quicker, in which case nothing was done.
    """
    contract, size = plan.contract, tables.last_commit(Layer.GOLD, "total-records")
    if not contract.strategy.is_by_key or size < get_settings().large_folder_rows:
        return False
    most = min(_MOST_KEYS, max(int(size * _LARGEST_SHARE), _FEW_KEYS))
    key, gold = list(contract.primary_key), tables.read(Layer.GOLD)
    if contract.snapshot:
        if len(new) > 1:
            return False
        keys = _keys_that_differ(tables, state, plan).limit(most + 1).toArrow()
        if len(keys) > most or not len(keys):
            return not len(keys)
        touched = tables.spark.createDataFrame(keys, gold.select(*map(named, key)).schema)
    elif sum(file.profile.records for file in new) > most:
        return False
    else:
        touched = silver_of(tables, new).select(*map(named, key))

    def of_touched(rows: DataFrame) -> DataFrame:
        found = rows.join(F.broadcast(touched), on=key, how="left_semi")
        return found.select(*map(named, rows.columns))

    held = of_touched(gold)
    # Only a key that was deleted or left a list can have earlier rows, and none in gold.
    may_return = contract.snapshot or contract.delete_when
    if not may_return and held.isEmpty():
        tables.append(Layer.GOLD, to_gold(silver_of(tables, new), plan))
        return True
    if contract.snapshot or contract.history or contract.milestones:
        silver, rejected, plan = inputs_of_gold(tables, state, plan)
        rows = to_gold(of_touched(silver), plan, None if rejected is None else of_touched(rejected))
    else:
        rows = to_gold(silver_of(tables, new), plan)  # A key's last row is all that counts.
    history = contract.history
    _apply(tables, held, rows, [*key, history.effective_from] if history else key)
    return True


def _apply(tables: Tables, held: DataFrame, rows: DataFrame, identity: list[str]) -> None:
    """Put `rows` in place of `held`. If they are equal, nothing is written."""
    columns = [*map(named, rows.columns)]
    both = rows.withColumn(_SIGN, F.lit(1)).unionByName(held.withColumn(_SIGN, F.lit(-1)))
    balance = both.groupBy(*columns).agg(F.sum(_SIGN).alias(_SIGN))
    differing = balance.where(F.col(_SIGN) != 0).coalesce(1).persist()
    try:
        signs = {sign for (sign,) in differing.select(_SIGN).distinct().collect()}
        coming, leaving = (differing.where(F.col(_SIGN) == s).drop(_SIGN) for s in (1, -1))
        if -1 in signs:
            _replace(tables, leaving, coming, identity)
        elif signs:
            tables.append(Layer.GOLD, coming)
    finally:
        differing.unpersist()


def _replace(tables: Tables, leaving: DataFrame, coming: DataFrame, identity: list[str]) -> None:
    gold, old = tables.read(Layer.GOLD), F.broadcast(leaving.select(*map(named, identity)))
    holding = gold.select(*map(named, identity), "_file").join(old, on=identity, how="left_semi")
    paths = {path for (path,) in holding.select("_file").distinct().collect()}
    sizes = {file.file_path: file.record_count for file in tables.data_files(Layer.GOLD)}
    # MERGE writes only those data files again, but shuffles their rows and cannot run natively.
    if sum(sizes[path] for path in paths) <= sum(sizes.values()) * _LARGEST_SHARE:
        tables.merge(Layer.GOLD, coming, leaving.join(coming, identity, "left_anti"), identity)
    else:
        staying = gold.join(old, on=identity, how="left_anti").select(*map(named, gold.columns))
        tables.replace_where(Layer.GOLD, staying.unionByName(coming), F.lit(True))


def _keys_that_differ(tables: Tables, state: FolderState, plan: Plan) -> DataFrame:
    """Every key whose rows in gold the last full list may change."""
    contract = plan.contract
    key = [named(name) for name in contract.primary_key]
    silver, rejected, _ = inputs_from(tables, state, plan, len(plan.files) - 2)
    old, new = (silver.where(of_files([file.id])) for file in plan.files[-2:])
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
