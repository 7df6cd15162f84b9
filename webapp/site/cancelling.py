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
    if form.is_valid():
        ids = None if "all" in request.form else request.form.getlist("id", type=uuid.UUID)
        if ids == []:
            form.add_error("Select the files to cancel.")
        else:
            cancelled = cancel_files(session, folder, ids, delete=form.delete.data)
            message = _outcome(len(cancelled), len(set(ids or ())), form.delete.data)
            return success(message, folder_url("uploads.files", folder))
    waiting = select(File).filter_by(folder_id=folder.id, status=Status.UPLOADED)
    return render(
        "files/cancel.html",
        folder=folder,
        form=form,
        page=page_of(session, waiting, File.seq),
        waiting=count_waiting(session, folder),
    )


def _outcome(cancelled: int, selected: int, are_deleted: bool) -> str:
    if not cancelled:
        return "Nothing was cancelled, because those files were no longer waiting."
    done = f"Cancelled and {'deleted' if are_deleted else 'archived'} {counted(cancelled, 'file')}."
    late = selected - cancelled
    return f"{done} For {counted(late, 'file')} it was too late." if late > 0 else done
