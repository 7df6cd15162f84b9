"""A file's page: its progress, its errors and the actions on it."""

import uuid
from contextlib import suppress
from typing import Any

from flask import Blueprint, redirect, request, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, file_for, may
from lakedock.access.lookup import job_for
from lakedock.crypto import pgp
from lakedock.errors import LakedockError
from lakedock.intake.shared_originals import files_of, shared_original_of
from lakedock.readers.table import READER_VERSION
from lakedock.registry import folders, jobs
from lakedock.registry.db import transaction
from lakedock.registry.files import OUTCOMES, SETTLED, parts_of
from lakedock.sql.rejects import Reject, RejectPage, is_sender, rejects_page
from registry_schema import File, FileEvent, Job, JobKind, Status
from webapp.auth import actor
from webapp.file_receipt import Receipt
from webapp.pictures import Drawing, cells_in, drawing_of
from webapp.reading_settings import change_file_reading, may_change_reading
from webapp.site.advice import FileAdvice
from webapp.site.base import GET_POST, Reply, in_transaction, local_url, page_of, render, success
from webapp.site.changes import changes_panel
from webapp.site.code_pages import code_page_for
from webapp.site.fixes import blanks_for, questions_for
from webapp.site.forms import ForgetForm
from webapp.site.holds import hold_of
from webapp.site.parts import PartsForm
from webapp.site.picture_form import picture_form
from webapp.site.remedies import RemedyForm
from webapp.site.standing import Standing

pages = Blueprint("files", __name__)

