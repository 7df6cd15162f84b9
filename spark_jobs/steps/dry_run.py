"""Trying a new contract or new reading settings on a folder's files, without changing a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lakedock.errors import ConflictError, FileError, InvalidError
from lakedock.intake.person_search import PersonSearch
from lakedock.names import Layer
from lakedock.notices import Notice
from lakedock.registry import files, folders
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from lakedock.schema.ordering import check_date
from registry_schema import File, Folder
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import erasure, layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.gold_inputs import gold_of
from spark_jobs.transforms import Plan, Validation, check_rules


class DryRun:
    """What the new rules would make of each processed file, and of gold."""

    def __init__(self, attempt: Attempt, state: FolderState, loaded: Sequence[File]) -> None:
        self.attempt = attempt
        self.state = state
        self.loaded = {str(file.id): file for file in loaded}
        self.notices: dict[str, list[Notice]] = {}
        self.problems: list[dict[str, Any]] = []
        self.changes: list[dict[str, Any]] = []
        self.columns: list[dict[str, str | None]] = []
        rows = attempt.tables.last_commit(Layer.GOLD, "total-records")
        self.gold: dict[str, int | None] = {"before": rows, "after": None if loaded else rows}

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
            if not self.problems:
                self._compare_gold(plan, validation)

    def _compare_gold(self, plan: Plan, validation: Validation) -> None:
        tables = self.attempt.tables
        gold = gold_of(tables, self.state, plan, validation)
        before, after = dict(tables.read(Layer.GOLD).dtypes), dict(gold.dtypes)
        self.columns = [
            {"name": name, "before": before.get(name), "after": after.get(name)}
            for name in after | before
            if before.get(name) != after.get(name)
        ]
        if self.attempt.job.request.get("dry_run"):  # Otherwise gold's commit will count them.
            self.gold["after"] = gold.count()

    def _refuse(self, file: File | None, error: str) -> None:
        named = {"file": str(file.id), "name": file.name} if file else {"file": None, "name": None}
        self.problems.append(named | {"error": error})
