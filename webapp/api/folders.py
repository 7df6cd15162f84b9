"""Folders and their reading settings."""

import uuid
from datetime import datetime
from typing import Any, Self

from flask import Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import removal
from lakedock.access import Action, folder_for, hierarchy, project_for, require
from lakedock.access.policy import visible_folders
from lakedock.readers import ReadingSettings
from lakedock.registry import folders, jobs
from lakedock.registry.db import transaction
from registry_schema import Folder, Job, Project, Vendor
from webapp.api.base import (
    FOLDER,
    UNCHANGED,
    ByFolder,
    JsonBody,
    Listing,
    Model,
    blueprint,
    listing,
    respond,
)
from webapp.api.hierarchy import NewProject, ProjectSearch
from webapp.api.jobs import JobOut, accepted
from webapp.api.query import ColumnOut
from webapp.auth import actor
from webapp.paging import matching, page_of
from webapp.reading_settings import change_new_file_reading, change_reading, read_again

api = blueprint("folders")

_IGNORED = "Ignored, so that a folder can be sent back as it was read."


class NewFolder(NewProject):
    project: str


class FolderSearch(ProjectSearch):
    project: str | None = None


class FolderChange(JsonBody):
    name: str | None = None
    reading: dict[str, Any] | None = Field(
        None,
        description=f"Any of {', '.join(ReadingSettings.model_fields)}. Those left out stay as "
        "they are, and null returns one to detection.",
        examples=[{"date_order": "dmy"}],
    )
    new_file_reading: dict[str, Any] | None = Field(
        None,
        description="As reading, but without types and repeats, and only for files to come. "
        "Null removes one. No file is read again.",
        examples=[{"date_order": None}],
    )
    retention_days: int | None = Field(
        None,
        strict=True,
        description="For admins. Files are deleted this long after their upload. Null keeps them.",
    )
    delete_expired: bool = Field(
        False, description="Confirms a retention period that some files have already passed."
    )
    legal_hold: bool | None = Field(
        None, strict=True, description="For admins. While it is on, nothing here can be erased."
    )
    vendor: str | None = Field(None, description=UNCHANGED)
    project: str | None = Field(None, description=UNCHANGED)
    code: str | None = Field(None, description=UNCHANGED)
    table: str | None = Field(None, description=UNCHANGED)
    columns: list[ColumnOut] | None = Field(None, description=UNCHANGED)
    path: str | None = Field(None, description=UNCHANGED)
    busy: bool | None = Field(None, description=_IGNORED)
    frozen: bool | None = Field(None, description=_IGNORED)
    contract_version: int | None = Field(None, description=_IGNORED)
    looks_personal: list[str] | None = Field(None, description=_IGNORED)
    refreshed_at: str | None = Field(None, description=_IGNORED)


class FolderOut(Model):
    vendor: str
    project: str
    code: str
    name: str
    path: str
    table: str
    columns: list[ColumnOut]
    reading: dict[str, Any] = Field(description="The settings in effect that override detection.")
    new_file_reading: dict[str, Any] = Field(description="What files to come take as their own.")
    busy: bool = Field(description="True while work is waiting or running.")
    frozen: bool
    retention_days: int | None
    legal_hold: bool | None = Field(description="Only an admin is told.")
    contract_version: int | None
    looks_personal: list[str] = Field(description="Such columns, if no contract marks them.")
    refreshed_at: datetime | None

    @classmethod
    def of(cls, session: Session, folder: Folder, *, busy: bool) -> Self:
        vendor, project, code = folder.codes
        return cls(
            vendor=vendor,
            project=project,
            code=code,
            name=folder.name,
            path=folder.path,
            table=folder.table,
            columns=[ColumnOut(name=c.name, type=c.type) for c in folders.columns_of(folder)],
            reading=folder.reading,
            new_file_reading=folder.new_file_reading,
            busy=busy,
            frozen=folder.frozen_at is not None,
            retention_days=folder.retention_days,
            legal_hold=folder.legal_hold_at is not None if actor().is_admin else None,
            contract_version=folder.contract_version,
            looks_personal=list(folders.looks_personal(session, folder)),
            refreshed_at=folder.refreshed_at,
        )


