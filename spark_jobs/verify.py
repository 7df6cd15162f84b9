"""Checking the four laws against the real tables and objects."""

import hashlib
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from sqlalchemy import select

from lakedock.contracts import Contract
from lakedock.contracts.protection import protection_of
from lakedock.errors import ConflictError, FileError
from lakedock.names import ERROR, INGESTED_AT, SOURCE_INPUT, STAGING, Layer
from lakedock.readers.table import READER_VERSION
from lakedock.registry import db, files, folders, jobs
from lakedock.removal import path_of
from lakedock.storage import raw_store, warehouse_store
from lakedock.storage.base import CHUNK, NoSuchObjectError
from lakedock.types import FileProfile
from registry_schema import File, Folder, Status
from spark_jobs.lake.erasure import drop_table
from spark_jobs.lake.session import join_session
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.steps import layers
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.gold_inputs import inputs_of_gold
from spark_jobs.transforms import to_gold
from spark_jobs.transforms.history import FOREVER
from spark_jobs.transforms.naming import named

_WORKBOOKS = ("xlsx", "xls", "ods")

LAWS = {
    1: "Only processed files have rows",
    2: "Rows add up",
    3: "History does not matter",
    4: "The original is intact",
}


@dataclass(frozen=True)
class Violation:
    law: int
    detail: str

    def __str__(self) -> str:
        return f"Law {self.law} ({LAWS[self.law]}): {self.detail}"


@dataclass(frozen=True)
class ReadsDifferently:
    """A file whose bronze is as an earlier release read it. That breaks no law."""

    file_id: uuid.UUID

    def __str__(self) -> str:
        return (
            f"Note: an earlier release read file {self.file_id}, and this one would read it "
            "differently. Reprocess the file to take that up."
        )


Finding = Violation | ReadsDifferently
OnStep = Callable[[str], None]  # Is told what is being checked, in a few words.


class FolderBusyError(ConflictError):
    def __init__(self) -> None:
        super().__init__("The laws hold only while a folder has no work waiting.")


def verify_when_idle(
    chosen: Sequence[Folder],
    patience: float,
    on_wait: Callable[[Sequence[Folder]], None],
    on_step: Callable[[Folder, str], None] = lambda folder, step: None,
) -> Iterator[tuple[Folder, list[Finding] | None]]:
    """The idle folders come first. One that is still busy `patience` seconds later gives None."""
    deadline = None
    while True:
        busy = []
        for folder in chosen:
            try:
                yield folder, verify_folder(folder, partial(on_step, folder))
            except FolderBusyError:
                busy.append(folder)
        if busy and deadline is None:
            deadline = time.monotonic() + patience
            on_wait(busy)
        if not busy or time.monotonic() >= (deadline or 0):
            yield from ((folder, None) for folder in busy)
            return
        chosen = busy
        time.sleep(0.5)


def verify_folder(folder: Folder, on_step: OnStep = lambda step: None) -> list[Finding]:
    """Jobs that arrive meanwhile wait until this is done."""
    with db.transaction() as session:
        if folders.is_busy(session, folder):  # Its job may hold the lock for hours.
            raise FolderBusyError
    with db.exclusive(folder.table):
        with db.transaction() as session:
            folder = folders.lock_folder(session, folder.id)
            if folders.is_busy(session, folder):
                raise FolderBusyError
            if folder.removed_at:
                if jobs.has_work(session, "__".join(folder.codes[:2])):  # Its project's inbox.
                    raise FolderBusyError
                return list(_check_removed(folder))
            state = FolderState.load(session, folder.id)
            query = select(File).where(File.folder_id == folder.id).order_by(File.seq)
            all_files = session.scalars(query).all()
        on_step("counting rows")
        tables = Tables(join_session(folder.table), folder.table, fence=lambda: None)
        rows = {
            layer: layers.rows_by_file(tables.read(layer)) if tables.exists(layer) else {}
            for layer in (Layer.BRONZE, Layer.SILVER, Layer.QUARANTINE)
        }
        originals = list(_check_originals(state, all_files, on_step))
        return [
            *_check_owners(tables, all_files, rows),
            *_check_counts(all_files, rows),
            *_check_content(tables, state, [] if originals else all_files, on_step),
            *originals,
        ]


