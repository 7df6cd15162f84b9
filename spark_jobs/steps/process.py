"""A file's way through bronze, silver and gold."""

import functools
import logging
from collections.abc import Callable

from sqlalchemy.orm import Session

from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.layout import Member, admit
from lakedock.names import Layer
from lakedock.registry import files, jobs
from lakedock.registry.keys import check_keys
from registry_schema import File, JobState, Stage, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import of_files
from spark_jobs.steps import layers
from spark_jobs.steps.adding import add_to_gold, pays_to_add
from spark_jobs.steps.folder import FolderState, as_member
from spark_jobs.steps.remove import remove_report, withdraw
from spark_jobs.steps.turn import Turn
from spark_jobs.transforms import Plan, Verdict, shrink_failure, to_gold

log = logging.getLogger(__name__)

_NOT_REPROCESSED = "Reprocessing did not finish, so the earlier rows were kept."


def _fails_the_file(step: Callable[[Turn], None]) -> Callable[[Turn], None]:
    """A fault in the file ends the job. It is noted first, so that a retry only cleans up."""

    @functools.wraps(step)
    def run(turn: Turn) -> None:
        if "fault" not in turn.job.result:
            try:
                step(turn)
            except FileError as error:
                with turn.registry():
                    turn.note(fault={"message": error.message, "code": error.code})
            else:
                return
        fault = turn.job.result["fault"]
        log.warning("file=%s was refused: %s. Its page says why.", turn.job.file_id, fault["code"])
        undo(turn)
        _fail(turn, fault["message"], fault["code"])

    return run


@_fails_the_file
def bronze(turn: Turn) -> None:
    with turn.registry() as session:
        file = turn.file(session)
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=turn.run_id
            )
        _enter(session, turn, Stage.READING)
        state = FolderState.load(session, file.folder_id)
    with turn.registry() as session:
        check_keys(session, state.contract)
    if protection := protection_of(state.contract):
        log.info("%s", protection.describe())

    staging = Staging(turn.job.target)
    facts = layers.stage(staging, file, state, turn.scratch)
    member = as_member(file, facts, turn.job.started_at)
    if not file.loaded:  # If it is not admitted, its page offers a fix from these.
        with turn.registry() as session:
            turn.file(session).facts = facts.model_dump(mode="json")
    others = state.without(member.id).members
    warnings = admit(member, others, state.contract, entering=not file.loaded)
    staging.commit()
    log.info("Read %d records in %d columns", facts.profile.records, len(facts.profile.columns))

    with turn.registry() as session:
        _enter(session, turn, Stage.BRONZE).facts = facts.model_dump(mode="json")
        turn.note(wrote_bronze=True, warnings=[*facts.profile.warnings, *warnings])
    rows = layers.staged_bronze(turn.tables, layers.plan_of(turn, state.including(member)))
    turn.tables.replace_files(Layer.BRONZE, rows, [member.id])
    layers.drop_staging(turn)


@_fails_the_file
def silver(turn: Turn) -> None:
    file, member, state = _begin(turn, Stage.SILVER)
    tables, plan = turn.tables, layers.plan_of(turn, state)
    chosen = layers.touched_by(state, member)
    # An attempt that was cut short may have written some.
    had_rejects = file.rows_rejected > 0 or turn.job.result.keys() & {"report", "wrote_silver"}
    with layers.judged(tables, state, plan, chosen, running=[member]) as verdict:
        tally = verdict.tallies[member.id]
        if failure := member.facts.profile.failure or tally.failure:
            if tally.rejected and not file.loaded:
                _keep_report(turn, state, member, verdict)
            raise FileError(failure, code="rows_rejected" if tally.rejected else "bad_file")

        with turn.registry():
            reshaped = turn.job.result.get("reshaped") or state.is_reshaped
            turn.note(
                report=None,
                wrote_silver=True,
                reshaped=reshaped,
                rule_warnings=list(tally.warnings),
            )
        layers.write_silver(turn, state, verdict, chosen, had_rejects=bool(had_rejects))
    log.info(
        "Wrote silver for %d file(s); %d rows of this one were rejected",
        len(chosen),
        tally.rejected,
    )


