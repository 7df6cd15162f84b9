"""Takes over a view's next build from Airflow's task, and is killed just before it writes gold."""

import os
import signal
import sys

from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Job, JobState
from spark_jobs.steps.runner import run_steps
from spark_jobs.steps.turn import take_turn
from spark_jobs.transforms import views
from tests.support.api import PATIENCE
from tests.support.waiting import wait_for


def begun_job(table):
    begun = select(Job.id).filter_by(target=table, state=JobState.RUNNING).where(Job.attempt > 0)
    with transaction() as session:
        return session.scalar(begun)


if __name__ == "__main__":
    views.run_to_gold = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    print("ready", flush=True)
    with take_turn(wait_for(lambda: begun_job(sys.argv[1]), PATIENCE, interval=0.05)) as turn:
        run_steps(turn, 0)
