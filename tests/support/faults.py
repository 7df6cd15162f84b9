"""Ending a job's attempt between two of its commits."""

import itertools

import pytest

from lakedock.dispatcher.recovery import recover
from lakedock.registry.db import transaction
from registry_schema import Job
from spark_jobs.steps import StepError
from spark_jobs.steps.attempt import Attempt

CELL = "secret-cell"


class InjectedFault(Exception):
    pass


def dies_before_write(pipeline, job, steps, number):
    """Run so many steps, but stop before that write, as a kill would. False if there are fewer."""
    # The fence is checked once as the attempt begins, and then before each write.
    count, fence = itertools.count(), Attempt.fence

    def dying(attempt):
        fence(attempt)
        if next(count) == number:
            raise InjectedFault(CELL)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Attempt, "fence", dying)
        try:
            pipeline.run(job, steps)
        except StepError as error:
            if str(error) != InjectedFault.__name__:
                raise
            return True
    return False


def give_up(pipeline, job):
    with transaction() as session:
        session.get_one(Job, job.id).failures = 99
    with transaction() as session:
        recover(session, job.id, pipeline.fresh(job).run_id)
    pipeline.run(job)
