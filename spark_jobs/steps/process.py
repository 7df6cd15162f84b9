"""A file's way through bronze, silver and gold."""

import functools
import logging
from collections.abc import Callable

from sqlalchemy.orm import Session

from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.names import Layer
from lakedock.registry import files, jobs
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from registry_schema import File, JobState, Stage, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import of_files
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder import FolderState, as_folder_file
from spark_jobs.steps.gold_append import add_to_gold, pays_to_add
from spark_jobs.steps.remove import remove_report, withdraw
from spark_jobs.transforms import Plan, Validation, shrink_failure, to_gold

log = logging.getLogger(__name__)

_NOT_REPROCESSED = "Reprocessing did not finish, so the earlier rows were kept."


def _fails_the_file(step: Callable[[Attempt], None]) -> Callable[[Attempt], None]:
    """A fault in the file ends the job. It is noted first, so that a retry only cleans up."""

    @functools.wraps(step)
    def run(attempt: Attempt) -> None:
        if "fault" not in attempt.job.result:
            try:
                step(attempt)
            except FileError as error:
                with attempt.transaction():
                    attempt.note(fault={"message": error.message, "code": error.code})
            else:
                return
        fault = attempt.job.result["fault"]
        log.warning(
            "file=%s was refused: %s. Its page says why.", attempt.job.file_id, fault["code"]
        )
        undo(attempt)
        _fail(attempt, fault["message"], fault["code"])

    return run


@_fails_the_file
def bronze(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=attempt.run_id
            )
        _enter(session, attempt, Stage.READING)
        state = FolderState.load(session, file.folder_id)
    with attempt.transaction() as session:
        check_keys(session, state.contract)
    if protection := protection_of(state.contract):
        log.info("%s", protection.describe())

    staging = Staging(attempt.job.target)
    facts = layers.stage(staging, file, state, attempt.scratch)
    member = as_folder_file(file, facts, attempt.job.started_at)
    if not file.loaded:  # If it is not admitted, its page offers a fix from these.
        with attempt.transaction() as session:
            attempt.file(session).facts = facts.model_dump(mode="json")
    others = state.without(member.id).files
    warnings = admit(member, others, state.contract, entering=not file.loaded)
    staging.commit()
    log.info("Read %d records in %d columns", facts.profile.records, len(facts.profile.columns))

    with attempt.transaction() as session:
        _enter(session, attempt, Stage.BRONZE).facts = facts.model_dump(mode="json")
        attempt.note(wrote_bronze=True, warnings=[*facts.profile.warnings, *warnings])
    rows = layers.staged_bronze(attempt.tables, layers.plan_of(attempt, state.including(member)))
    attempt.tables.replace_files(Layer.BRONZE, rows, [member.id])
    layers.drop_staging(attempt)


@_fails_the_file
def silver(attempt: Attempt) -> None:
    file, member, state = _begin(attempt, Stage.SILVER)
    tables, plan = attempt.tables, layers.plan_of(attempt, state)
    chosen = layers.touched_by(state, member)
    # An attempt that was cut short may have written some.
    had_rejects = file.rows_rejected > 0 or attempt.job.result.keys() & {"report", "wrote_silver"}
    with layers.validate_rows(tables, state, plan, chosen, running=[member]) as validation:
        tally = validation.outcomes[member.id]
        if failure := member.facts.profile.failure or tally.failure:
            if tally.rejected and not file.loaded:
                _keep_report(attempt, state, member, validation)
            raise FileError(failure, code="rows_rejected" if tally.rejected else "bad_file")

        with attempt.transaction():
            reshaped = attempt.job.result.get("reshaped") or state.is_reshaped
            attempt.note(
                report=None,
                wrote_silver=True,
                reshaped=reshaped,
                rule_warnings=list(tally.warnings),
            )
        layers.write_silver(attempt, state, validation, chosen, had_rejects=bool(had_rejects))
    log.info(
        "Wrote silver for %d file(s); %d rows of this one were rejected",
        len(chosen),
        tally.rejected,
    )


