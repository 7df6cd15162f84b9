"""The pipeline without Airflow: the real steps, PostgreSQL, Spark and Iceberg, in this process."""

import io
from contextlib import contextmanager

import pytest
from sqlalchemy import NullPool, create_engine, make_url, select

from lakedock import intake
from lakedock.names import FolderPath
from lakedock.readers import ReadingSettings
from lakedock.registry import db, files, folders, jobs
from lakedock.registry.migrate import upgrade
from lakedock.settings import get_settings
from lakedock.storage.catalog import find_table
from registry_schema import FileEvent, Job, JobState, Project
from spark_jobs.steps.attempt import begin_attempt
from spark_jobs.steps.runner import STEPS, StepFailedForGood, run_steps
from spark_jobs.verify import verify_folder
from tests.support.api import random_code

ACTOR = "tester@example.com"


@contextmanager
def empty_database():
    """The URL of a new database on the stack's server."""
    url = make_url(get_settings().database_url.get_secret_value())
    name = random_code("registry_")
    server = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with server.connect() as connection:
            # WITH (FORCE) is refused whenever autovacuum happens to be connected.
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                f"WHERE datname = '{name}' AND usename = current_user"
            )
            connection.exec_driver_sql(f"DROP DATABASE {name}")


@contextmanager
def settings_with(**variables):
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            get_settings.cache_clear()
            yield
    finally:
        get_settings.cache_clear()


@contextmanager
def own_registry():
    with empty_database() as url, settings_with(LAKEDOCK_DATABASE_URL=url):
        upgrade()
        yield
        db.engine().dispose()


class Registry:
    """Makes folders and asks for work, which needs only PostgreSQL."""

    def make_folder(self, beside=None):
        with db.transaction() as session:
            if beside:
                project = session.get_one(Project, beside.project_id)
            else:
                vendor = folders.create_vendor(session, random_code(), "Vendor")
                project = folders.create_project(session, vendor, "main", "Project")
            return folders.create_folder(session, project, "other" if beside else "data", "Folder")

    def receive(self, folder, content, name="file.csv", **options):
        content = content.encode() if isinstance(content, str) else content
        return intake.receive(folder, name, io.BytesIO(content), actor=ACTOR, **options)

    def ask(self, action, file):
        """Queue a reprocess, archive, restore or delete, and return its job."""
        with db.transaction() as session:
            return getattr(intake, action)(session, files.find_file(session, file.id), actor=ACTOR)

    def next_job(self, folder):
        waiting = select(Job).where(Job.target == folder.table, Job.state.in_(jobs.OPEN))
        with db.transaction() as session:
            return session.scalar(waiting.order_by(Job.seq).limit(1))

    def start(self, job):
        with db.transaction() as session:
            job = session.get_one(Job, job.id)
            if job.state is JobState.QUEUED:
                jobs.start(session, job, f"{job.id}-{job.runs}")
        return job

    def fresh(self, row):
        with db.transaction() as session:
            return session.get_one(type(row), row.id)


class Pipeline(Registry):
    """Also does the work, which needs Spark."""

    def make_folder(self, contract=None, beside=None):
        folder = super().make_folder(beside)
        if contract:
            assert self.set_contract(folder, contract).result["applied"]
        return folder

    def upload(self, folder, content, name="file.csv", **options):
        file = self.receive(folder, content, name, **options)
        self.drain(folder)
        return self.fresh(file)

    def do(self, action, file):
        self.run(self.ask(action, file))
        return self.fresh(file)

    def set_contract(self, folder, text, dry_run=False):
        with db.transaction() as session:
            job = intake.set_contract(session, folder, text, actor=ACTOR, dry_run=dry_run)
        return self.run(job)

    def set_reading(self, folder, **settings):
        with db.transaction() as session:
            job = intake.set_reading(session, folder, ReadingSettings(**settings), actor=ACTOR)
        self.drain(folder)
        return job and self.fresh(job)

    def drain(self, folder):
        while job := self.next_job(folder):
            self.run(job)

    def run(self, job, steps=None):
        """Run the job to its end, or only its first so many steps."""
        job = self.start(job)
        with begin_attempt(job.id) as attempt:
            try:
                run_steps(attempt, list(STEPS[job.kind])[steps - 1] if steps else None)
            except StepFailedForGood:
                if attempt.job.state is not JobState.FAILED:
                    raise
        return self.fresh(job)


def read_table(layer, name):
    """An Arrow table, read by pyiceberg: no part of what wrote it."""
    return find_table(layer, name).scan().to_arrow()


def values(layer, folder, *columns):
    rows = read_table(layer, folder.table).select(columns).to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=repr)


def breaches_of(folder):
    """What `lakedock verify` would find in a folder of the API, without starting the command."""
    with db.transaction() as session:
        found = folders.find_folder(session, FolderPath.parse(folder.path))
    return verify_folder(found)


def events_of(session, file):
    return session.scalars(
        select(FileEvent).filter_by(file_id=file.id).order_by(FileEvent.id)
    ).all()
