"""Requests for work."""

import uuid
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from registry_schema.base import Base, Now, Serial, UuidKey
from registry_schema.removals import Removal


class JobKind(StrEnum):
    PROCESS = "process"
    ARCHIVE = "archive"
    DELETE = "delete"
    CLEAN_UP = "clean_up"  # What a `process` job becomes when it cannot finish.
    REBUILD = "rebuild"
    ERASE = "erase"  # One person, in one folder.
    REMOVE = "remove"  # A whole folder, or a project's inbox.
    BUILD_VIEW = "build_view"
    MAINTAIN = "maintain"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "target", unique=True, postgresql_where=text("state = 'running'")),
        Index(None, "target", "seq", postgresql_where=text("state IN ('queued', 'running')")),
    )

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    kind: Mapped[JobKind]
    # The table name of a folder or view. Jobs with one target run one at a time, in order.
    target: Mapped[str]
    folder_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("folders.id"), index=True)
    file_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"), index=True)
    erasure_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("erasures.id"), index=True)
    removal_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey(Removal.id), index=True)
    actor: Mapped[str]
    request: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)  # What users are shown.
    checkpoint: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")

    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    steps_done: Mapped[int] = mapped_column(default=0)
    dag_id: Mapped[str | None]
    run_id: Mapped[str | None] = mapped_column(index=True)
    runs: Mapped[int] = mapped_column(default=0)
    # How often the run has been cleared in Airflow.
    clear_number: Mapped[int] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)  # Only the newest attempt may commit.
    failures: Mapped[int] = mapped_column(default=0)  # Steps that began and did not end.
    last_failure: Mapped[str | None]
    # Whether the dispatcher started it as bulk work, which gives way to single jobs.
    was_bulk: Mapped[bool] = mapped_column(server_default="false")

    created_at: Mapped[Now]
    not_before: Mapped[Now]
    started_at: Mapped[datetime | None] = mapped_column(index=True)
    finished_at: Mapped[datetime | None]


class SharedValue(Base):
    """A value that all processes must agree on, such as the id of the Spark session."""

    __tablename__ = "shared_values"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
