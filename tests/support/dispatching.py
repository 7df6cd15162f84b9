"""Running the stack's jobs in this process, for tests whose subject is not Airflow."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sqlalchemy import func, select, text

from lakedock.dispatcher.queue import claim_jobs
from lakedock.dispatcher.recovery import recover
from lakedock.registry import db, jobs
from tests.support.pipeline import Pipeline
from tests.support.waiting import wait_for

LOCK_HOLDER = (
    "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE granted AND locktype = 'advisory' "
    "AND datname = current_database() AND (classid::bigint << 32 | objid::bigint) = :key"
)


@contextmanager
def jobs_in_process():
    """Take the dispatcher's place, and run each job in a thread. It also works as a decorator."""
    if os.environ.get("LAKEDOCK_TEST_HOME"):  # That stack may have other people's jobs.
        yield
        return
    stop = threading.Event()
    with _leading() as connection, ThreadPoolExecutor() as pool:
        dispatcher = pool.submit(_dispatch, connection, stop)
        try:
            yield
        finally:
            stop.set()
            with db.transaction() as session:
                jobs.wake_dispatcher(session)
            dispatcher.result()


@contextmanager
def _leading():
    """Take the leader's lock. The stack's dispatcher reconnects, and waits to get it back."""
    key = db.lock_key("dispatcher")

    def leads():
        connection.execute(text(f"SELECT pg_terminate_backend(pid) {LOCK_HOLDER}"), {"key": key})
        return connection.scalar(select(func.pg_try_advisory_lock(key)))

    with db.engine().connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            wait_for(leads, interval=0.02, what="the dispatcher's lock")
            connection.exec_driver_sql(f"LISTEN {jobs.CHANNEL}")
            yield connection.connection.driver_connection
        finally:
            connection.invalidate()  # Back in the pool, it would keep the lock.


def _dispatch(listener, stop):
    runs = []
    with ThreadPoolExecutor() as pool:
        while not stop.is_set():
            with db.transaction() as session:
                claimed = claim_jobs(session)
            runs += [pool.submit(_run, job) for job in claimed]
            list(listener.notifies(timeout=1, stop_after=1))
    for run in runs:
        run.result()


def _run(job):
    try:
        Pipeline().run(job)
    except Exception:
        with db.transaction() as session:  # So that the test does not wait for it in vain.
            recover(session, job.id, job.run_id)
        raise
