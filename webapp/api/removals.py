"""Removing a folder, project or vendor, and the receipts."""

import uuid
from datetime import datetime
from typing import Any, Self

from flask import Response, url_for
from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from lakedock import removal
from lakedock.access import Action, folder_for, project_for, vendor_for
from lakedock.access.policy import not_found
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from registry_schema import File, Job, JobState, Removal
from webapp.api import folders, hierarchy
from webapp.api.base import (
    FOLDER,
    ByFolder,
    ById,
    DryRunParam,
    Listing,
    Model,
    Paging,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.api.hierarchy import ByProject, ByVendor
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("removals")


class RemovalPreview(Model):
    path: str
    dry_run: bool = True
    result: removal.Inventory


class RemovalOut(RemovalPreview):
    id: uuid.UUID
    dry_run: bool = False
    state: JobState = Field(description="It is `done` once every object is erased.")
    created_by: str
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, session: Session, stored: Removal) -> Self:
        its_jobs = session.scalars(select(Job).filter_by(removal_id=stored.id)).all()
        state = jobs.state_of(its_jobs)
        ends = [stored.created_at, *(job.finished_at for job in its_jobs if job.finished_at)]
        return cls(
            id=stored.id,
            path=stored.path,
            result=removal.Inventory.model_validate(stored.inventory),
            state=state,
            created_by=stored.created_by,
            created_at=stored.created_at,
            finished_at=None if state in jobs.OPEN else max(ends),
        )


class RemovedFile(Model):
    id: uuid.UUID
    folder: str
    size: int
    sha256: str
    uploaded_by: str
    uploaded_at: datetime

    @classmethod
    def of(cls, file: File) -> Self:
        return cls(
            id=file.id,
            folder=file.folder.path,
            size=file.size,
            sha256=file.sha256,
            uploaded_by=file.uploaded_by,
            uploaded_at=file.uploaded_at,
        )


_ANSWERS: dict[Any, Any] = {200: RemovalPreview, 202: RemovalOut}


# The OpenAPI document takes all of a path's methods from one blueprint.
@folders.api.delete(FOLDER, responses=_ANSWERS)
def remove_folder(path: ByFolder, query: DryRunParam) -> Response:
    """Erase a folder's files, tables and access for good. Follow the receipt until it is `done`."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.MANAGE_HIERARCHY, path.codes)
        return _remove(session, folder, query)


@hierarchy.api.delete("/projects/<vendor>/<project>", responses=_ANSWERS)
@requires(Action.MANAGE_HIERARCHY)
def remove_project(path: ByProject, query: DryRunParam) -> Response:
    """Remove a project, with its folders and its inbox."""
    with transaction() as session:
        project = project_for(session, actor(), Action.MANAGE_HIERARCHY, path.vendor, path.project)
        return _remove(session, project, query)


@hierarchy.api.delete("/vendors/<vendor>", responses=_ANSWERS)
@requires(Action.MANAGE_HIERARCHY)
def remove_vendor(path: ByVendor, query: DryRunParam) -> Response:
    """Remove a vendor, with its projects and its keys, and switch its people off."""
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, path.vendor)
        return _remove(session, vendor, query)


@api.get("/removals", responses={200: Listing[RemovalOut]})
@requires(Action.MANAGE_HIERARCHY)
def list_removals(query: Paging) -> Response:
    """List the receipts of removals, newest first."""
    with transaction() as session:
        page = page_of(
            session,
            select(Removal),
            Removal.seq,
            cursor=query.cursor,
            limit=query.limit,
            descending=True,
        )
        return listing((RemovalOut.of(session, each) for each in page.items), page.next)


@api.get("/removals/<uuid:id>", responses={200: RemovalOut})
@requires(Action.MANAGE_HIERARCHY)
def get_removal(path: ById) -> Response:
    """Read a removal's state, and what went."""
    with transaction() as session:
        return respond(RemovalOut.of(session, find_removal(session, path.id)))


@api.get("/removals/<uuid:id>/files", responses={200: Listing[RemovedFile]})
@requires(Action.MANAGE_HIERARCHY)
def list_removed_files(path: ById, query: Paging) -> Response:
    """List what is still known of each file that the removed folders ever had."""
    with transaction() as session:
        rows = files_of(find_removal(session, path.id))
        page = page_of(session, rows, File.seq, cursor=query.cursor, limit=query.limit)
        return listing(map(RemovedFile.of, page.items), page.next)


def find_removal(session: Session, id: uuid.UUID) -> Removal:
    if (found := session.get(Removal, id)) is None:
        raise not_found("removal")
    return found


def files_of(stored: Removal) -> Select[File]:
    return select(File).where(
        File.folder_id.in_(select(Job.folder_id).filter_by(removal_id=stored.id))
    )


def _remove(session: Session, named: removal.Removable, query: DryRunParam) -> Response:
    if query.dry_run:
        result = removal.inventory_of(session, named)
        return respond(RemovalPreview(path=removal.path_of(named), result=result))
    receipt = RemovalOut.of(session, removal.remove(session, named, actor=actor().email))
    response = respond(receipt, 202)
    response.location = url_for("api_removals.get_removal", id=receipt.id)
    return response
