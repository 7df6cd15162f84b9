"""Staged text to bronze: the folder's names and comments, and the contract's lineage."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERROR, INGESTED_AT, LINEAGE, SOURCE_FILE, SOURCE_INPUT
from lakedock.schema import upstream_by_key
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.per_file import Fact, with_file_facts
from spark_jobs.transforms.plan import Plan

_CREATED_AT = "__created_at"
_CREATED_BY = "__created_by"


def to_bronze(staged: DataFrame, plan: Plan) -> DataFrame:
    """`staged` names its data columns by key. One that it lacks is null."""
    present = set(staged.columns)

    def text(key: str) -> Column:
        return named(key) if key in present else F.lit(None).cast("string")

    captured = _captured(plan)
    return with_file_facts(staged, plan.files, _file_facts(plan)).select(
        *(commented(text(column.key), column) for column in plan.schema.columns),
        *LINEAGE,
        *(captured[fact].alias(name) for fact, name in plan.contract.lineage.columns),
        *(text(key).alias(name) for key, name in upstream_by_key(plan.contract).items()),
        ERROR,
        SOURCE_INPUT,
    )


def _file_facts(plan: Plan) -> dict[str, Fact]:
    lineage = plan.contract.lineage
    if not lineage.columns:
        return {}
    return {
        _CREATED_AT: [file.first_processed_at for file in plan.files],
        _CREATED_BY: [lineage.created_by_override or file.uploaded_by for file in plan.files],
    }


def _captured(plan: Plan) -> dict[str, Column]:
    contract = plan.contract
    texts = {
        "run_id": plan.run_id
        if contract.lineage.run_id_source == "run_id"
        else plan.pipeline_run_id,
        "contract_name": contract.name,
        "domain": contract.domain,
        "system": contract.system,
    }
    return {fact: F.lit(text).cast("string") for fact, text in texts.items()} | {
        "source_path": F.col(SOURCE_FILE),
        "timestamp": F.col(INGESTED_AT),
        "created_at": F.col(_CREATED_AT).cast("timestamp"),
        "created_by": F.col(_CREATED_BY).cast("string"),
    }
