"""One try at a job. Only the newest attempt may commit, so an older one cannot undo its work."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.orm import Session

from lakedock.registry import db, folders, jobs
from lakedock.registry.checkpoints import Checkpoint
from lakedock.schema import FolderFile
from lakedock.settings import get_settings
from registry_schema import File, Job, JobState
from spark_jobs.lake.session import join_session, shared_session
from spark_jobs.lake.tables import Tables


class SupersededError(Exception):
    """A newer attempt has the job, so this one must stop."""


class Attempt:
    def __init__(self, job: Job, lock: Connection) -> None:
        self.job = job  # As of the last `transaction()`.
        self.number = job.attempt
        self.run_id = str(job.run_id)
        self._lock = lock

    @cached_property
    def tables(self) -> Tables:
        return Tables(join_session(self.job.target), self.job.target, self.fence)

    def choose_engine(self, files: Sequence[FolderFile]) -> None:
        """Have `tables` run natively if these files have enough rows for that to pay."""
        fence, name = self.tables.fence, self.job.target
        is_large = sum(file.profile.records for file in files) >= get_settings().large_folder_rows
        self.tables = Tables(shared_session(name, native=is_large), name, fence)

    @property
    def scratch(self) -> Path:
        return get_settings().scratch_dir / self.job.target

    def fence(self) -> None:
        """Raise unless this attempt may still commit."""
        # This uses the lock's own connection, so that it also fails if the lock was lost.
        query = select(Job.attempt, Job.state).where(Job.id == self.job.id)
        self._check(*self._lock.execute(query).one())

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """A transaction that locks the folder and `self.job`. Raises if this attempt is stale."""
        with db.transaction() as session:
            if self.job.folder_id:
                folders.lock_folder(session, self.job.folder_id)
            job = session.get_one(Job, self.job.id, with_for_update=True)
            self._check(job.attempt, job.state)
            before, self.job = self.job, job
            try:
                yield session
            except BaseException:
                self.job = before  # The rollback has expired the row that was just loaded.
                raise

    def file(self, session: Session) -> File:
        return session.get_one(File, self.job.file_id)

    @property
    def checkpoint(self) -> Checkpoint:
        return jobs.checkpoint_of(self.job)

    def record(self, **result: Any) -> None:
        """Add to the result that users see. Call it inside `transaction()`."""
        self.job.result = self.job.result | result

    def finish(self, session: Session, state: JobState = JobState.DONE) -> None:
        jobs.finish(session, self.job, state)
        session.refresh(self.job)

    def _check(self, number: int, state: JobState) -> None:
        if number != self.number or state is not JobState.RUNNING:
            raise SupersededError


@contextmanager
def begin_attempt(job_id: uuid.UUID) -> Iterator[Attempt]:
    """Become the job's newest attempt, and wait until any older one has stopped."""
    with db.transaction() as session:
        job = session.get_one(Job, job_id, with_for_update=True)
        job.attempt += 1
    with db.exclusive(job.target) as lock:
        attempt = Attempt(job, lock)
        attempt.fence()
        yield attempt
