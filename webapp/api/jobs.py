"""Following a piece of work to its result."""

import uuid
from datetime import datetime
from typing import Any, Self

from flask import Response, url_for
from pydantic import Field

from lakedock.access.lookup import job_for
from lakedock.registry.db import transaction
from lakedock.registry.jobs import OPEN
from registry_schema import Job, JobKind, JobState
from webapp.api.base import ById, Model, blueprint, respond
from webapp.auth import actor

api = blueprint("jobs")


class JobOut(Model):
    id: uuid.UUID
    kind: JobKind
    table: str
    state: JobState
    dry_run: bool
    result: dict[str, Any] = Field(
        description="Of a rebuild that has ended: `applied`, `problems` (the files that would "
        "fail), `changes` (each file's counts before and after), `gold` (its rows before and "
        "after), `columns` (gold's types that change), `warnings`, `weakensMasks` and, for an "
        "admin, `views` (those that read the folder)."
    )
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job) -> Self:
        is_shown = job.kind is JobKind.REBUILD and job.state not in OPEN
        hidden = () if actor().is_admin else ("views",)  # Views are private.
        result = {key: value for key, value in job.result.items() if key not in hidden}
        return cls(
            id=job.id,
            kind=job.kind,
            table=job.target,
            state=job.state,
            dry_run=job.request.get("dry_run", False),
            result=result if is_shown else {},
            created_at=job.created_at,
            finished_at=job.finished_at,
        )


def accepted(job: JobOut) -> Response:
    response = respond(job, 202)
    response.location = url_for("api_jobs.get_job", id=job.id)
    return response


@api.get("/jobs/<uuid:id>", responses={200: JobOut})
def get_job(path: ById) -> Response:
    """Read a job's state and, once it is `done` or `failed`, its result."""
    with transaction() as session:
        return respond(JobOut.of(job_for(session, actor(), path.id)))
