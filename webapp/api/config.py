"""Checking configuration before any of it is set, for `lakedock config apply`."""

from datetime import UTC, datetime
from typing import Any

from flask import Response
from pydantic import Field, ValidationError

from lakedock.access import Action, folder_for
from lakedock.alerts.expectations import check_expectation
from lakedock.contracts import load_contract
from lakedock.errors import InvalidError
from lakedock.inbox.routes import RouteRule, checked_routes
from lakedock.names import FolderPath
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import FOLDER_ONLY
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.removal.retention import MOST_DAYS, count_expired
from lakedock.schema.wording import counted
from webapp.api.base import JsonBody, Model, blueprint, requires, respond
from webapp.api.expectations import ExpectationIn
from webapp.api.inbox import RouteBody
from webapp.auth import actor
from webapp.errors import raise_invalid

api = blueprint("config")


class StoredEntry(Model):
    name: str
    reading: dict[str, Any] = Field({})
    new_file_reading: dict[str, Any] = Field({})
    expectation: ExpectationIn | None = None
    routes: list[RouteBody] = Field([])


class Entry(StoredEntry, JsonBody):
    contract: str | None = Field(None, description="Its YAML.")
    retention_days: int | None = Field(None, description="Give it only if it is to change.")
    folder: str | None = Field(None, description="VENDOR/PROJECT/FOLDER, if that exists already.")


@api.post("/config/check", responses={200: StoredEntry})
@requires(Action.MANAGE_HIERARCHY)
def check_config(body: Entry) -> Response:
    """Check the settings of a vendor, project or folder, which need not exist. Nothing changes.

    The answer has them as they would be stored. A route's folder is not looked up.
    """
    if body.contract is not None:
        load_contract(body.contract)
    if body.retention_days is not None:
        _check_retention(body.retention_days, body.folder)
    if expected := body.expectation:
        expected.schedule = expected.schedule and " ".join(expected.schedule.split())
        limits = (expected.timezone, expected.grace_minutes, expected.rows_within)
        check_expectation(expected.schedule, *limits, datetime.now(UTC))
    if of_folder := sorted(FOLDER_ONLY & body.new_file_reading.keys()):
        raise InvalidError(f"{of_folder[0]} is the same for all files. Put it under `reading`.")

    reading = _validated(body.reading).model_dump(mode="json", exclude_defaults=True)
    given = {key: value for key, value in body.new_file_reading.items() if value is not None}
    for_new_files = _validated(reading | given).model_dump(mode="json", include=set(given))
    rules = [RouteRule(**route.model_dump()) for route in body.routes]
    rules = checked_routes(rules, {rule.folder for rule in rules if rule.folder})
    return respond(
        StoredEntry(
            name=folders.check_name(body.name),
            reading=reading,
            new_file_reading=for_new_files,
            expectation=expected,
            routes=[RouteBody(**rule._asdict()) for rule in rules],
        )
    )


def _check_retention(days: int, path: str | None) -> None:
    if not 1 <= days <= MOST_DAYS:
        raise InvalidError(f"Give retention_days as 1 to {MOST_DAYS:,}, or leave it out.")
    if path is None:
        return
    with transaction() as session:
        folder = folder_for(session, actor(), Action.DELETE_FILE, FolderPath.parse(path))
        is_shorter = folder.retention_days is None or days < folder.retention_days
        if is_shorter and (count := count_expired(session, folder, days)):
            raise InvalidError(
                f"retention_days: {days} would delete {counted(count, 'file')} for good. Choose a "
                "longer period, or set this one on the folder's Settings tab, which asks first."
            )


def _validated(settings: dict[str, Any]) -> ReadingSettings:
    known = ReadingSettings.model_fields
    try:
        return ReadingSettings.model_validate(
            {key: value for key, value in settings.items() if value is not None or key not in known}
        )
    except ValidationError as error:
        raise_invalid(error)