class ChangedFolder(FolderOut):
    job: uuid.UUID | None = Field(None, description="The rebuild that applies new settings.")


@api.get("/folders", responses={200: Listing[FolderOut]})
def list_folders(query: FolderSearch) -> Response:
    """List the folders that you can see."""
    rows = visible_folders(actor()).where(matching(query.q, Folder.code, Folder.name))
    if query.vendor is not None:
        rows = rows.where(Vendor.code == query.vendor)
    if query.project is not None:
        rows = rows.where(Project.code == query.project)
    keys = (Vendor.code, Project.code, Folder.code)
    with transaction() as session:
        busy = set(session.scalars(select(Job.target).where(jobs.IS_WORK).distinct()))
        page = page_of(session, rows, *keys, cursor=query.cursor, limit=query.limit)
        return listing(
            (FolderOut.of(session, f, busy=f.table in busy) for f in page.items), page.next
        )


@api.post("/folders", responses={201: FolderOut})
def create_folder(body: NewFolder) -> Response:
    """Add a folder to a project."""
    with transaction() as session:
        project = project_for(session, actor(), Action.CREATE_FOLDER, body.vendor, body.project)
        folder = hierarchy.create_folder(session, project, body.code, body.name, by=actor().email)
        return respond(FolderOut.of(session, folder, busy=False), 201)


@api.get(FOLDER, responses={200: FolderOut})
def get_folder(path: ByFolder) -> Response:
    """Read a folder's columns and settings, and whether it is busy."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.DESCRIBE, path.codes)
        return respond(FolderOut.of(session, folder, busy=_busy_then_refresh(session, folder)))


@api.patch(FOLDER, responses={200: ChangedFolder})
def change_folder(path: ByFolder, body: FolderChange) -> Response:
    """Rename a folder, or change how its files are read and how long they are kept.

    New settings rebuild the folder and retry its failed files. They show once that has ended.
    """
    with transaction() as session:
        folder = folder_for(session, actor(), Action.EDIT_FOLDER, path.codes)
        now = FolderOut.of(session, folder, busy=False)
        body.check_unchanged(vendor=now.vendor, project=now.project, code=now.code)
        body.check_unchanged(path=now.path, table=now.table, columns=now.columns)
        _change_keeping(session, folder, body)
        if body.new_file_reading:
            change_new_file_reading(session, folder, body.new_file_reading)
        job = None if body.reading is None else change_reading(session, folder, body.reading)
        if body.name is not None:
            hierarchy.rename(session, folder, body.name, by=actor().email)
        changed = ChangedFolder.of(session, folder, busy=folders.is_busy(session, folder))
        changed.job = job.id if job else None
        return respond(changed)


@api.post(f"{FOLDER}/rebuild", responses={202: JobOut})
def rebuild_folder(path: ByFolder) -> Response:
    """Read all of a folder's files again, with the settings that it has."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.EDIT_FOLDER, path.codes)
        return accepted(JobOut.of(read_again(session, folder)))


def _change_keeping(session: Session, folder: Folder, body: FolderChange) -> None:
    if body.legal_hold is not None:
        require(session, actor(), Action.DELETE_FILE, folder)
        removal.set_legal_hold(session, folder, body.legal_hold, actor=actor().email)
    days = body.retention_days
    if "retention_days" in body.model_fields_set and days != folder.retention_days:
        require(session, actor(), Action.DELETE_FILE, folder)
        removal.set_retention(
            session, folder, days, actor=actor().email, delete_expired=body.delete_expired
        )


def _busy_then_refresh(session: Session, folder: Folder) -> bool:
    # Read the folder after its jobs, so that an idle folder never shows the columns from before its
    # last job.
    busy = folders.is_busy(session, folder)
    session.refresh(folder)
    return busy
