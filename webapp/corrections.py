"""What the API and the pages share for corrections: dates as typed, and cancelling."""

import re
import uuid
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Literal

from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, audit, require
from lakedock.errors import InvalidError
from lakedock.registry import folders
from registry_schema import File, Folder, Status
from webapp.auth import actor

_YEARS = range(1900, 2200)


def parse_day(text: str) -> date:
    with suppress(ValueError):
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return date.fromisoformat(text)
    raise InvalidError(
        "Give a real date as year, month and day, such as 2025-03-01.", code="invalid_date"
    )


def parse_business_date(text: str) -> date:
    # A mistyped year would put the file before or after all others for good.
    if (day := parse_day(text)).year not in _YEARS:
        raise InvalidError(
            f"Give a date with a year from {_YEARS[0]} to {_YEARS[-1]}.", code="invalid_date"
        )
    return day


def parse_replaces(text: str) -> uuid.UUID | Literal["none"]:
    try:
        return "none" if text == "none" else uuid.UUID(text)
    except ValueError:
        raise InvalidError("`replaces` is the id of a file in this folder, or `none`.") from None


def cancel_files(
    session: Session, folder: Folder, ids: Collection[uuid.UUID] | None, *, delete: bool
) -> list[File]:
    """Cancel those of these files that still wait, or with None all that do."""
    if delete:
        require(session, actor(), Action.DELETE_FILE, folder)
    else:
        folders.check_not_frozen(folder)
    to = Status.DELETING if delete else Status.ARCHIVING
    if cancelled := intake.cancel_waiting(session, folder, to, ids, actor=actor().email):
        detail = {"folder": folder.path, "files": len(cancelled), "deleted": delete}
        audit.record(session, actor().email, "file:cancel", audit.OK, **detail)
    return cancelled
