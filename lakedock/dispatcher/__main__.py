"""The dispatcher's loop: `python -m lakedock.dispatcher`. It keeps no state, so kill it freely."""

import logging
import time

import httpx
import psycopg
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from lakedock.dispatcher.airflow import Airflow
from lakedock.dispatcher.polls import start_polls
from lakedock.dispatcher.queue import claim_jobs
from lakedock.dispatcher.recovery import recover
from lakedock.registry import db, jobs
from lakedock.settings import get_settings
from registry_schema import Job, JobState

log = logging.getLogger("lakedock.dispatcher")

CHECK_SECONDS = 3.0


def trigger(airflow: Airflow, job: Job) -> None:
    conf = {"job_id": str(job.id), "target": job.target}
    if job.file_id:
        conf["file_id"] = str(job.file_id)
    airflow.trigger(str(job.dag_id), str(job.run_id), conf)
    log.info("Started %s for job=%s file=%s", job.dag_id, job.id, job.file_id)


def check_run(airflow: Airflow, job: Job) -> None:
    """Compare a running job with its Airflow run."""
    state = airflow.run_state(str(job.dag_id), str(job.run_id))
    if state is None:  # Airflow or the dispatcher was down when the job was claimed.
        trigger(airflow, job)
    elif state in ("success", "failed"):
        with db.transaction() as session:
            recover(session, job.id, job.run_id)
    elif state == "queued" and airflow.is_paused(str(job.dag_id)):
        log.warning(
            "job=%s file=%s waits, because %s is paused in Airflow", job.id, job.file_id, job.dag_id
        )


def dispatch(airflow: Airflow, *, check: bool) -> None:
    with db.transaction() as session:
        query = select(Job).where(Job.state == JobState.RUNNING)
        work = [(check_run, job) for job in session.scalars(query)] if check else []
        work = [(trigger, job) for job in claim_jobs(session)] + work
    for act, job in work:
        try:
            act(airflow, job)
        except httpx.HTTPError as error:
            log.warning("job=%s file=%s waits for Airflow: %s", job.id, job.file_id, error)


def serve(airflow: Airflow) -> None:
    # Only one dispatcher is active. Any other waits here, and takes over when that one stops.
    with db.exclusive("dispatcher") as connection:
        connection.exec_driver_sql(f"LISTEN {jobs.CHANNEL}")
        listener = connection.connection.driver_connection
        assert isinstance(listener, psycopg.Connection)
        log.info("Dispatching")
        next_check = 0.0
        while True:
            if check := time.monotonic() >= next_check:
                next_check = time.monotonic() + CHECK_SECONDS
                connection.execute(select(1))  # The health check takes this as a sign of life.
            dispatch(airflow, check=check)
            if check:
                start_polls(airflow)
            list(listener.notifies(timeout=1, stop_after=1))


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("httpx").setLevel(logging.WARNING)
    airflow = Airflow(get_settings())
    while True:
        try:
            serve(airflow)
        except (SQLAlchemyError, psycopg.Error) as error:
            log.warning("Lost the registry (%s). Connecting again.", type(error).__name__)
            time.sleep(1)


if __name__ == "__main__":
    main()