@_fails_the_file
def gold(turn: Turn) -> None:
    file, _, state = _begin(turn, Stage.GOLD)
    plan = layers.plan_of(turn, state)
    if not file.loaded:
        _check_shrinking(turn, plan)
    if not (file.loaded or turn.job.result["reshaped"]) and pays_to_add(turn.tables, plan, file):
        add_to_gold(turn.tables, plan, file)
    else:
        layers.write_gold(turn, state)
    log.info("Gold has %d rows", turn.tables.last_commit(Layer.GOLD, "total-records"))

    with turn.registry() as session:
        file = turn.file(session)
        file.loaded, file.error, file.error_code = True, None, None
        file.first_processed_at = file.first_processed_at or turn.job.started_at
        file.warnings = [*turn.job.result["warnings"], *turn.job.result["rule_warnings"]]
        layers.announce_change(session, file.folder)
        _settle(session, turn, Status.PROCESSED, JobState.DONE)


def undo(turn: Turn) -> None:
    """Leave the lake right although the file's job will not finish."""
    with turn.registry() as session:
        file = turn.file(session)
        state = FolderState.load(session, file.folder_id)
    done = turn.job.result
    layers.drop_staging(turn)
    if not file.loaded and "wrote_bronze" in done:
        withdraw(turn, file, keep_report=bool(done.get("report")))
    elif not file.loaded and file.rows_rejected:
        remove_report(turn, file)  # Of an earlier failure.
    elif file.loaded and "wrote_silver" in done:
        # Its rows are in bronze, old or new alike. The other layers must agree with them.
        layers.rewrite_silver(turn, state, layers.touched_by(state, as_member(file)))
        layers.write_gold(turn, state)


def give_up(turn: Turn) -> None:
    _fail(turn, jobs.failure_message(turn.job.result["cause"]), "gave_up")


def _begin(turn: Turn, stage: Stage) -> tuple[File, Member, FolderState]:
    with turn.registry() as session:
        file = _enter(session, turn, stage)
        member = as_member(file, now=turn.job.started_at)
        return file, member, FolderState.load(session, file.folder_id).including(member)


def _enter(session: Session, turn: Turn, stage: Stage) -> File:
    file = turn.file(session)
    files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=turn.run_id)
    return file


def _keep_report(turn: Turn, state: FolderState, member: Member, verdict: Verdict) -> None:
    rejected = verdict.tallies[member.id].rejected
    with turn.registry():
        turn.note(report={"read": member.facts.profile.records, "rejected": rejected})
    rows = verdict.quarantine.where(of_files([member.id]))
    turn.tables.replace_files(Layer.QUARANTINE, rows, [member.id], keep=state.report_keys)


def _check_shrinking(turn: Turn, plan: Plan) -> None:
    if plan.terms.max_delete_ratio is None:
        return
    before = turn.tables.last_commit(Layer.GOLD, "total-records")
    after = to_gold(turn.tables.read(Layer.SILVER), plan).count()
    if failure := shrink_failure(plan, before, after):
        raise FileError(failure, code="shrinks_too_much")


def _fail(turn: Turn, message: str, code: str) -> None:
    with turn.registry() as session:
        file = turn.file(session)
        if "wrote_silver" in turn.job.result:
            layers.announce_change(session, file.folder)
        if file.loaded:
            kept = [
                warning for warning in file.warnings if not warning.startswith(_NOT_REPROCESSED)
            ]
            file.warnings = [*kept, f"{_NOT_REPROCESSED} {message}"]
            _settle(session, turn, Status.PROCESSED, JobState.FAILED, _NOT_REPROCESSED)
            return
        file.error, file.error_code = message, code
        file.warnings = turn.job.result.get("warnings", [])
        files.set_counts(file, **turn.job.result.get("report") or {})
        if file.status is Status.UPLOADED:
            files.change_status(session, file, Status.PROCESSING, actor=jobs.SYSTEM)
        status = Status.QUARANTINED if code == UnsupportedTypeError.code else Status.FAILED
        _settle(session, turn, status, JobState.FAILED, f"Reason: {code.replace('_', ' ')}.")


def _settle(
    session: Session, turn: Turn, status: Status, state: JobState, note: str | None = None
) -> None:
    file = turn.file(session)
    files.change_status(session, file, status, actor=jobs.SYSTEM, note=note, run_id=turn.run_id)
    turn.job.result = {}  # The file has all that was noted, and only one copy needs erasing.
    turn.finish(session, state)
