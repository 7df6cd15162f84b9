"""Takes over a view's next build from Airflow's task, and is killed just before it writes gold."""

import os
import signal
import sys

from sqlalchemy import update

from lakedock.registry.db import exclusive, transaction
from registry_schema import Job, JobState
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.runner import run_steps
from spark_jobs.transforms import views
from tests.support.api import PATIENCE
from tests.support.waiting import wait_for


def take_job(table):
    """Become the newest attempt, once Airflow's task has begun one."""
    begun = update(Job).filter_by(target=table, state=JobState.RUNNING).where(Job.attempt > 0)
    with transaction() as session:
        return session.scalar(begun.values(attempt=Job.attempt + 1).returning(Job))


if __name__ == "__main__":
    views.run_to_gold = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    # Airflow's task waits for this lock, so its run ends only after this process has died.
    with exclusive(sys.argv[1]) as lock:
        print("ready", flush=True)
        run_steps(Attempt(wait_for(lambda: take_job(sys.argv[1]), PATIENCE), lock))
