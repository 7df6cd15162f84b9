"""Holding any DataFrame to a contract, by the code that the pipeline runs."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, NullType, StringType

from lakedock import readers
from lakedock.contracts import Contract, load_contract
from lakedock.contracts.protection import protection_of
from lakedock.crypto.batches import check_personal_columns
from lakedock.crypto.protection import share_a_group
from lakedock.errors import FileError
from lakedock.names import ERROR, LINEAGE, ROW_ID, SOURCE_INPUT, column_keys
from lakedock.readers.columns import name_columns
from lakedock.schema import declared_types, fields_by_key
from lakedock.types import DOUBLE, FileProfile, NumberType, Profiler
from spark_jobs.standalone.frame_text import as_text, numbered, restored
from spark_jobs.standalone.single_file import plan_single_file, with_lineage
from spark_jobs.transforms import Parent, Plan, masks, to_bronze, validate
from spark_jobs.transforms.naming import commented, named

log = logging.getLogger(__name__)


class Split(NamedTuple):
    good: DataFrame  # As silver holds them.
    rejected: DataFrame  # As quarantine holds them.


def apply_contract(
    frame: DataFrame,
    contract: Contract | Path | str,
    user_groups: Iterable[str] = (),
    *,
    parents: Mapping[str, DataFrame | Parent] | None = None,
) -> Split:
    """Treat `frame` as one file of a folder with this contract (or its YAML, or a path to that).

        good, rejected = apply_contract(orders, Path("orders.yaml"), user_groups=["support"])

    Personal fields stay in clear where their `security_groups` meet `user_groups`. A foreign
    key is checked if `parents` has its `contract`. What would fail the file raises FileError,
    and its warnings are logged.
    """
    terms = _loaded(contract)
    columns = name_columns(frame.columns)
    check_personal_columns(columns, protection_of(terms))
    terms = _opened_to(terms, {user_groups} if isinstance(user_groups, str) else set(user_groups))
    keys = column_keys(column.name for column in columns)
    sources = {keys[c.name]: f.dataType for c, f in zip(columns, frame.schema, strict=True)}

    text = _as_text(frame, sources, terms)
    profile = _profile(text, columns, terms)
    found = {
        name: parent if isinstance(parent, Parent) else Parent(parent)
        for name, parent in (parents or {}).items()
    }
    reading = readers.ReadingSettings()
    plan, notices = plan_single_file(
        frame.sparkSession, "DataFrame", profile, terms, reading, found
    )
    (file,) = plan.files
    bronze = to_bronze(with_lineage(_sealed(text, keys, terms), file), plan)
    with validate(bronze, plan, [file], parents=found) as validation:
        outcome = validation.outcomes[file.id]
    if outcome.failure:
        raise FileError(outcome.failure)
    log.info(protection_of(terms).describe())
    for notice in (*notices, *outcome.notices):
        log.warning(notice.text)
    return Split(_in_own_types(validation.silver, sources, plan), validation.quarantine)


def _loaded(contract: Contract | Path | str) -> Contract:
    if isinstance(contract, Contract):
        return contract
    if isinstance(contract, str) and ("\n" in contract or not contract.endswith((".yaml", ".yml"))):
        return load_contract(contract)
    return load_contract(Path(contract).read_text(encoding="utf-8"))


def _opened_to(contract: Contract, groups: set[str]) -> Contract:
    fields = [
        replace(field, personal=None)
        if field.personal and share_a_group(groups, field.personal.groups)
        else field
        for field in contract.fields
    ]
    return replace(contract, fields=tuple(fields))


def _as_text(frame: DataFrame, sources: Mapping[str, DataType], contract: Contract) -> DataFrame:
    fields = fields_by_key(contract)
    exact = {
        key for key, f in fields.items() if isinstance(f.type, NumberType) and f.type != DOUBLE
    }
    values = [
        as_text(named(key), source, is_exact=key in exact).alias(key)
        for key, source in sources.items()
    ]
    nothing = [F.lit(None).cast("string").alias(name) for name in (ERROR, SOURCE_INPUT)]
    return numbered(frame.toDF(*sources).select(*values)).select("*", *nothing)


def _profile(
    text: DataFrame, columns: Sequence[readers.FileColumn], contract: Contract
) -> FileProfile:
    """One task streams every row through the profiler."""
    names = [column.name for column in columns]

    def profile_of(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        profiler = Profiler(columns, readers.ReadingSettings(), declared_types(names, contract))
        for keyed in batches:
            profiler.add(keyed.rename_columns([*names, ROW_ID, ERROR, SOURCE_INPUT]))
        yield pa.record_batch({"profile": [profiler.profile().model_dump_json()]})

    answers = text.coalesce(1).mapInArrow(profile_of, "profile string").collect()
    # Spark may start no task for a frame with no rows.
    found = answers[0][0] if answers else next(profile_of([]))["profile"][0].as_py()
    return FileProfile.model_validate_json(found)


def _sealed(text: DataFrame, keys: Mapping[str, str], contract: Contract) -> DataFrame:
    protection = protection_of(contract)
    values = [
        masks.seal(named(key), name, protection).alias(key)
        if protection.field_for(name)
        else named(key)
        for name, key in keys.items()
    ]
    return text.select(*values, ROW_ID, ERROR, SOURCE_INPUT)


def _in_own_types(silver: DataFrame, sources: Mapping[str, DataType], plan: Plan) -> DataFrame:
    fields = fields_by_key(plan.contract)
    values: list[Column] = []
    for column in plan.schema.silver_columns:
        value, source, field = named(column.name), sources.get(column.key), fields.get(column.key)
        is_settled = plan.contract.policy.cast_to_string or (
            field and (field.type or field.personal or field.generated)
        )
        if source and not is_settled and not isinstance(source, StringType | NullType):
            value = restored(value, source)
        values.append(commented(value, column))
    return silver.select(*values, *map(named, (*LINEAGE, *plan.lineage_names)))