@_fails_the_file
def gold(attempt: Attempt) -> None:
    file, _, state = _begin(attempt, Stage.GOLD)
    plan = layers.plan_of(attempt, state)
    if not file.loaded:
        _check_shrinking(attempt, plan)
    if not (file.loaded or attempt.job.result["reshaped"]) and pays_to_add(
        attempt.tables, plan, file
    ):
        add_to_gold(attempt.tables, plan, file)
    else:
        layers.write_gold(attempt, state)
    log.info("Gold has %d rows", attempt.tables.last_commit(Layer.GOLD, "total-records"))

    with attempt.transaction() as session:
        file = attempt.file(session)
        file.loaded, file.error, file.error_code = True, None, None
        file.first_processed_at = file.first_processed_at or attempt.job.started_at
        file.warnings = [*attempt.job.result["warnings"], *attempt.job.result["rule_warnings"]]
        layers.announce_change(session, file.folder)
        _settle(session, attempt, Status.PROCESSED, JobState.DONE)


def undo(attempt: Attempt) -> None:
    """Leave the lake right although the file's job will not finish."""
    with attempt.transaction() as session:
        file = attempt.file(session)
        state = FolderState.load(session, file.folder_id)
    done = attempt.job.result
    layers.drop_staging(attempt)
    if not file.loaded and "wrote_bronze" in done:
        withdraw(attempt, file, keep_report=bool(done.get("report")))
    elif not file.loaded and file.rows_rejected:
        remove_report(attempt, file)  # Of an earlier failure.
    elif file.loaded and "wrote_silver" in done:
        # Its rows are in bronze, old or new alike. The other layers must agree with them.
        layers.rewrite_silver(attempt, state, layers.touched_by(state, as_folder_file(file)))
        layers.write_gold(attempt, state)


def give_up(attempt: Attempt) -> None:
    _fail(attempt, jobs.failure_message(attempt.job.result["cause"]), "gave_up")


def _begin(attempt: Attempt, stage: Stage) -> tuple[File, FolderFile, FolderState]:
    with attempt.transaction() as session:
        file = _enter(session, attempt, stage)
        member = as_folder_file(file, now=attempt.job.started_at)
        return file, member, FolderState.load(session, file.folder_id).including(member)


def _enter(session: Session, attempt: Attempt, stage: Stage) -> File:
    file = attempt.file(session)
    files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=attempt.run_id)
    return file


def _keep_report(
    attempt: Attempt, state: FolderState, member: FolderFile, validation: Validation
) -> None:
    rejected = validation.outcomes[member.id].rejected
    with attempt.transaction():
        attempt.note(report={"read": member.facts.profile.records, "rejected": rejected})
    rows = validation.quarantine.where(of_files([member.id]))
    attempt.tables.replace_files(Layer.QUARANTINE, rows, [member.id], keep=state.report_keys)


def _check_shrinking(attempt: Attempt, plan: Plan) -> None:
    if plan.terms.max_delete_ratio is None:
        return
    before = attempt.tables.last_commit(Layer.GOLD, "total-records")
    after = to_gold(attempt.tables.read(Layer.SILVER), plan).count()
    if failure := shrink_failure(plan, before, after):
        raise FileError(failure, code="shrinks_too_much")


def _fail(attempt: Attempt, message: str, code: str) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if "wrote_silver" in attempt.job.result:
            layers.announce_change(session, file.folder)
        if file.loaded:
            kept = [
                warning for warning in file.warnings if not warning.startswith(_NOT_REPROCESSED)
            ]
            file.warnings = [*kept, f"{_NOT_REPROCESSED} {message}"]
            _settle(session, attempt, Status.PROCESSED, JobState.FAILED, _NOT_REPROCESSED)
            return
        file.error, file.error_code = message, code
        file.warnings = attempt.job.result.get("warnings", [])
        files.set_counts(file, **attempt.job.result.get("report") or {})
        if file.status is Status.UPLOADED:
            files.change_status(session, file, Status.PROCESSING, actor=jobs.SYSTEM)
        status = Status.QUARANTINED if code == UnsupportedTypeError.code else Status.FAILED
        _settle(session, attempt, status, JobState.FAILED, f"Reason: {code.replace('_', ' ')}.")


def _settle(
    session: Session, attempt: Attempt, status: Status, state: JobState, note: str | None = None
) -> None:
    file = attempt.file(session)
    files.change_status(session, file, status, actor=jobs.SYSTEM, note=note, run_id=attempt.run_id)
    attempt.job.result = {}  # The file has all that was noted, and only one copy needs erasing.
    attempt.finish(session, state)
