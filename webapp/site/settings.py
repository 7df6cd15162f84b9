"""A folder's name and reading settings, and the outcome of the rebuild that applies them."""

import uuid
from typing import Any

from flask import Blueprint, redirect, request, url_for
from pydantic import ValidationError
from sqlalchemy.orm import Session
from wtforms import BooleanField, Field, IntegerField, SelectField, StringField, TextAreaField
from wtforms.validators import NumberRange, Optional

from lakedock.access import Action
from lakedock.access.lookup import job_for
from lakedock.access.policy import not_found
from lakedock.errors import InvalidError
from lakedock.readers import ReadingSettings
from lakedock.registry import folders, jobs
from registry_schema import Folder, JobKind
from webapp.auth import actor
from webapp.reading_settings import change_reading, may_change_reading, requested_reading
from webapp.site.base import FOLDER, GET_POST, Reply, in_transaction, open_folder, render, success
from webapp.site.forms import Form, RenameForm, trimmed, validator

pages = Blueprint("settings", __name__)

_DETECT = {"": "Work it out from each file"}
_NO_QUOTE = "none"
_ARROW = " -> "


def _aliases(text: str) -> dict[str, str]:
    pairs = [line.rpartition(_ARROW.strip()) for line in _lines(text)]
    if not all(header.strip() and column.strip() for header, _, column in pairs):
        raise InvalidError(f"Write each line as: header in the file{_ARROW}column of the folder.")
    return {header.strip(): column.strip() for header, _, column in pairs}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _text(label: str, description: str) -> Field:
    return StringField(label, filters=[trimmed], description=description)


class ReadingForm(Form):
    date_order = SelectField(
        "Order of dates",
        choices=_DETECT | {"dmy": "Day first: 31/01/2025", "mdy": "Month first: 01/31/2025"},
    )
    decimal = SelectField(
        "Decimal mark", choices=_DETECT | {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
    )
    null_values = TextAreaField("Values that mean blank", description="One a line, such as N/A.")
    iso_only = BooleanField("Read only 2025-01-31 as a date and only 1234.5 as a number")
    aliases = TextAreaField(
        "Other names for columns",
        [validator(_aliases)],
        description=f"One a line, such as: Post code{_ARROW}zip_code",
    )
    header_row = IntegerField(
        "Row of the column names",
        [Optional(), NumberRange(0, message="Enter a row number, or 0.")],
        description="0 if there is none.",
    )
    sheet = _text("Sheet", "Its name, or its position from 1.")
    delimiter = _text("Separator between cells", "One character, or tab or space.")
    quote = _text("Quote around cells", f"One character, or {_NO_QUOTE}.")
    encoding = _text("Encoding", "Such as utf-8 or windows-1250.")

    @classmethod
    def of(cls, reading: dict[str, Any]) -> "ReadingForm":
        settings = ReadingSettings.model_validate(reading)
        shown = {
            "null_values": "\n".join(settings.null_values),
            "aliases": "\n".join(_ARROW.join(pair) for pair in settings.aliases.items()),
            "delimiter": {"\t": "tab", " ": "space", None: ""}.get(
                settings.delimiter, settings.delimiter
            ),
            "quote": _NO_QUOTE if settings.quote == "" else settings.quote,
            "sheet": str(settings.sheet or ""),
        }
        return cls(**reading | shown)

    def changes(self) -> dict[str, Any]:
        """The settings as entered. None means that a setting is detected from each file."""
        typed = {name: None if value == "" else value for name, value in self.data.items()}
        if self.sheet.data == self.sheet.object_data:
            # Leave an unchanged sheet as it is stored. The form would turn a position into text,
            # which is first looked up as a sheet's name.
            del typed["sheet"]
        return typed | {
            "null_values": _lines(self.null_values.data or ""),
            "aliases": _aliases(self.aliases.data or ""),
            "quote": "" if self.quote.data == _NO_QUOTE else self.quote.data or None,
        }

    def validate(self, extra_validators: object = None) -> bool:
        if not super().validate(extra_validators):
            return False
        for setting, message in _setting_errors(self.changes()):
            self.add_error(message, setting)
        return not self.errors


def _setting_errors(changes: dict[str, Any]) -> list[tuple[str, str]]:
    try:
        ReadingSettings.model_validate(changes)
    except ValidationError as error:
        return [
            (
                str(detail["loc"][0]) if detail["loc"] else "delimiter",
                f"{detail['msg'].removeprefix('Value error, ').capitalize()}.",
            )
            for detail in error.errors()
        ]
    return []


@pages.route(f"{FOLDER}/settings", methods=GET_POST)
@in_transaction
def settings(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.EDIT_FOLDER, codes)
    rename_form, reading = (
        RenameForm(new_name=folder.name),
        ReadingForm.of(requested_reading(session, folder)),
    )
    if rename_form.is_valid():
        folders.rename_folder(folder, rename_form.new_name.data)
        return success("The folder is renamed.", request.path)
    if reading.is_valid():
        with reading.catch_errors(session):
            job = change_reading(session, folder, reading.changes())
            return redirect(url_for(".rebuild", id=job.id), 303)
    return render(
        "folders/settings.html",
        folder=folder,
        rename_form=rename_form,
        reading=reading,
        may_change=may_change_reading(session, folder),
    )


@pages.get("/rebuilds/<uuid:id>")
@in_transaction
def rebuild(session: Session, id: uuid.UUID) -> Reply:
    job = job_for(session, actor(), id)
    if job.kind is not JobKind.REBUILD:
        raise not_found("job")
    folder = session.get_one(Folder, job.folder_id)
    return render("folders/rebuild.html", job=job, folder=folder, busy=job.state in jobs.OPEN)
