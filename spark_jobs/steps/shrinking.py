"""Holding a file that would take too many rows out of gold."""

from collections.abc import Iterator

from pyspark.sql import DataFrame

from lakedock.contracts import Contract, Strategy
from lakedock.errors import FileError
from lakedock.intake.holds import SHRINKS_TOO_MUCH
from lakedock.names import RETRACTS, Layer
from lakedock.schema import FolderFile
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.gold_inputs import gold_of, inputs_from
from spark_jobs.transforms import Plan
from spark_jobs.transforms.gold import last_of_each_key
from spark_jobs.transforms.naming import named

_FEWEST_ROWS = 100  # A shorter list can halve in the ordinary course of things.
_USUAL_RATIO = 0.5


def check_shrinking(
    tables: Tables, state: FolderState, plan: Plan, file: FolderFile, *, follows: bool = False
) -> None:
    """Call this when silver has the file's rows, and gold does not yet.

    If the file `follows` others in one run, gold lacks their rows too.
    """
    contract = plan.contract
    if not (follows or tables.exists(Layer.GOLD)) or not _may_shrink(tables, state, contract, file):
        return
    has_rows = file.profile.records > file.profile.not_data
    for before, after in _sizes(tables, state, plan, file, follows):
        if reason := why_held(contract.max_delete_ratio, before, after, has_rows=has_rows):
            raise FileError(
                f"The file would shrink the table from {before:,} to {after:,} rows, {reason}. If "
                "rows are missing, send all of them. If it is right, ask an admin to let it in.",
                code=SHRINKS_TOO_MUCH,
            )


def _sizes(
    tables: Tables, state: FolderState, plan: Plan, file: FolderFile, follows: bool
) -> Iterator[tuple[int, int]]:
    """The rows that hold without the file, and with it."""
    history = plan.contract.history

    def without() -> DataFrame:
        if not follows:
            return tables.read(Layer.GOLD)
        others = state.without(file.id)
        return gold_of(tables, others, plan.with_files(others.ordered))

    if history is None:
        size = without().count() if follows else tables.last_commit(Layer.GOLD, "total-records")
        yield size, gold_of(tables, state, plan).count()
        return

    def listed_by(place: int) -> int:
        until = plan.with_files(plan.files[: place + 1])
        return last_of_each_key(*inputs_from(tables, state, until, place)).count()

    # A late list changes no current row, but ends keys on its own day.
    place = [each.id for each in plan.files].index(file.id)
    if plan.contract.snapshot and place:
        yield listed_by(place - 1), listed_by(place)
    if state.replaced or not plan.contract.snapshot:
        before, after = without(), gold_of(tables, state, plan)
        is_current = named(history.is_current)
        yield before.where(is_current).count(), after.where(is_current).count()


def why_held(ratio: float | None, before: int, after: int, *, has_rows: bool = True) -> str | None:
    if after >= before or ratio == 1:
        return None
    if not has_rows:
        return "because it has a header and no rows"
    share = (before - after) / before
    if ratio is not None:
        limit = f"which is more than the {ratio * 100:g}% that the contract allows"
        return limit if share > ratio else None
    if after == 0:
        return "which would empty it"
    return "which is more than half" if before >= _FEWEST_ROWS and share > _USUAL_RATIO else None


def _may_shrink(tables: Tables, state: FolderState, contract: Contract, file: FolderFile) -> bool:
    if state.replaced or contract.snapshot or contract.strategy is Strategy.OVERWRITE:
        return True
    if not contract.delete_when:
        return False
    return not tables.read(Layer.SILVER).where(of_files([file.id])).where(RETRACTS).isEmpty()
