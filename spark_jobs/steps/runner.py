"""Running a job's steps: once each, in order, with errors that quote no cell."""

import logging
import shutil
import traceback
from collections.abc import Callable

from pyspark.errors import PySparkException

from lakedock.errors import LakedockError, NotFoundError, UnavailableError
from lakedock.registry import jobs
from lakedock.settings import get_settings
from registry_schema import JobKind, JobState
from spark_jobs.steps import (
    erasure,
    load_outcome,
    maintain,
    process,
    rebuild,
    remove,
    remove_folder,
    views,
)
from spark_jobs.steps.attempt import Attempt, SupersededError, begin_attempt
from spark_jobs.steps.claim import DagRun, NothingToDo, claim_job
from spark_jobs.steps.outages import outage_behind

log = logging.getLogger(__name__)

# Every step is safe to repeat. The last one, or any that meets a fault in the input, finishes
# the job in the transaction that records the outcome.
# A step's name is also the id of the Airflow task that runs it, but one task runs all of a load.
STEPS: dict[JobKind, dict[str, Callable[[Attempt], None]]] = {
    JobKind.PROCESS: {"bronze": process.bronze, "silver": process.silver, "gold": process.gold},
    JobKind.ARCHIVE: {
        "remove_rows": erasure.screen_and_remove_rows,
        "finish": remove.finish_archive,
    },
    JobKind.DELETE: {"remove_rows": remove.remove_rows, "finish": remove.finish_delete},
    JobKind.CLEAN_UP: {"remove_rows": load_outcome.undo, "finish": load_outcome.give_up},
    JobKind.REMOVE: {
        "remove_rows": remove_folder.drop_tables,
        "finish": remove_folder.erase_originals,
    },
    JobKind.REBUILD: {
        "check": rebuild.check,
        "bronze": rebuild.bronze,
        "silver": rebuild.silver,
        "gold": rebuild.gold,
    },
    JobKind.ERASE: {
        "search": erasure.search,
        "replace_rows": erasure.replace_rows,
        "finish": erasure.finish,
    },
    JobKind.BUILD_VIEW: {"build": views.build},
    JobKind.MAINTAIN: {"maintain": maintain.maintain},
}


class StepError(Exception):
    """A service failed. Another try may work."""


class StepFailedForGood(Exception):
    """Another try of this task cannot help."""


def run_step(run: DagRun, step: str | None) -> None:
    """Run this step of the run's job, after any earlier one that it has not done, or all of it."""
    try:
        job_id = claim_job(run)
    except NotFoundError:
        raise StepFailedForGood("No file has that file_id. Copy it from the file's page.") from None
    try:
        with begin_attempt(job_id) as attempt:
            run_steps(attempt, until=step)
    except SupersededError:
        raise NothingToDo("A newer attempt has taken over this job.") from None


def run_steps(attempt: Attempt, until: str | None = None) -> None:
    """Run the steps that the job has not done, to its end or up to and including `until`."""
    names = list(STEPS[attempt.job.kind])
    wanted = names[: names.index(until) + 1] if until else names
    while attempt.job.state is JobState.RUNNING and (left := wanted[attempt.job.steps_done :]):
        if jobs.may_give_up(attempt.job):
            raise StepFailedForGood("The job has failed too often. The dispatcher cleans up.")
        _try_step(attempt, left[0])
    if attempt.job.state is JobState.FAILED:
        raise StepFailedForGood(f"The {attempt.job.kind} job failed. Lakedock's site says why.")


def _try_step(attempt: Attempt, name: str) -> None:
    job = attempt.job
    log.info("%s of %s, job=%s file=%s", name, job.target, job.id, job.file_id)
    steps_done, failures = job.steps_done, job.failures
    try:
        attempt.tables  # noqa: B018 - Connect first, so that no failure counts while Spark is down.
        with attempt.transaction():
            # Counted in advance, because a killed task records nothing.
            attempt.job.failures = failures + 1
        STEPS[job.kind][name](attempt)
        if attempt.job.state is JobState.RUNNING:
            with attempt.transaction():
                attempt.job.steps_done, attempt.job.failures = steps_done + 1, failures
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
    # Raised outside the `except`, so that Airflow cannot print the original error.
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
