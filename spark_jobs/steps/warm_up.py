"""Running the pipeline's code once, since Spark's first job after a start is slow."""

import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

from lakedock.contracts import Contract
from lakedock.ingest import ingest
from lakedock.names import FILE_ID, STAGING
from lakedock.readers import ReadingSettings
from lakedock.registry import db
from lakedock.schema import FolderFile, plan_schema
from spark_jobs.lake.erasure import drop_table
from spark_jobs.lake.session import join_session
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import Tables
from spark_jobs.transforms import Plan, to_bronze, to_gold, validate

_NAME = "warm_up"  # No folder or view can have this name.
_SAMPLE = "id,name,price,day\n1, a ,1.5,2024-01-31\n2,b,,2024-02-01\n"


def warm_up() -> None:
    """Write and read every layer's kind of table, all in the staging schema."""
    with db.exclusive(_NAME), tempfile.TemporaryDirectory() as directory:
        source = Tables(join_session(_NAME), _NAME, fence=lambda: None)
        plan = _stage_sample(Path(directory, "sample.csv"))
        bronze, silver, gold = copies = [source.of(f"{_NAME}_{n}") for n in range(3)]
        try:
            for copy in copies:
                drop_table(STAGING, copy.name)
            rows = to_bronze(source.read(STAGING), plan)
            for _ in ("create", "overwrite"):
                bronze.replace_files(STAGING, rows, [plan.files[0].id])
            with validate(bronze.read(STAGING), plan, plan.files) as validation:
                silver.replace_all(STAGING, validation.silver, FILE_ID)
            gold.replace_all(STAGING, to_gold(silver.read(STAGING), plan))
        finally:
            for tables in (source, *copies):
                drop_table(STAGING, tables.name)


def _stage_sample(path: Path) -> Plan:
    path.write_text(_SAMPLE)
    file_id, now, reading = str(uuid.uuid4()), datetime.now(UTC), ReadingSettings()
    staging = Staging(_NAME)
    with ingest(path, path.name, reading, None) as read:
        staging.add(file_id, path.name, [name for name, _ in read.columns], read.batches())
        profile = read.profile()
    staging.commit()
    folder_file = FolderFile(file_id, 1, path.name, profile, _NAME, now, now)
    return Plan(plan_schema([folder_file], None), (folder_file,), Contract(), reading, _NAME, _NAME)
