"""A folder's name, reading settings and retention, and the outcome of a rebuild."""

import uuid

from flask import Blueprint, redirect, request, url_for
from sqlalchemy.orm import Session
from wtforms import BooleanField, StringField
from wtforms.validators import Optional, Regexp

from lakedock import removal
from lakedock.access import Action, hierarchy, require
from lakedock.access.lookup import job_for
from lakedock.access.policy import not_found
from lakedock.intake.rebuilds import last_contract_change, requested_reading
from lakedock.registry import folders, jobs
from lakedock.removal.retention import WOULD_DELETE, count_expired
from lakedock.schema import declared_types
from registry_schema import Folder, JobKind
from webapp.auth import actor
from webapp.reading_settings import (
    change_new_file_reading,
    change_reading,
    may_change_reading,
    read_again,
)
from webapp.site.base import FOLDER, GET_POST, Reply, in_transaction, open_folder, render, success
from webapp.site.forms import EditForm, ForgetForm, RenameForm, trimmed
from webapp.site.reading_form import ReadingForm

pages = Blueprint("settings", __name__)


class KeepingForm(EditForm):
    days = StringField(
        "Delete files after (days)",
        [Optional(), Regexp(r"[0-9]{1,9}\Z", message="Enter a whole number of days, such as 365.")],
        filters=[trimmed],
        description="Counted from each file's upload. Its rows go with it. Leave it empty to keep "
        "files for good.",
        render_kw={"inputmode": "numeric"},
    )
    delete_expired = BooleanField("Delete the files that are already older")
    legal_hold = BooleanField(
        "Legal hold",
        description="While it is on, nothing here can be deleted, erased, shredded or removed.",
    )

    def save(self, session: Session, folder: Folder) -> None:
        require(session, actor(), Action.DELETE_FILE, folder)
        days, email = int(self.days.data) if self.days.data else None, actor().email
        removal.set_legal_hold(session, folder, self.legal_hold.data, actor=email)
        removal.set_retention(
            session, folder, days, actor=email, delete_expired=self.delete_expired.data
        )


@pages.route(f"{FOLDER}/settings", methods=GET_POST)
@in_transaction
def settings(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.EDIT_FOLDER, codes)
    rename_form, forget = RenameForm(new_name=folder.name), ForgetForm()
    reading = ReadingForm.of(requested_reading(session, folder), _untyped_columns(session, folder))
    if rename_form.is_valid():
        hierarchy.rename(session, folder, rename_form.new_name.data, by=actor().email)
        return success("The folder is renamed.", request.path)
    if reading.is_valid():
        with reading.catch_errors(session):
            job = change_reading(session, folder, reading.changes())
            if job is None and "read_again" in request.form:
                job = read_again(session, folder)
            if job:
                return redirect(url_for(".rebuild", id=job.id), 303)
            return success("These settings are in effect already.", request.path)
    if forget.is_valid():
        with forget.catch_errors(session):
            change_new_file_reading(session, folder, {forget.setting.data: None})
            return success("Files to come will be read without that answer.", request.path)
    is_held = actor().is_admin and folder.legal_hold_at is not None
    keeping = KeepingForm(days=str(folder.retention_days or ""), legal_hold=is_held)
    if keeping.is_valid():
        with keeping.catch_errors(session, "days", **{WOULD_DELETE: "delete_expired"}):
            keeping.save(session, folder)
            return success("The retention period and the legal hold are saved.", request.path)
    days = folder.retention_days
    return render(
        "folders/settings.html",
        keeping=keeping,
        overdue=count_expired(session, folder, days) if days and is_held else 0,
        folder=folder,
        rename_form=rename_form,
        reading=reading,
        forget=forget,
        may_change=may_change_reading(session, folder),
    )


def _untyped_columns(session: Session, folder: Folder) -> list[str]:
    """The columns whose type the contract leaves open."""
    names = [column.name for column in folders.columns_of(folder)]
    declared = declared_types(names, folders.contract_of(session, folder))
    return [name for name in names if name not in declared]


@pages.get("/rebuilds/<uuid:id>")
@in_transaction
def rebuild(session: Session, id: uuid.UUID) -> Reply:
    job = job_for(session, actor(), id)
    if job.kind is not JobKind.REBUILD:
        raise not_found("job")
    folder = session.get_one(Folder, job.folder_id)
    require(session, actor(), Action.DESCRIBE, folder)  # It may have been removed.
    # A dry run's buttons hold only for the contract that it was tried against.
    tried = EditForm([last_contract_change(session, folder, before=job)]).record_version
    return render(
        "folders/rebuild.html", tried=tried, job=job, folder=folder, busy=job.state in jobs.OPEN
    )