FILE = "/files/<uuid:id>"
_REJECTS_SHOWN = 25
_REJECTS_SEARCHED = 1000  # For stray values that may mean blank.
_DRAWN_AT_ONCE = 256 * 1024
_CELLS_DRAWN_AT_ONCE = 50_000
_NAME_SHOWN = 100
_RUNS_AGAIN = "Thank you. The file will run again."
_OPERATIONS = {
    "reprocess": (intake.reprocess, "The file will be processed again."),
    "archive": (intake.archive, "{name} is being archived."),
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
        advice = FileAdvice(found, folders.contract_of(session, found.folder))
        may_fix = may_change_reading(session, found.folder)
        drawing = _drawing(session, found)
    report = _rejects_context(found)
    report |= _picture_context(advice, drawing) if drawing else {}
    report["changes"] = changes_panel(found) if found.status is Status.PROCESSED else None
    report["code_page"] = code_page_for(advice)
    if may_fix and advice.stray_columns and not rebuilding and "rejects" in report:
        report["blanks"] = blanks_for(advice, _first_rejects(found, report["rejects"]))
    with transaction() as session:
        session.add(found)
        return _render_page(session, advice, rebuilding, fix_job=fix_job, may_fix=may_fix, **report)


@pages.post(f"{FILE}/<any(reprocess, archive, restore):move>")
@in_transaction
def move(session: Session, id: uuid.UUID, move: str) -> Reply:
    enqueue, message = _OPERATIONS[move]
    found = file_for(session, actor(), Action.CHANGE_FILE, id)
    enqueue(session, found, actor=actor().email)
    url = local_url(request.form.get("next"), url_for(".file", id=id))
    message = "{name} is cancelled." if found.status is Status.ARCHIVED else message
    # Another file's page can archive it too. The name is cut, since a cookie holds the message.
    return success(message.format(name=found.name[:_NAME_SHOWN]), url)


@pages.route(f"{FILE}/delete", methods=GET_POST)
@in_transaction
def delete(session: Session, id: uuid.UUID) -> Reply:
    found = file_for(session, actor(), Action.DELETE_FILE, id)
    if request.method == "POST":
        intake.delete(session, found, actor=actor().email)
        return success("The file is being erased.", url_for(".file", id=id))
    siblings = files_of(session, found.delivery_id) if found.delivery_id else ()
    return render(
        "files/delete.html",
        file=found,
        folder=found.folder,
        shared=shared_original_of(found),
        other_parts=[part for part in parts_of(found) if part.left_out],
        siblings=[each for each in siblings if each is not found],
    )


def _rejects_context(file: File) -> dict[str, Any]:
    """Fetch the rejected rows, or the error, so that the page still works while Trino is down."""
    if not file.rows_faulty or file.status not in OUTCOMES:
        return {}
    after = min(max(request.args.get("after", 0, type=int), 0), 2**62)
    try:
        return {"rejects": rejects_page(actor(), file, after=after, limit=_REJECTS_SHOWN)}
    except LakedockError as error:
        return {"rejects_error": error.message}


def _drawing(session: Session, file: File) -> Drawing | None:
    with suppress(LakedockError):
        return drawing_of(session, file)
    return None


def _picture_context(advice: FileAdvice, drawing: Drawing) -> dict[str, Any]:
    """Draw a file at once if that is quick, for a sender, with no personal field. Else offer to."""
    file = advice.file
    context: dict[str, Any] = {"may_draw": True}
    is_small = file.size <= _DRAWN_AT_ONCE and cells_in(file) <= _CELLS_DRAWN_AT_ONCE
    is_packed = file.name.lower().endswith((".gz", ".zip")) or file.key.endswith(".zip")
    is_packed |= bool(pgp.SUFFIX.search(file.name))
    is_quick = (is_small and not is_packed) or file.error_code == "header_row"
    is_open = may(actor(), Action.READ_ORIGINAL) and not drawing.protection
    if "drawn" in request.args or (is_quick and is_open):
        context["read_by_earlier"] = file.loaded and advice.profile.reader_version < READER_VERSION
        try:
            context["picture"] = picture_form(drawing)
        except LakedockError as error:
            context["picture_error"] = f"It cannot be drawn. {error.message}"
            context["may_draw"] = "drawn" in request.args
    return context


def _first_rejects(file: File, shown: RejectPage) -> list[Reject]:
    if file.rows_faulty > _REJECTS_SHOWN or "after" in request.args:
        with suppress(LakedockError):
            return rejects_page(actor(), file, limit=_REJECTS_SEARCHED).items
    return shown.items


def _render_page(session: Session, advice: FileAdvice, rebuilding: bool, **context: Any) -> Reply:
    file, forget, remedy_form = advice.file, ForgetForm(), RemedyForm()
    url = url_for(".file", id=file.id)
    questions = None if rebuilding else questions_for(advice)
    parts_form = PartsForm(advice.profile.parts)
    answers = (context.get("blanks"), context["code_page"], context.get("picture"), parts_form)
    for form in (questions, *answers):
        if form is not None and form.is_valid():
            with form.catch_errors(session):
                changes, for_new_files = form.changes(file.reading)
                change_file_reading(session, file, changes, for_new_files=for_new_files)
                return success(_RUNS_AGAIN, url)
    if forget.is_valid():
        with forget.catch_errors(session):
            change_file_reading(session, file, {forget.setting.data: None})
            return success(_RUNS_AGAIN, url)
    if job := remedy_form.apply(session, file.folder, advice.remedies):
        return redirect(url_for(".file", id=file.id, job=job.id), 303)

    events = select(FileEvent).where(FileEvent.file_id == file.id)
    runs = select(Job.run_id, Job.dag_id).where(Job.file_id == file.id, Job.run_id.is_not(None))
    return render(
        "files/file.html",
        file=file,
        folder=file.folder,
        busy=rebuilding or file.status not in SETTLED,
        rebuilding=rebuilding,
        advice=advice,
        receipt=Receipt.of(file),
        standing=Standing.of(session, file),
        hold=None if rebuilding else hold_of(file),
        is_sender=is_sender(actor(), file),
        questions=questions,
        forget=forget,
        parts_form=parts_form,
        shared=shared_original_of(file),
        remedy_form=remedy_form,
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
    """The rebuild that the user started with a remedy's button. The page reports its outcome."""
    job_id = request.args.get("job", type=uuid.UUID)
    return job_for(session, actor(), job_id) if job_id else None