def _check_removed(folder: Folder) -> Iterator[Violation]:
    for schema in (*Layer, STAGING):
        if any(warehouse_store().list(f"{schema}/{folder.table}")):
            yield Violation(1, f"The folder was removed, but its {schema} table has objects.")
    if any(raw_store().list(folder.path)):
        yield Violation(4, "The folder was removed, and its originals should have been erased.")
    if folder.project.removed_at and any(raw_store().list(f"{path_of(folder.project)}/_inbox")):
        yield Violation(4, "The project was removed, and its inbox should have been erased.")


def _check_owners(
    tables: Tables, all_files: Sequence[File], rows: dict[Layer, dict[str, int]]
) -> Iterator[Violation]:
    statuses = {str(file.id): file.status for file in all_files}
    for layer, by_file in rows.items():
        for file_id, count in by_file.items():
            status = statuses.get(file_id)
            is_report = layer is Layer.QUARANTINE and status is Status.FAILED
            if status is not Status.PROCESSED and not is_report:
                owner = f"file {_shown(file_id)}, which is {status or 'not in this folder'}"
                yield Violation(1, f"{layer} has {count} rows of {owner}.")
    for file in all_files:
        if file.status not in files.SETTLED:
            yield Violation(1, f"File {file.id} is {file.status}, and no job will settle it.")
        elif file.loaded != (file.status is Status.PROCESSED):
            yield Violation(
                1, f"File {file.id} is {file.status}, but jobs take it to be otherwise."
            )
    is_empty = Status.PROCESSED not in statuses.values()
    if is_empty and (count := tables.last_commit(Layer.GOLD, "total-records")):
        yield Violation(1, f"gold has {count} rows, although no file is processed.")


def _check_counts(
    all_files: Sequence[File], rows: dict[Layer, dict[str, int]]
) -> Iterator[Violation]:
    for file in (file for file in all_files if file.status is Status.PROCESSED):
        recorded = {
            Layer.BRONZE: file.rows_read,
            Layer.SILVER: file.rows_silver,
            Layer.QUARANTINE: file.rows_rejected,
        }
        for layer, count in recorded.items():
            if (found := rows[layer].get(str(file.id), 0)) != count:
                yield Violation(2, f"{layer} has {found} rows of file {file.id}, and not {count}.")
        if file.rows_read != file.rows_silver + file.rows_duplicate + file.rows_rejected:
            yield Violation(
                2, f"The counts of file {file.id} do not add up: {files.counts_of(file)}."
            )


def _check_content(
    tables: Tables, state: FolderState, readable: Sequence[File], on_step: OnStep
) -> Iterator[Finding]:
    """Each layer must be what the pipeline would now make of the one before it."""
    if not state.files:
        return
    if missing := [layer for layer in Layer if not tables.exists(layer)]:
        yield Violation(3, f"These tables are missing: {', '.join(missing)}.")
        return
    plan = state.plan("verify", "verify")
    on_step("comparing gold")
    silver, rejected, part = inputs_of_gold(tables, state, plan)
    yield from _compare(tables, Layer.GOLD, to_gold(silver, part, rejected), "silver")
    yield from _check_history(tables.read(Layer.GOLD), plan.contract)
    if state.is_frozen:
        return  # Its key is shredded, so its bronze cannot be decrypted.
    if folders.schema_of(state.folder) != state.schema:
        yield Violation(3, "The folder's recorded columns are not those of its processed files.")
    try:
        on_step("comparing silver")
        yield from _check_silver(tables, state)
        if loaded := [file for file in readable if file.loaded]:
            yield from _check_bronze(tables, state, loaded, on_step)
    except FileError as error:
        yield Violation(3, f"The tables cannot be worked out again. {error.message}")


def _check_history(gold: DataFrame, contract: Contract) -> Iterator[Violation]:
    """This does not rest on the code that writes a history, so it can catch a fault in that."""
    if (history := contract.history) is None or not set(history.columns) <= set(gold.columns):
        return
    start, end = named(history.effective_from), named(history.effective_to)
    of_key = Window.partitionBy(*map(named, contract.primary_key)).orderBy(start)
    faults = {
        "are empty or overlap the next": (start >= end) | (end > F.lead(start).over(of_key)),
        "have a wrong current flag": named(history.is_current) != (F.to_date(end) == FOREVER),
    }
    flagged = gold.select(*(fault.alias(f"fault_{n}") for n, fault in enumerate(faults.values())))
    for what, count in zip(
        faults, flagged.agg(*map(F.count_if, flagged.columns)).head(1)[0], strict=True
    ):
        if count:
            yield Violation(3, f"In gold's history, {count} versions {what}.")


