"""Running a job's steps: once each, in order, with faults sorted and kept free of cell values."""

import logging
import shutil
import traceback
from collections.abc import Callable, Sequence

from pyspark.errors import PySparkException

from lakedock.errors import LakedockError, NotFoundError, UnavailableError
from lakedock.registry import jobs
from lakedock.settings import get_settings
from registry_schema import JobKind, JobState
from spark_jobs.steps import maintain, process, rebuild, remove, views
from spark_jobs.steps.claim import NothingToDo, Run, claim_job
from spark_jobs.steps.outages import outage_behind
from spark_jobs.steps.turn import SupersededError, Turn, take_turn

log = logging.getLogger(__name__)

# Every step is safe to repeat. The last one, or any that meets a fault in the input, finishes
# the job in the transaction that records the outcome.
STEPS: dict[JobKind, Sequence[Callable[[Turn], None]]] = {
    JobKind.PROCESS: (process.bronze, process.silver, process.gold),
    JobKind.ARCHIVE: (remove.remove_rows, remove.finish_archive),
    JobKind.DELETE: (remove.remove_rows, remove.finish_delete),
    JobKind.CLEAN_UP: (process.undo, process.give_up),
    JobKind.REBUILD: (rebuild.check, rebuild.bronze, rebuild.silver, rebuild.gold),
    JobKind.BUILD_VIEW: (views.build,),
    JobKind.MAINTAIN: (maintain.maintain,),
}


class StepError(Exception):
    """A service failed. Another try may work."""


class StepFailedForGood(Exception):
    """Another try of this task cannot help."""


def run_step(run: Run, index: int) -> None:
    """Run the job's step `index`, after any earlier one that it has not done."""
    try:
        job_id = claim_job(run)
    except NotFoundError:
        raise StepFailedForGood("No file has that file_id. Copy it from the file's page.") from None
    try:
        with take_turn(job_id) as turn:
            run_steps(turn, index)
    except SupersededError:
        raise NothingToDo("A newer attempt has taken over this job.") from None


def run_steps(turn: Turn, last: int) -> None:
    while turn.job.state is JobState.RUNNING and turn.job.steps_done <= last:
        if jobs.may_give_up(turn.job):
            raise StepFailedForGood("The job has failed too often. The dispatcher cleans up.")
        _attempt(turn, turn.job.steps_done)
    if turn.job.state is JobState.FAILED:
        raise StepFailedForGood(f"The {turn.job.kind} job failed. Lakedock's site says why.")


def _attempt(turn: Turn, index: int) -> None:
    step = STEPS[turn.job.kind][index]
    log.info(
        "%s of %s, job=%s file=%s", step.__name__, turn.job.target, turn.job.id, turn.job.file_id
    )
    failures = turn.job.failures
    try:
        turn.tables  # noqa: B018 - While Spark is down nothing counts against the job.
        with turn.registry():
            # Counted in advance, because a killed task records nothing.
            turn.job.failures = failures + 1
        step(turn)
        if turn.job.state is JobState.RUNNING:
            with turn.registry():
                turn.job.steps_done, turn.job.failures = index + 1, failures
    except SupersededError:
        raise
    except Exception as error:
        outage = outage_behind(error)
        cause = _describe(outage or error)
        log.error("%s\n%s", cause, _details(error))
    else:
        return
    finally:
        shutil.rmtree(turn.scratch, ignore_errors=True)
    # Out here, so that Airflow finds no original error to print.
    with turn.registry():
        turn.job.last_failure = cause
        if outage:
            turn.job.failures = failures
    raise StepError(cause)


def _describe(error: Exception) -> str:
    """The kind of error only: what Spark, Arrow and Python say of one often quotes a cell."""
    if isinstance(error, UnavailableError | NotFoundError):
        return error.message
    if isinstance(error, LakedockError):
        return error.code
    if isinstance(error, PySparkException):
        return f"Spark: {error.getCondition() or type(error).__name__}"
    if isinstance(error, OSError) and error.strerror and error.errno:
        return f"{type(error).__name__}: errno {error.errno}"
    return type(error).__name__


def _details(error: Exception) -> str:
    if get_settings().log_error_details:
        return "".join(traceback.format_exception(error))
    return "".join(traceback.format_tb(error.__traceback__))
