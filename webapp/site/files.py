"""A file's page: its progress, its errors and the actions on it."""

import uuid
from typing import Any

from flask import Blueprint, request, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, file_for
from lakedock.access.lookup import job_for
from lakedock.errors import LakedockError
from lakedock.registry import folders, jobs
from lakedock.registry.db import transaction
from lakedock.registry.files import OUTCOMES, SETTLED
from lakedock.sql.rejects import rejects_page
from registry_schema import File, FileEvent, Job, JobKind
from webapp.auth import actor
from webapp.reading_settings import change_reading, may_change_reading
from webapp.site.base import GET_POST, Reply, in_transaction, local_url, page_of, render, success
from webapp.site.fixes import fix_for

pages = Blueprint("files", __name__)

FILE = "/files/<uuid:id>"
_REJECTS_SHOWN = 25
_OPERATIONS = {
    "reprocess": (intake.reprocess, "The file will be processed again."),
    "archive": (intake.archive, "The file is being archived. Its rows will leave the tables."),
    "restore": (intake.restore, "The file is being restored."),
}


@pages.route(FILE, methods=GET_POST)
def file(id: uuid.UUID) -> Reply:
    action = Action.SET_READING if request.method == "POST" else Action.READ
    with transaction() as session:
        found = file_for(session, actor(), action, id)
        rebuilding, fix_job = _is_rebuilding(session, found), _fix_job(session)
        # Read the file after its jobs, so that a finished rebuild never shows with the file's old
        # state.
        session.refresh(found)
    report = _rejects_context(found)
    with transaction() as session:
        session.add(found)
        return _render_page(session, found, rebuilding, fix_job=fix_job, **report)


@pages.post(f"{FILE}/<any(reprocess, archive, restore):move>")
@in_transaction
def move(session: Session, id: uuid.UUID, move: str) -> Reply:
    enqueue, message = _OPERATIONS[move]
    enqueue(session, file_for(session, actor(), Action.CHANGE_FILE, id), actor=actor().email)
    return success(message, local_url(request.form.get("next"), url_for(".file", id=id)))


@pages.route(f"{FILE}/delete", methods=GET_POST)
@in_transaction
def delete(session: Session, id: uuid.UUID) -> Reply:
    found = file_for(session, actor(), Action.DELETE_FILE, id)
    if request.method == "POST":
        intake.delete(session, found, actor=actor().email)
        return success("The file is being erased.", url_for(".file", id=id))
    return render("files/delete.html", file=found, folder=found.folder)


def _rejects_context(file: File) -> dict[str, Any]:
    """Fetch the rejected rows, or the error, so that the page still works while Trino is down."""
    if not file.rows_rejected or file.status not in OUTCOMES:
        return {}
    after = min(max(request.args.get("after", 0, type=int), 0), 2**62)
    try:
        return {"rejects": rejects_page(actor(), file, after=after, limit=_REJECTS_SHOWN)}
    except LakedockError as error:
        return {"rejects_error": error.message}


def _render_page(session: Session, file: File, rebuilding: bool, **context: Any) -> Reply:
    fix = None if rebuilding else fix_for(file, folders.schema_of(file.folder))
    if fix is not None and fix.is_valid():
        with fix.catch_errors(session):
            job = change_reading(session, file.folder, fix.changes(file.folder))
            return success(
                "Thank you. The file will run again.", url_for(".file", id=file.id, job=job.id)
            )

    events = select(FileEvent).where(FileEvent.file_id == file.id)
    runs = select(Job.run_id, Job.dag_id).where(Job.file_id == file.id, Job.run_id.is_not(None))
    return render(
        "files/file.html",
        file=file,
        folder=file.folder,
        busy=rebuilding or file.status not in SETTLED,
        rebuilding=rebuilding,
        fix=fix,
        may_fix=may_change_reading(session, file.folder),
        events=page_of(session, events, FileEvent.id, descending=True),
        dags=dict(session.execute(runs).all()),
        **context,
    )


def _is_rebuilding(session: Session, file: File) -> bool:
    waiting = select(Job.id).where(
        Job.target == file.folder.table,
        Job.state.in_(jobs.OPEN),
        Job.kind == JobKind.REBUILD,
        Job.request["dry_run"].as_boolean().is_not(True),
    )
    return bool(session.scalar(select(waiting.exists())))


def _fix_job(session: Session) -> Job | None:
    """The rebuild that the user started by answering a fix form. The page reports its outcome."""
    job_id = request.args.get("job", type=uuid.UUID)
    return job_for(session, actor(), job_id) if job_id else None
