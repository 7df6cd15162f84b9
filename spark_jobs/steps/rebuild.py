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
from lakedock.contracts.protection import protection_of
from lakedock.errors import ConflictError, FileError, InvalidError
from lakedock.names import FILE_ID, Layer
from lakedock.readers import ReadingSettings
from lakedock.registry import files, folders, jobs
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from registry_schema import File, Folder, JobState, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder import FolderState, as_folder_file
from spark_jobs.steps.remove import erase
from spark_jobs.transforms import check_rules


class _Trial:
    """What the new rules would make of each processed file."""

    def __init__(self, attempt: Attempt, state: FolderState, loaded: Sequence[File]) -> None:
        self.attempt = attempt
        self.state = state
        self.loaded = {str(file.id): file for file in loaded}
        self.warnings: dict[str, list[str]] = {}
        self.problems: list[dict[str, Any]] = []
        self.changes: list[dict[str, Any]] = []

    def run(self) -> None:
        try:
            with self.attempt.transaction() as session:
                folders.check_not_frozen(session.get_one(Folder, self.state.folder.id))
                check_keys(session, self.state.contract)
            self._read()
            if self.state.contract and not self.problems:
                check_rules(self.attempt.tables.spark, self.state.contract, self.state.schema)
            if self.loaded and not self.problems:
                self._judge()
        except (InvalidError, ConflictError) as error:
            self._refuse(None, error.message)

    def _read(self) -> None:
        staging = Staging(self.attempt.job.target)
        files: list[FolderFile] = []
        for file in self.loaded.values():
            try:
                facts = layers.stage(staging, file, self.state, self.attempt.scratch)
                member = as_folder_file(file, facts)
                warnings = admit(member, files, self.state.contract, entering=True)
            except FileError as error:
                self._refuse(file, error.message)
            else:
                self.warnings[member.id] = [*facts.profile.warnings, *warnings]
                files.append(member)
        staging.commit()
        self.state = replace(self.state, files=files)

    def _judge(self) -> None:
        tables, state = self.attempt.tables, self.state
        plan = layers.plan_of(self.attempt, state)
        bronze = layers.staged_bronze(tables, plan)
        with layers.validate_rows(
            tables, state, plan, state.files, running=state.files, bronze=bronze
        ) as validation:
            kept = layers.rows_by_file(validation.silver)
            for member in state.files:
                file, tally = self.loaded[member.id], validation.outcomes[member.id]
                self.warnings[member.id] += tally.warnings
                before, after = files.counts_of(file), layers.counts(member, validation, kept)
                if failure := member.facts.profile.failure or tally.failure:
                    self._refuse(file, failure)
                elif before != after:
                    change = {
                        "file": member.id,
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

    trial = _Trial(attempt, new, loaded)
    trial.run()
    applies = not trial.problems and not request.get("dry_run")
    if not applies:
        layers.drop_staging(attempt)
    with attempt.transaction() as session:
        attempt.note(applied=applies, problems=trial.problems, changes=trial.changes)
        if applies:
            _apply(session, attempt, trial)
            attempt.note(erases=protection_of(old.contract) != protection_of(new.contract))
            attempt.job.steps_done = 1  # With the switch, so that no retry judges it again.
        else:
            attempt.finish(session, JobState.FAILED if trial.problems else JobState.DONE)


def bronze(attempt: Attempt) -> None:
    state, tables = _load(attempt), attempt.tables
    if attempt.job.result["erases"]:
        # The reports of failed files hold their values as the old rules had them.
        tables.remove_files(Layer.QUARANTINE, [report.id for report in state.reports])
        with attempt.transaction() as session:
            _forget_unloaded_files(session, state.folder)
    if state.files:
        rows = layers.staged_bronze(tables, layers.plan_of(attempt, state))
        tables.replace_all(Layer.BRONZE, rows, FILE_ID, spread=len(state.files) > 1)


def silver(attempt: Attempt) -> None:
    state = _load(attempt)
    try:
        layers.rewrite_silver(attempt, state, state.files, running=state.files)
    except FileError:
        # A parent has changed since `check`, and there is no way back.
        layers.rewrite_silver(attempt, state, state.files)


def gold(attempt: Attempt) -> None:
    state = _load(attempt)
    if state.files:
        layers.write_gold(attempt, state)
    layers.drop_staging(attempt)
    if attempt.job.result["erases"]:
        erase(attempt)
    with attempt.transaction() as session:
        folder = session.get_one(Folder, state.folder.id)
        if state.files or attempt.job.result["erases"]:
            layers.announce_change(session, folder)
        if "reading" in attempt.job.request and folder.frozen_at is None:
            _retry_failed_files(session, attempt)
        attempt.finish(session)


def _load(attempt: Attempt) -> FolderState:
    with attempt.transaction() as session:
        return FolderState.load(session, attempt.job.folder_id)


def _forget_unloaded_files(session: Session, folder: Folder) -> None:
    """Nothing was checked of what stood in their header rows, which their messages repeat."""
    unloaded = update(File).where(File.folder_id == folder.id, ~File.loaded)
    session.execute(unloaded.values(rows_rejected=0, facts=None, warnings=[]))
    error = "The file failed under an earlier contract. Reprocess it to see whether it still does."
    session.execute(unloaded.where(File.error.is_not(None)).values(error=error))
    jobs.forget_problems(session, folder.id)


def _apply(session: Session, attempt: Attempt, trial: _Trial) -> None:
    folder, request = session.get_one(Folder, attempt.job.folder_id), attempt.job.request
    if "contract" in request:
        folder.contract_version = request["version"]
    else:
        folder.reading = request["reading"]
    folder.silver_is_stale = bool(trial.state.files)
    for member in trial.state.files:
        file = files.find_file(session, member.id)
        file.facts, file.warnings = member.facts.model_dump(mode="json"), trial.warnings[member.id]


def _retry_failed_files(session: Session, attempt: Attempt) -> None:
    failed = select(File).filter_by(folder_id=attempt.job.folder_id, status=Status.FAILED)
    for file in session.scalars(failed.order_by(File.seq)).all():
        note = "Tried again, because the reading settings changed."
        intake.reprocess(session, file, actor=attempt.job.actor, note=note)
