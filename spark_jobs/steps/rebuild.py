"""Rebuilding a folder from its originals, under a new contract or new reading settings.

`check` changes nothing until it knows that every processed file passes. It then puts the new
rules into effect in one transaction, and from there the job can only go forward.
"""

from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import audit
from lakedock.contracts import Contract, load_contract
from lakedock.contracts.mask_changes import weakened_masks
from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError
from lakedock.intake.rebuilds import audit_outcome
from lakedock.names import FILE_ID, Layer
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import changed_keys
from lakedock.registry import files, folders, jobs
from lakedock.registry.views import load_graph
from registry_schema import File, Folder, JobState, Status
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.dry_run import DryRun
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.remove import erase


def check(attempt: Attempt) -> None:
    request = attempt.job.request
    with attempt.transaction() as session:
        old = FolderState.load(session, attempt.job.folder_id)
        query = select(File).where(File.folder_id == old.folder.id, File.loaded).order_by(File.seq)
        loaded = session.scalars(query).all()
    if "reading" in request:
        new = replace(old, reading=ReadingSettings.model_validate(request["reading"]))
    elif request["contract"] is None:
        new = replace(old, contract=None)
    else:
        new = replace(old, contract=load_contract(request["contract"], request["system"]))

    dry_run = DryRun(attempt, new, loaded)
    dry_run.run()
    applies = not dry_run.problems and not request.get("dry_run")
    if not applies:
        layers.drop_staging(attempt)
    with attempt.transaction() as session:
        graph = load_graph(session)
        attempt.record(
            applied=applies,
            problems=dry_run.problems,
            changes=dry_run.changes,
            gold=dry_run.gold,
            columns=dry_run.columns,
            views=sorted(graph.views[table].name for table in graph.downstream(old.folder.table)),
            warnings=_warnings(session, old, new.contract) if "contract" in request else [],
            weakensMasks=bool(weakened_masks(old.contract, new.contract)),
        )
        audit_outcome(session, attempt.job, audit.OK if applies else audit.REFUSED)
        if applies:
            _apply(session, attempt, dry_run)
            with jobs.updating_checkpoint(attempt.job) as checkpoint:
                checkpoint.must_erase = protection_of(old.contract) != protection_of(new.contract)
            attempt.job.steps_done = 1  # In this transaction, so that no retry checks again.
        else:
            attempt.finish(session, JobState.FAILED if dry_run.problems else JobState.DONE)


def bronze(attempt: Attempt) -> None:
    state, tables = _load(attempt), attempt.tables
    if attempt.checkpoint.must_erase:
        # The reports of failed files hold their values as the old rules had them.
        tables.remove_files(Layer.QUARANTINE, [report.id for report in state.reports])
        with attempt.transaction() as session:
            _forget_unloaded_files(session, state.folder)
    if state.files:
        rows = layers.staged_bronze(tables, layers.plan_of(attempt, state))
        tables.replace_all(Layer.BRONZE, rows, FILE_ID, spread=len(state.files) > 1)


def silver(attempt: Attempt) -> None:
    state = _load(attempt)
    # A rebuild that an upgrade queued asks for nothing new, and so checks no foreign key again.
    running = state.files if attempt.job.request else ()
    try:
        layers.rewrite_silver(attempt, state, state.files, running=running)
    except FileError:
        # A parent changed after `check`. The new rules are in effect, so keep the earlier results.
        layers.rewrite_silver(attempt, state, state.files)


def gold(attempt: Attempt) -> None:
    state = _load(attempt)
    if state.files:
        layers.write_gold(attempt, state)
    layers.drop_staging(attempt)
    if attempt.checkpoint.must_erase:
        erase(attempt)
    with attempt.transaction() as session:
        folder = session.get_one(Folder, state.folder.id)
        if state.files or attempt.checkpoint.must_erase:
            layers.announce_change(session, folder)
        if before := attempt.job.result.get("gold"):  # An upgrade's rebuild has had no check.
            after = attempt.tables.last_commit(Layer.GOLD, "total-records")
            attempt.record(gold=before | {"after": after})
        if "reading" in attempt.job.request and folder.frozen_at is None:
            _retry_failed_files(session, attempt)
        attempt.finish(session)


def _load(attempt: Attempt) -> FolderState:
    with attempt.transaction() as session:
        return FolderState.load(session, attempt.job.folder_id)


def _warnings(session: Session, old: FolderState, new: Contract | None) -> list[str]:
    lost = (old.contract.known_as if old.contract else set()) - (new.known_as if new else set())
    orphaned = [
        f"A foreign key of {child.path} points here by a name that only the old contract has, so "
        f"that folder's new files will fail. Name {old.folder.table} in its contract."
        for child in folders.children_of(session, old.folder, lost)
    ]
    return [*weakened_masks(old.contract, new), *orphaned, *map(str, new.warnings if new else ())]


def _forget_unloaded_files(session: Session, folder: Folder) -> None:
    """Erase their profiles and messages, which repeat headers that could be personal data."""
    unloaded = update(File).where(File.folder_id == folder.id, ~File.loaded)
    session.execute(unloaded.values(rows_rejected=0, profile=None, notices=[], reading={}))
    error = "The file failed under an earlier contract. Reprocess it to see whether it still does."
    session.execute(unloaded.where(File.error.is_not(None)).values(error=error))
    jobs.erase_rebuild_errors(session, folder.id)


def _apply(session: Session, attempt: Attempt, dry_run: DryRun) -> None:
    folder, request = session.get_one(Folder, attempt.job.folder_id), attempt.job.request
    if "contract" in request:
        folder.contract_version = request.get("version")
    else:
        changed = changed_keys(folder.reading, request["reading"])
        folder.reading = request["reading"]
        # What is now set for all files replaces what was answered for the files to come.
        kept = folder.new_file_reading.items()
        folder.new_file_reading = {
            k: v for k, v in kept if k not in changed or isinstance(v, dict | list)
        }
    folder.silver_is_stale = bool(dry_run.state.files)
    for folder_file in dry_run.state.files:
        file = files.find_file(session, folder_file.id)
        file.profile = folder_file.profile.model_dump(mode="json")
        files.set_notices(file, dry_run.notices[folder_file.id])


def _retry_failed_files(session: Session, attempt: Attempt) -> None:
    failed = select(File).filter_by(folder_id=attempt.job.folder_id, status=Status.FAILED)
    for file in session.scalars(failed.order_by(File.seq)).all():
        note = "Tried again, because the reading settings changed."
        intake.reprocess(session, file, actor=attempt.job.actor, note=note)
