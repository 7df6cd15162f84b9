"""What gold and a file's changes are worked out from: silver, and the keys of rejected rows."""

from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from sqlalchemy import select

from lakedock.contracts import Strategy
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.schema import FolderFile
from registry_schema import File
from spark_jobs.lake.parallelism import in_one_task_if_few
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.transforms import Plan, Validation, to_gold
from spark_jobs.transforms.presence import rejected_keys


class Inputs(NamedTuple):
    silver: DataFrame
    rejected: DataFrame | None
    plan: Plan  # Its files are those of `silver`.


def silver_of(tables: Tables, files: Sequence[FolderFile]) -> DataFrame:
    rows = tables.read(Layer.SILVER).where(of_files(file.id for file in files))
    return in_one_task_if_few(rows, files)


def gold_of(
    tables: Tables, state: FolderState, plan: Plan, trial: Validation | None = None
) -> DataFrame:
    """The rows of a `trial` stand in for silver and quarantine."""
    silver, rejected, plan = inputs_of_gold(tables, state, plan, trial)
    return to_gold(silver, plan, rejected, of_one_file=len(plan.files) == 1)


def inputs_of_gold(
    tables: Tables, state: FolderState, plan: Plan, trial: Validation | None = None
) -> Inputs:
    contract = plan.contract
    if not (contract.snapshot or contract.strategy is Strategy.OVERWRITE):
        return Inputs(trial.silver if trial else silver_of(tables, plan.files), None, plan)
    return inputs_from(tables, state, plan, 0 if contract.history else len(plan.files) - 1, trial)


def inputs_from(
    tables: Tables, state: FolderState, plan: Plan, place: int, trial: Validation | None = None
) -> Inputs:
    """The files from this place on, and any before it whose rows stand in for rejected ones."""
    faulty = _files_with_rejected_rows(state, plan, trial)
    while place > 0 and plan.files[place].id in faulty:
        place -= 1
    plan = plan.with_files(plan.files[place:])
    if trial:
        silver = trial.silver.where(of_files(file.id for file in plan.files))
    else:
        silver = silver_of(tables, plan.files)
    with_rejects = [file for file in plan.files if file.id in faulty]
    if not with_rejects or len(plan.files) == 1:
        return Inputs(silver, None, plan)
    quarantine = trial.quarantine if trial else tables.read(Layer.QUARANTINE)
    rejected = rejected_keys(quarantine, plan, with_rejects, has_secrets=not state.is_frozen)
    return Inputs(silver, rejected, plan)


def _files_with_rejected_rows(state: FolderState, plan: Plan, trial: Validation | None) -> set[str]:
    contract = plan.contract
    is_masked = not contract.personal_fields.keys().isdisjoint(contract.primary_key)
    if not contract.has_comparable_key or (is_masked and state.is_frozen):
        return set()
    if trial:
        return {file_id for file_id, outcome in trial.outcomes.items() if outcome.rejected}
    query = select(File).where(File.folder_id == state.folder.id, File.rows_rejected > 0)
    with transaction() as session:
        return {str(file.id) for file in session.scalars(query) if file.rows_faulty}
