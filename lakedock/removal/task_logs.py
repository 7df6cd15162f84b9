"""Erasing Airflow's logs of some jobs. An error in one can name a file."""

from collections.abc import Iterable, Iterator

from lakedock.registry import jobs
from lakedock.settings import get_settings
from lakedock.storage import open_store
from lakedock.storage.base import Store, erase_directory
from lakedock.storage.local import LocalStore
from registry_schema import Job, JobKind


def erase(of_jobs: Iterable[Job]) -> None:
    stores = list(_stores())
    for job in of_jobs:
        for directory in _directories(job):
            for store in stores:
                erase_directory(store, directory)


def _stores() -> Iterator[Store]:
    settings = get_settings()
    if settings.task_log_url:
        yield open_store(settings.task_log_url)
    if settings.home and (local := settings.home / "logs" / "tasks").is_dir():
        yield LocalStore(local)


def _directories(job: Job) -> set[str]:
    if job.dag_id is None:
        return set()
    # A clean-up began as a load, under the other DAG.
    dags = {job.dag_id, jobs.DAGS[JobKind.PROCESS if job.kind is JobKind.CLEAN_UP else job.kind]}
    runs = {job.run_id, *(jobs.run_id_of(job, number) for number in range(job.runs))}
    return {f"dag_id={dag}/run_id={run}" for dag in dags for run in runs}
