"""Deciding on a file that was held back: giving it a date, or letting it in."""

import uuid
from dataclasses import dataclass
from datetime import date

from flask import Blueprint, request, url_for
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, file_for
from lakedock.intake.holds import SHRINKS_TOO_MUCH, UNUSUAL_SIZE
from lakedock.registry import folders
from lakedock.schema.name_dates import dates_in_name
from lakedock.schema.ordering import OLDER_FILE
from registry_schema import File, Status
from webapp.auth import actor
from webapp.corrections import parse_business_date
from webapp.reading_settings import change_reading
from webapp.site.base import Reply, in_transaction, success

pages = Blueprint("holds", __name__)

_FILE = "/files/<uuid:id>"
_EFFECTS = {
    OLDER_FILE: "It then overrides the files of a later date.",
    SHRINKS_TOO_MUCH: "The table then shrinks.",
    UNUSUAL_SIZE: "Its rows are then loaded, and later files are compared with it too.",
}


@dataclass(frozen=True)
class Hold:
    dates: list[date]  # Those that its name can mean, if a date is what it needs.
    may_order_all: bool
    may_be_accepted: bool
    effect: str  # Of letting it in.


def hold_of(file: File) -> Hold | None:
    needs_date = file.status is Status.FAILED and file.error_code in (OLDER_FILE, "ambiguous_date")
    if file.folder.frozen_at or not (needs_date or intake.is_held(file)):
        return None
    reading = folders.reading_of(file.folder)
    dates = sorted(dates_in_name(file.name, reading.date_order)) if needs_date else []
    may_order_all = len(dates) == 1 and reading.as_of != "name"
    return Hold(dates, may_order_all, intake.is_held(file), _EFFECTS.get(str(file.error_code), ""))


@pages.post(f"{_FILE}/date")
@in_transaction
def give_date(session: Session, id: uuid.UUID) -> Reply:
    file = file_for(session, actor(), Action.CHANGE_FILE, id)
    day = parse_business_date(request.form.get("as_of", ""))
    intake.set_as_of(session, file, day, actor=actor().email)
    return _runs_again("The file has its date, and will run again.", file)


@pages.post(f"{_FILE}/order-by-name")
@in_transaction
def order_by_name(session: Session, id: uuid.UUID) -> Reply:
    file = file_for(session, actor(), Action.SET_READING, id)
    # The folder's jobs run in turn, so the file meets the new setting.
    change_reading(session, file.folder, {"as_of": "name"})
    intake.reprocess(session, file, actor=actor().email)
    return _runs_again("The folder's files are being put in the order of their dates.", file)


@pages.post(f"{_FILE}/accept")
@in_transaction
def accept(session: Session, id: uuid.UUID) -> Reply:
    file = file_for(session, actor(), Action.ACCEPT_FILE, id)
    intake.accept(session, file, actor=actor().email)
    return _runs_again("The file is being let in.", file)


def _runs_again(message: str, file: File) -> Reply:
    return success(message, url_for("files.file", id=file.id))
