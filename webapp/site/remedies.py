"""Buttons that change a setting of the whole folder, and so have all its files read again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session
from wtforms import StringField

from lakedock.errors import ConflictError
from lakedock.types import BOOLEAN, DATE, DOUBLE, STRING, TIMESTAMP, DataType
from registry_schema import Folder, Job
from webapp.reading_settings import add_to_reading
from webapp.site.forms import Form

_MAKE = {
    STRING: "Make this column text",
    DOUBLE: "Make this a number column",
    DATE: "Make this a date column",
    TIMESTAMP: "Make this a date and time column",
    BOOLEAN: "Make this a yes or no column",
}


@dataclass(frozen=True)
class Remedy:
    key: str  # What its button sends.
    label: str
    changes: Mapping[str, Any]


KEEP_REPEATS = Remedy("repeats", "Keep repeated rows", {"repeats": "keep"})


def give_type(column: str, type: DataType, label: str | None = None) -> Remedy:
    return Remedy(f"{column}:{type}", label or _MAKE[type], {"types": {column: str(type)}})


def add_columns(names: list[str]) -> Remedy:
    label = "Add this column" if len(names) == 1 else "Add these columns"
    return Remedy(f"add:{','.join(names)}", label, {"optional_columns": names})


def for_lookalike(column: str, looks_like: DataType, present: DataType) -> tuple[Remedy, ...]:
    """A column that is given its present type is not asked about again."""
    return give_type(column, looks_like), give_type(column, present, "Keep it as it is")


class RemedyForm(Form):
    remedy = StringField()

    def apply(self, session: Session, folder: Folder, offered: Iterable[Remedy]) -> Job | None:
        """Queue the rebuild for the button that was pressed, if one was."""
        if not self.is_valid():
            return None
        with self.catch_errors(session):
            chosen = next((each for each in offered if each.key == self.remedy.data), None)
            if chosen is None:
                raise ConflictError(
                    "The folder has changed since you opened this page. Look again."
                )
            return add_to_reading(session, folder, chosen.changes)
        return None
