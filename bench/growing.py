"""Quickly fills a folder with many files, for the scenario that loads into such a folder."""

from collections.abc import Sequence

from sqlalchemy import func, select, update

from bench.loads import Loader
from bench.orders import Orders
from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.running import RunningStack
from registry_schema import File, Job, JobState, Stage, Status


def grown_folder(home: Home, loader: Loader, files: Sequence[Orders]) -> FolderPath:
    """Make a folder of these files with one rebuild, which leaves the tables as maintenance would.

    Each file has its original, its profile and its partitions, but no Airflow run of its own.
    """
    stack, folder = RunningStack.attach(home), loader.new_folder()
    first = loader.upload(folder, files[0])
    loader.wait_processed(first)
    stack.stop(["dispatcher"])
    try:
        _mark_loaded([loader.upload(folder, orders)["id"] for orders in files[1:]], first["id"])
    finally:
        stack.start("dispatcher")
    loader.rebuild(folder)
    added = {layer: sum(orders.counts[layer] for orders in files) for layer in files[0].counts}
    loader.require_added(folder, added, loader.count(folder, "gold"))
    return folder


def _mark_loaded(file_ids: list[str], like: str) -> None:
    with transaction() as session:
        profile = session.scalar(select(File.profile).where(File.id == like))
        files = update(File).where(File.id.in_(file_ids))
        session.execute(
            files.values(status=Status.PROCESSED, stage=Stage.DONE, loaded=True, profile=profile)
        )
        jobs = update(Job).where(Job.file_id.in_(file_ids))
        session.execute(jobs.values(state=JobState.DONE, finished_at=func.now()))
