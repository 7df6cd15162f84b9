import pytest
from sqlalchemy import func, update

from lakedock.dispatcher.queue import claim_jobs
from lakedock.dispatcher.recovery import recover
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from registry_schema import Job, JobKind, JobState
from tests.support.pipeline import settings_with


@pytest.fixture(autouse=True)
def empty_queue(registry):
    change(state=JobState.DONE)
    with settings_with(LAKEDOCK_MAX_RUNNING_JOBS="3", LAKEDOCK_MAX_JOB_FAILURES="2"):
        yield


def change(*where, **values):
    with transaction() as session:
        session.execute(update(Job).where(*where).values(**values))


def queue(target, kind=JobKind.PROCESS):
    with transaction() as session:
        return jobs.enqueue(session, kind, target, actor="test").id


def claim():
    with transaction() as session:
        return [job.id for job in claim_jobs(session)]


def run_dies(job_id, run_id=None):
    with transaction() as session:
        recover(session, job_id, run_id or session.get_one(Job, job_id).run_id)
    with transaction() as session:
        return session.get_one(Job, job_id)


def test_folders_run_side_by_side_and_each_in_order():
    a1, a2, b1, c1, d1 = map(queue, "aabcd")
    assert claim() == [a1, b1, c1]
    assert claim() == []
    change(Job.id == a1, state=JobState.DONE)
    assert claim() == [d1]
    change(Job.id == b1, state=JobState.DONE)
    assert claim() == [a2]


def test_maintenance_gives_way_and_runs_one_at_a_time():
    _, tidy_b, _ = (queue(target, JobKind.MAINTAIN) for target in "abc")
    upload = queue("a")
    assert claim() == [upload, tidy_b]
    with transaction() as session:
        assert [jobs.has_work(session, target) for target in "abc"] == [True, False, False]


def test_job_that_pauses_before_a_retry_keeps_its_place():
    first, _ = queue("a"), queue("a")
    for _ in range(2):
        assert claim() == [first]
        job = run_dies(first)
    assert claim() == []
    change(not_before=func.now())
    assert claim() == [first]
    assert run_dies(first).run_id not in (job.run_id, str(first))


def test_report_of_an_older_run_changes_nothing():
    job = queue("a")
    claim()
    assert run_dies(job, run_id="another").state is JobState.RUNNING


@pytest.mark.parametrize(
    ("kind", "steps_done", "outcome"),
    [
        (JobKind.PROCESS, 1, (JobKind.CLEAN_UP, JobState.QUEUED)),
        (JobKind.DELETE, 0, (JobKind.DELETE, JobState.QUEUED)),
        (JobKind.CLEAN_UP, 0, (JobKind.CLEAN_UP, JobState.QUEUED)),
        (JobKind.REBUILD, 0, (JobKind.REBUILD, JobState.FAILED)),
        (JobKind.REBUILD, 1, (JobKind.REBUILD, JobState.QUEUED)),
        (JobKind.MAINTAIN, 0, (JobKind.MAINTAIN, JobState.FAILED)),
    ],
)
def test_job_that_keeps_failing_ends_only_if_the_lake_stays_right(kind, steps_done, outcome):
    job_id = queue("a", kind)
    claim()
    change(failures=2, steps_done=steps_done)
    job = run_dies(job_id)
    assert (job.kind, job.state) == outcome
