"""An erasure and its receipt, as the API and the pages show them."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from lakedock.access.policy import not_found
from lakedock.registry import erasures, jobs
from registry_schema import Erasure, ErasureFinding, File, Folder, Job, JobState, Status
from registry_schema.inbox import Delivery
from webapp.api.base import Model

_FROZEN = (
    "It is frozen, so its originals are gone and its rows cannot be worked out again. Delete the "
    "files that may hold the person."
)
_DELETE_IT = "If its original holds the person, deleting the file removes them."
_NEVER_SEARCHED = (
    "Backups that were taken earlier. Restoring one brings the person back, and forgets this "
    "erasure.",
    "Exports, downloads and query results that have left Lakedock.",
    "Other columns of other people's rows, and a file's name, pictures and comments, and "
    "all but the first lines above its table.",
    "SQL that someone typed, in the audit log and in saved views.",
)


class FileFound(Model):
    id: uuid.UUID
    name: str
    rows: int
    replaced_by: uuid.UUID | None = Field(
        description="The copy that has the other rows. A file that came later keeps its id."
    )


class FolderSearched(Model):
    folder: str
    state: JobState | None = Field(description="Null if only files that came later were searched.")
    files_searched: int
    rows: int
    files: list[FileFound]


class NotSearched(Model):
    folder: str | None = None
    file: uuid.UUID | None = None
    name: str | None = None
    reason: str


class Receipt(Model):
    rows: int = Field(description="The person's rows that were found so far, in all files.")
    files: int
    folders: list[FolderSearched]
    folders_without_column: list[str]
    not_searched: list[NotSearched]

    @classmethod
    def of(cls, session: Session, erasure: Erasure, all_jobs: Sequence[Job]) -> Self:
        # A job that searches only the inboxes has no folder.
        its_jobs = {session.get_one(Folder, j.folder_id): j for j in all_jobs if j.folder_id}
        paths = {job: folder.path for folder, job in its_jobs.items()}
        found: dict[Folder, list[FileFound]] = defaultdict(list)
        gaps = [NotSearched(folder=path, reason=_FROZEN) for path in erasure.frozen_folders]
        gaps += [
            NotSearched(folder=paths.get(job), reason=job.result["error"])
            for job in all_jobs
            if job.state is JobState.FAILED
        ]
        for each in _findings(session, erasure):
            file = each.file
            if each.rows:
                found[file.folder].append(
                    FileFound(id=file.id, name=file.name, rows=each.rows, replaced_by=each.copy_id)
                )
            kept = session.get_one(File, each.copy_id) if each.problem and each.copy_id else file
            if each.problem and kept.status is not Status.DELETED:
                reason = f"{each.problem} {_DELETE_IT}"
                gaps.append(
                    NotSearched(
                        folder=file.folder.path, file=kept.id, name=kept.name, reason=reason
                    )
                )
        folders = [
            FolderSearched(
                folder=folder.path,
                state=job.state if (job := its_jobs.get(folder)) else None,
                files_searched=job.result.get("files", 0) if job else 0,
                rows=sum(file.rows for file in found[folder]),
                files=found[folder],
            )
            for folder in sorted({*its_jobs, *found}, key=lambda folder: folder.path)
        ]
        for job in all_jobs:
            folders += [
                FolderSearched(
                    folder=f"{path} (inbox)",
                    state=job.state,
                    files_searched=count,
                    rows=rows,
                    files=[],
                )
                for path, count, rows in job.result.get("inboxes", ())
            ]
            for path, id, problem in job.result.get("inbox_problems", ()):
                name = session.get_one(Delivery, id).name
                gaps.append(NotSearched(folder=f"{path} (inbox)", reason=f"{name}: {problem}"))
        return cls(
            rows=sum(folder.rows for folder in folders),
            files=sum(len(folder.files) for folder in folders),
            folders=folders,
            folders_without_column=erasure.folders_without_column,
            not_searched=[*gaps, *(NotSearched(reason=reason) for reason in _NEVER_SEARCHED)],
        )


class ErasureOut(Model):
    id: uuid.UUID
    vendor: str
    column: str
    dry_run: bool
    state: JobState
    created_by: str
    created_at: datetime
    finished_at: datetime | None
    lifted_at: datetime | None
    result: Receipt

    @classmethod
    def of(cls, session: Session, erasure: Erasure) -> Self:
        its_jobs = erasures.jobs_of(session, erasure)
        state = jobs.state_of(its_jobs)
        ends = [job.finished_at for job in its_jobs if job.finished_at]
        return cls(
            id=erasure.id,
            vendor=erasure.vendor.code,
            column=erasure.column,
            dry_run=erasure.dry_run,
            state=state,
            created_by=erasure.created_by,
            created_at=erasure.created_at,
            finished_at=None if state in jobs.OPEN else max(ends, default=erasure.created_at),
            lifted_at=erasure.lifted_at,
            result=Receipt.of(session, erasure, its_jobs),
        )


def find_erasure(session: Session, id: uuid.UUID) -> Erasure:
    if (erasure := session.get(Erasure, id)) is None:
        raise not_found("erasure")
    return erasure


def _findings(session: Session, erasure: Erasure) -> list[ErasureFinding]:
    query = (
        select(ErasureFinding)
        .filter_by(erasure_id=erasure.id)
        .join(ErasureFinding.file)
        .options(contains_eager(ErasureFinding.file).defer(File.profile))
        .order_by(File.uploaded_at)
    )
    return list(session.scalars(query))
