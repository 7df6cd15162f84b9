"""Watching a file's job while something that it needs is away."""

from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Job, JobKind
from tests.support.api import PATIENCE
from tests.support.waiting import wait_for


def job_of(file):
    with transaction() as session:
        return session.scalars(select(Job).where(Job.file_id == file["id"])).one()


def wait_until_retried(file):
    """The job, once all of Airflow's tries have failed and the dispatcher has begun again."""
    wait_for(lambda: job_of(file).runs > 1, PATIENCE, what="a second run")
    job = job_of(file)
    assert job.kind is JobKind.PROCESS, "The job was given up"
    return job