def _check_silver(tables: Tables, state: FolderState) -> Iterator[Violation]:
    plan = state.plan("verify", "verify")
    with layers.validate_rows(tables, state, plan, state.files) as validation:
        yield from _compare(
            tables, Layer.SILVER, validation.silver, "bronze", _times_and_runs(state)
        )


def _check_bronze(
    tables: Tables, state: FolderState, loaded: Sequence[File], on_step: OnStep
) -> Iterator[Finding]:
    ignored = _times_and_runs(state)
    if protection := protection_of(state.contract):  # Encrypting again gives other tokens.
        ignored |= {SOURCE_INPUT, ERROR, *(field.name for field in protection.fields)}
    try:
        staging = Staging(tables.name)
        excused = []
        with tempfile.TemporaryDirectory() as scratch:
            for number, file in enumerate(loaded, 1):
                on_step(f"reading original {number} of {len(loaded)}")
                if _stage(staging, file, state, Path(scratch)):
                    excused.append(file)
        staging.commit()
        on_step("comparing bronze")
        expected = layers.staged_bronze(tables, state.plan("verify", "verify"))
        rest = ~of_files(str(file.id) for file in excused)
        yield from _compare(tables, Layer.BRONZE, expected, "the originals", ignored, rest)
        for file in excused:
            own = of_files([str(file.id)])
            if any(_compare(tables, Layer.BRONZE, expected, "its original", ignored, own)):
                yield ReadsDifferently(file.id)
    finally:
        drop_table(STAGING, tables.name)


def _stage(staging: Staging, file: File, state: FolderState, scratch: Path) -> bool:
    """Stage the file. Return whether a change of the reader could explain other rows in bronze."""
    stored = FileProfile.model_validate(file.profile)
    is_old = stored.reader_version < READER_VERSION
    try:
        fresh = layers.stage(staging, file, state, scratch)
    except FileError:
        if is_old:
            return True
        raise
    # The text of a workbook's cells is ours, and UTF-8 has come to outrank `encoding`. In other
    # files only the table's extent can change.
    is_respelt = stored.format in _WORKBOOKS or "encoding" in state.folder.reading
    shapes = {(p.records, p.set_aside, *p.by_key) for p in (stored, fresh)}
    return is_old and (is_respelt or len(shapes) > 1)


def _times_and_runs(state: FolderState) -> set[str]:
    lineage = state.contract.lineage.columns if state.contract else ()
    return {INGESTED_AT, *(name for fact, name in lineage if fact in ("timestamp", "run_id"))}


def _compare(
    tables: Tables,
    layer: Layer,
    expected: DataFrame,
    source: str,
    ignored: Set[str] = frozenset(),
    where: Column | None = None,
) -> Iterator[Violation]:
    actual = tables.read(layer)
    if actual.dtypes != expected.dtypes:
        yield Violation(
            3, f"The columns or types of {layer} are not those that follow from {source}."
        )
        return
    kept = [named(name) for name in actual.columns if name not in ignored]
    sides = [
        rows.where(F.lit(True) if where is None else where).select(
            F.struct(*kept).alias("row"), F.lit(sign).alias("sign")
        )
        for rows, sign in ((actual, 1), (expected, -1))
    ]
    balance = sides[0].union(sides[1]).groupBy("row").agg(F.sum("sign").alias("balance"))
    if differing := balance.where(F.col("balance") != 0).count():
        yield Violation(3, f"{layer} differs in {differing} rows from what follows from {source}.")


def _check_originals(
    state: FolderState, all_files: Sequence[File], on_step: OnStep
) -> Iterator[Violation]:
    for number, file in enumerate(all_files, 1):
        on_step(f"checksum of original {number} of {len(all_files)}")
        digest = _sha256(file.key)
        if file.status is Status.DELETED or state.is_frozen:
            if digest is not None:
                yield Violation(4, f"The original of file {file.id} should have been erased.")
        elif digest != file.sha256:
            fate = "is missing" if digest is None else "has changed"
            yield Violation(4, f"The original of file {file.id} {fate}. Restore it from a backup.")


def _sha256(key: str) -> str | None:
    digest = hashlib.sha256()
    try:
        with raw_store().open(key) as original:
            while chunk := original.read(CHUNK):
                digest.update(chunk)
    except NoSuchObjectError:
        return None
    return digest.hexdigest()


def _shown(file_id: str | None) -> str:
    """Show only a valid id, since a damaged table's `_file_id` could hold a cell's value."""
    try:
        return str(uuid.UUID(file_id or ""))
    except ValueError:
        return "with no valid id"
