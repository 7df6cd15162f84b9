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
from lakedock.layout import Member, admit
from lakedock.names import FILE_ID, Layer
from lakedock.readers import ReadingSettings
from lakedock.registry import files, folders, jobs
from lakedock.registry.keys import check_keys
from registry_schema import File, Folder, JobState, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import layers
from spark_jobs.steps.folder import FolderState, as_member
from spark_jobs.steps.remove import erase
from spark_jobs.steps.turn import Turn
from spark_jobs.transforms import check_rules


class _Trial:
    """What the new rules would make of each processed file."""

    def __init__(self, turn: Turn, state: FolderState, loaded: Sequence[File]) -> None:
        self.turn = turn
        self.state = state
        self.loaded = {str(file.id): file for file in loaded}
        self.warnings: dict[str, list[str]] = {}
        self.problems: list[dict[str, Any]] = []
        self.changes: list[dict[str, Any]] = []

    def run(self) -> None:
        try:
            with self.turn.registry() as session:
                folders.check_not_frozen(session.get_one(Folder, self.state.folder.id))
                check_keys(session, self.state.contract)
            self._read()
            if self.state.contract and not self.problems:
                check_rules(self.turn.tables.spark, self.state.contract, self.state.layout)
            if self.loaded and not self.problems:
                self._judge()
        except (InvalidError, ConflictError) as error:
            self._refuse(None, error.message)

    def _read(self) -> None:
        staging = Staging(self.turn.job.target)
        members: list[Member] = []
        for file in self.loaded.values():
            try:
                facts = layers.stage(staging, file, self.state, self.turn.scratch)
                member = as_member(file, facts)
                warnings = admit(member, members, self.state.contract, entering=True)
            except FileError as error:
                self._refuse(file, error.message)
            else:
                self.warnings[member.id] = [*facts.profile.warnings, *warnings]
                members.append(member)
        staging.commit()
        self.state = replace(self.state, members=members)

    def _judge(self) -> None:
        tables, state = self.turn.tables, self.state
        plan = layers.plan_of(self.turn, state)
        bronze = layers.staged_bronze(tables, plan)
        with layers.judged(
            tables, state, plan, state.members, running=state.members, bronze=bronze
        ) as verdict:
            kept = layers.rows_by_file(verdict.silver)
            for member in state.members:
                file, tally = self.loaded[member.id], verdict.tallies[member.id]
                self.warnings[member.id] += tally.warnings
                before, after = files.counts_of(file), layers.counts(member, verdict, kept)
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


def check(turn: Turn) -> None:
    request = turn.job.request
    with turn.registry() as session:
        old = FolderState.load(session, turn.job.folder_id)
        query = select(File).where(File.folder_id == old.folder.id, File.loaded).order_by(File.seq)
        loaded = session.scalars(query).all()
    if "contract" in request:
        new = replace(old, contract=load_contract(request["contract"], request["system"]))
    else:
        new = replace(old, reading=ReadingSettings.model_validate(request["reading"]))

    trial = _Trial(turn, new, loaded)
    trial.run()
    applies = not trial.problems and not request.get("dry_run")
    if not applies:
        layers.drop_staging(turn)
    with turn.registry() as session:
        turn.note(applied=applies, problems=trial.problems, changes=trial.changes)
        if applies:
            _apply(session, turn, trial)
            turn.note(erases=protection_of(old.contract) != protection_of(new.contract))
            turn.job.steps_done = 1  # With the switch, so that no retry judges it again.
        else:
            turn.finish(session, JobState.FAILED if trial.problems else JobState.DONE)


def bronze(turn: Turn) -> None:
    state, tables = _load(turn), turn.tables
    if turn.job.result["erases"]:
        # The reports of failed files hold their values as the old rules had them.
        tables.remove_files(Layer.QUARANTINE, [report.id for report in state.reports])
        with turn.registry() as session:
            _forget_unloaded_files(session, state.folder)
    if state.members:
        rows = layers.staged_bronze(tables, layers.plan_of(turn, state))
        tables.replace_all(Layer.BRONZE, rows, FILE_ID, spread=len(state.members) > 1)


def silver(turn: Turn) -> None:
    state = _load(turn)
    try:
        layers.rewrite_silver(turn, state, state.members, running=state.members)
    except FileError:
        # A parent has changed since `check`, and there is no way back.
        layers.rewrite_silver(turn, state, state.members)


def gold(turn: Turn) -> None:
    state = _load(turn)
    if state.members:
        layers.write_gold(turn, state)
    layers.drop_staging(turn)
    if turn.job.result["erases"]:
        erase(turn)
    with turn.registry() as session:
        folder = session.get_one(Folder, state.folder.id)
        if state.members or turn.job.result["erases"]:
            layers.announce_change(session, folder)
        if "reading" in turn.job.request and folder.frozen_at is None:
            _retry_failed_files(session, turn)
        turn.finish(session)


def _load(turn: Turn) -> FolderState:
    with turn.registry() as session:
        return FolderState.load(session, turn.job.folder_id)


def _forget_unloaded_files(session: Session, folder: Folder) -> None:
    """Nothing was checked of what stood in their header rows, which their messages repeat."""
    unloaded = update(File).where(File.folder_id == folder.id, ~File.loaded)
    session.execute(unloaded.values(rows_rejected=0, facts=None, warnings=[]))
    error = "The file failed under an earlier contract. Reprocess it to see whether it still does."
    session.execute(unloaded.where(File.error.is_not(None)).values(error=error))
    jobs.forget_problems(session, folder.id)


def _apply(session: Session, turn: Turn, trial: _Trial) -> None:
    folder, request = session.get_one(Folder, turn.job.folder_id), turn.job.request
    if "contract" in request:
        folder.contract_version = request["version"]
    else:
        folder.reading = request["reading"]
    folder.unsettled = bool(trial.state.members)
    for member in trial.state.members:
        file = files.find_file(session, member.id)
        file.facts, file.warnings = member.facts.model_dump(mode="json"), trial.warnings[member.id]


def _retry_failed_files(session: Session, turn: Turn) -> None:
    failed = select(File).filter_by(folder_id=turn.job.folder_id, status=Status.FAILED)
    for file in session.scalars(failed.order_by(File.seq)).all():
        note = "Tried again, because the reading settings changed."
        intake.reprocess(session, file, actor=turn.job.actor, note=note)
