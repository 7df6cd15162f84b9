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
from spark_jobs.steps.attempt import Attempt, SupersededError, begin_attempt
from spark_jobs.steps.claim import DagRun, NothingToDo, claim_job
from spark_jobs.steps.outages import outage_behind

log = logging.getLogger(__name__)

# Every step is safe to repeat. The last one, or any that meets a fault in the input, finishes
# the job in the transaction that records the outcome.
STEPS: dict[JobKind, Sequence[Callable[[Attempt], None]]] = {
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


def run_step(run: DagRun, index: int) -> None:
    """Run the job's step `index`, after any earlier one that it has not done."""
    try:
        job_id = claim_job(run)
    except NotFoundError:
        raise StepFailedForGood("No file has that file_id. Copy it from the file's page.") from None
    try:
        with begin_attempt(job_id) as attempt:
            run_steps(attempt, index)
    except SupersededError:
        raise NothingToDo("A newer attempt has taken over this job.") from None


def run_steps(attempt: Attempt, last: int) -> None:
    while attempt.job.state is JobState.RUNNING and attempt.job.steps_done <= last:
        if jobs.may_give_up(attempt.job):
            raise StepFailedForGood("The job has failed too often. The dispatcher cleans up.")
        _try_step(attempt, attempt.job.steps_done)
    if attempt.job.state is JobState.FAILED:
        raise StepFailedForGood(f"The {attempt.job.kind} job failed. Lakedock's site says why.")


def _try_step(attempt: Attempt, index: int) -> None:
    step = STEPS[attempt.job.kind][index]
    log.info(
        "%s of %s, job=%s file=%s",
        step.__name__,
        attempt.job.target,
        attempt.job.id,
        attempt.job.file_id,
    )
    failures = attempt.job.failures
    try:
        attempt.tables  # noqa: B018 - While Spark is down nothing counts against the job.
        with attempt.transaction():
            # Counted in advance, because a killed task records nothing.
            attempt.job.failures = failures + 1
        step(attempt)
        if attempt.job.state is JobState.RUNNING:
            with attempt.transaction():
                attempt.job.steps_done, attempt.job.failures = index + 1, failures
    except SupersededError:
        raise
    except Exception as error:
        outage = outage_behind(error)
        cause = _describe(outage or error)
        log.error("%s\n%s", cause, _details(error))
    else:
        return
    finally:
        shutil.rmtree(attempt.scratch, ignore_errors=True)
    # Out here, so that Airflow finds no original error to print.
    with attempt.transaction():
        attempt.job.last_failure = cause
        if outage:
            attempt.job.failures = failures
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
