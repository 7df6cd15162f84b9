"""Rebuilding a folder from its originals, under a new contract or new reading settings.

`check` changes nothing until it knows that every processed file passes. It then puts the new
rules into effect in one transaction, and from there the job can only go forward.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.contracts import load_contract
from lakedock.contracts.mask_changes import weakened_masks
from lakedock.contracts.protection import protection_of
from lakedock.errors import ConflictError, FileError, InvalidError
from lakedock.intake.person_search import PersonSearch
from lakedock.names import FILE_ID, Layer
from lakedock.notices import Notice
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import changed_keys
from lakedock.registry import files, folders, jobs
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from lakedock.schema.ordering import check_date
from registry_schema import File, Folder, JobState, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import erasure, layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.remove import erase
from spark_jobs.transforms import check_rules


class _DryRun:
    """What the new rules would make of each processed file."""

    def __init__(self, attempt: Attempt, state: FolderState, loaded: Sequence[File]) -> None:
        self.attempt = attempt
        self.state = state
        self.loaded = {str(file.id): file for file in loaded}
        self.notices: dict[str, list[Notice]] = {}
        self.problems: list[dict[str, Any]] = []
        self.changes: list[dict[str, Any]] = []

    def run(self) -> None:
        try:
            with self.attempt.transaction() as session:
                folders.check_not_frozen(session.get_one(Folder, self.state.folder.id))
                check_keys(session, self.state.contract)
                # Other settings may find a person where the earlier ones saw none.
                is_reread = "reading" in self.attempt.job.request
                erased = erasure.search_in_force(session, self.state) if is_reread else None
            self._read(erased)
            if self.state.contract and not self.problems:
                check_rules(self.attempt.tables.spark, self.state.contract, self.state.schema)
            if self.loaded and not self.problems:
                self._validate()
        except (InvalidError, ConflictError) as error:
            self._refuse(None, error.message)

    def _read(self, erased: PersonSearch | None) -> None:
        staging = Staging(self.attempt.job.target)
        admitted: list[FolderFile] = []
        for file in self.loaded.values():
            try:
                if erased:
                    reading = self.state.reading_with(file.reading)
                    erasure.refuse_if_erased(self.attempt, erased, file, self.state, reading)
                profile = layers.stage(staging, file, self.state, self.attempt.scratch)
                folder_file = as_folder_file(file, profile)
                check_date(folder_file, self.state.reading)
                notices = admit(
                    folder_file, admitted, self.state.contract, self.state.reading, entering=True
                )
            except FileError as error:
                self._refuse(file, error.message)
            else:
                self.notices[folder_file.id] = [*profile.notices, *notices]
                admitted.append(folder_file)
                # Later files follow this one as it is read now.
                self.state = self.state.including(folder_file)
        staging.commit()
        self.state = replace(self.state, files=admitted)

    def _validate(self) -> None:
        tables, state = self.attempt.tables, self.state
        plan = layers.plan_of(self.attempt, state)
        bronze = layers.staged_bronze(tables, plan)
        with layers.validate_rows(
            tables, state, plan, state.files, running=state.files, bronze=bronze
        ) as validation:
            kept = layers.rows_by_file(validation.silver)
            for folder_file in state.files:
                file, outcome = self.loaded[folder_file.id], validation.outcomes[folder_file.id]
                self.notices[folder_file.id] += outcome.notices
                before, after = files.counts_of(file), layers.counts(folder_file, validation, kept)
                if failure := outcome.failure:
                    self._refuse(file, failure)
                elif before != after:
                    change = {
                        "file": folder_file.id,
                        "name": file.name,
                        "before": before,
                        "after": after,
                    }
                    self.changes.append(change)

    def _refuse(self, file: File | None, error: str) -> None:
        named = {"file": str(file.id), "name": file.name} if file else {"file": None, "name": None}
        self.problems.append(named | {"error": error})


def check(attempt: Attempt) -> None:
    request = attempt.job.request
    with attempt.transaction() as session:
        old = FolderState.load(session, attempt.job.folder_id)
        query = select(File).where(File.folder_id == old.folder.id, File.loaded).order_by(File.seq)
        loaded = session.scalars(query).all()
    if "contract" in request:
        new = replace(old, contract=load_contract(request["contract"], request["system"]))
    else:
        new = replace(old, reading=ReadingSettings.model_validate(request["reading"]))

    dry_run = _DryRun(attempt, new, loaded)
    dry_run.run()
    applies = not dry_run.problems and not request.get("dry_run")
    if not applies:
        layers.drop_staging(attempt)
    with attempt.transaction() as session:
        attempt.record(applied=applies, problems=dry_run.problems, changes=dry_run.changes)
        if warnings := weakened_masks(old.contract, new.contract):
            attempt.record(warnings=warnings)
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
        if "reading" in attempt.job.request and folder.frozen_at is None:
            _retry_failed_files(session, attempt)
        attempt.finish(session)


def _load(attempt: Attempt) -> FolderState:
    with attempt.transaction() as session:
        return FolderState.load(session, attempt.job.folder_id)


def _forget_unloaded_files(session: Session, folder: Folder) -> None:
    """Erase their profiles and messages, which repeat headers that could be personal data."""
    unloaded = update(File).where(File.folder_id == folder.id, ~File.loaded)
    session.execute(unloaded.values(rows_rejected=0, profile=None, notices=[], reading={}))
    error = "The file failed under an earlier contract. Reprocess it to see whether it still does."
    session.execute(unloaded.where(File.error.is_not(None)).values(error=error))
    jobs.erase_rebuild_errors(session, folder.id)


def _apply(session: Session, attempt: Attempt, dry_run: _DryRun) -> None:
    folder, request = session.get_one(Folder, attempt.job.folder_id), attempt.job.request
    if "contract" in request:
        folder.contract_version = request["version"]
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
