"""Cancelling files that still wait for their turn."""

import uuid

from flask import Blueprint, request
from sqlalchemy import func, select
from sqlalchemy.orm import Session
from wtforms import BooleanField

from lakedock.access import Action
from lakedock.schema.wording import counted
from registry_schema import File, Folder, Status
from webapp.corrections import cancel_files
from webapp.site.base import (
    FOLDER,
    GET_POST,
    Reply,
    folder_url,
    in_transaction,
    open_folder,
    page_of,
    render,
    success,
)
from webapp.site.forms import Form

pages = Blueprint("cancelling", __name__)


class CancelForm(Form):
    delete = BooleanField("Delete them for good, with their originals")


def count_waiting(session: Session, folder: Folder) -> int:
    waiting = select(func.count(File.id)).filter_by(folder_id=folder.id, status=Status.UPLOADED)
    return session.execute(waiting).scalar_one()


@pages.route(f"{FOLDER}/cancel", methods=GET_POST)
@in_transaction
def cancel(session: Session, /, **codes: str) -> Reply:
    folder, form = open_folder(session, Action.CHANGE_FILE, codes), CancelForm()
    waiting = select(File).filter_by(folder_id=folder.id, status=Status.UPLOADED)
    if form.is_valid():
        ids = request.form.getlist("id", type=uuid.UUID)
        # "All" means those that waited when the page was drawn, and none that has come since.
        if last := request.form.get("all", type=int):
            ids = [file.id for file in session.scalars(waiting) if file.seq <= last]
        if not (ids or last):
            form.add_error("Select the files to cancel.")
        else:
            cancelled = cancel_files(session, folder, ids, delete=form.delete.data)
            message = _outcome(len(cancelled), len(set(ids)), form.delete.data)
            return success(message, folder_url("uploads.files", folder))
    return render(
        "files/cancel.html",
        folder=folder,
        form=form,
        page=page_of(session, waiting, File.seq),
        last=session.scalar(waiting.with_only_columns(func.max(File.seq))),
        waiting=count_waiting(session, folder),
    )


def _outcome(cancelled: int, selected: int, are_deleted: bool) -> str:
    if not cancelled:
        return "Nothing was cancelled, because those files were no longer waiting."
    done = f"Cancelled and {'deleted' if are_deleted else 'archived'} {counted(cancelled, 'file')}."
    late = selected - cancelled
    return f"{done} For {counted(late, 'file')} it was too late." if late > 0 else done
