"""Rows in and rows out: a folder's files through the real transforms, with no table written."""

from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame

from lakedock.contracts import Contract
from lakedock.ingest import ingest
from lakedock.readers import ReadingSettings
from lakedock.schema import History, admit, plan_schema
from spark_jobs.standalone.single_file import stage, with_lineage
from spark_jobs.transforms import Plan, to_bronze, to_gold, validate
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.presence import rejected_keys
from tests.support.folder_files import numbered_file


@dataclass
class Layers:
    plan: Plan
    bronze: DataFrame
    silver: DataFrame
    quarantine: DataFrame
    outcomes: list
    notices: list  # For each file.

    @property
    def warnings(self):
        return [[notice.text for notice in of_file] for of_file in self.notices]

    @property
    def gold(self):
        faulty = [
            f for f, each in zip(self.plan.files, self.outcomes, strict=True) if each.rejected
        ]
        has_keys = faulty and self.plan.contract.has_comparable_key
        rejected = rejected_keys(self.quarantine, self.plan, faulty) if has_keys else None
        return to_gold(self.silver, self.plan, rejected, of_one_file=len(self.plan.files) == 1)

    @property
    def data(self):
        """Silver's data columns, in upload and file order."""
        names = [column.name for column in self.plan.schema.silver_columns]
        return self.silver.orderBy("_file_id", "_ROW_ID").select(*map(named, names))

    def rows(self):
        return tuples(self.data)

    def errors(self, part="rule"):
        """That part of each rejected row's errors, by file number and row."""
        rows = self.quarantine.select("_file_id", "_ROW_ID", "_errors").collect()
        return {(int(file[1:]), row): [e[part] for e in errors] for file, row, errors in rows}


def tuples(frame):
    """By way of Arrow, so that times come back in UTC whatever this machine's zone."""
    columns = [column.to_pylist() for column in frame.toArrow().columns]
    return list(zip(*columns, strict=True))


def load_layers(spark, scratch, *texts, terms=None, parents=None, **settings):
    reading = ReadingSettings(**settings)
    files, frames, notices = [], [], []
    for number, text in enumerate(texts, 1):
        path = scratch / f"{number}.csv"
        path.write_bytes(text.encode())
        with ingest(path, path.name, reading, terms, History.of(files, number)) as read:
            staged = stage(spark, read, path.with_suffix(".parquet"))
            file = numbered_file(read.profile(), number)
        notices.append([*file.profile.notices, *admit(file, files, terms, reading, entering=True)])
        files.append(file)
        frames.append(with_lineage(staged, file))

    plan = Plan(
        plan_schema(files, terms, reading),
        tuple(files),
        terms or Contract(),
        reading,
        "attempt",
        "airflow-run",
    )
    staged = reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)
    bronze = to_bronze(staged, plan)
    with validate(bronze, plan, files, parents=parents or {}) as validation:
        outcomes = [validation.outcomes[file.id] for file in files]
    for told, outcome in zip(notices, outcomes, strict=True):
        told += outcome.notices
    return Layers(plan, bronze, validation.silver, validation.quarantine, outcomes, notices)
