"""When a folder's files are due, and how many rows they should have."""

from datetime import UTC, datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy.orm import Session

from lakedock.access import Action, folder_for
from lakedock.access.policy import visible_folders
from lakedock.alerts import expectations
from lakedock.errors import NotFoundError
from lakedock.registry.db import transaction
from registry_schema import Folder, Project, Vendor
from registry_schema.deliveries import Expectation
from webapp.api.base import (
    FOLDER,
    ByFolder,
    JsonBody,
    Listing,
    Model,
    Paging,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("expectations")

_EXPECTATION = f"{FOLDER}/expectation"
_IGNORED = "Ignored, so that an expectation can be sent back as it was read."


class ExpectationIn(JsonBody):
    schedule: str | None = Field(
        None, description="Cron: the times by which a file is due.", examples=["0 6 * * 1-5"]
    )
    timezone: str = Field("UTC", examples=["America/Chicago"])
    grace_minutes: int = Field(0, strict=True)
    rows_within: float | None = Field(
        None,
        strict=True,
        description="Hold a file whose rows differ from the recent median by more than this share.",
        examples=[0.5],
    )
    folder: str | None = Field(None, description=_IGNORED)
    words: str | None = Field(None, description=_IGNORED)
    late: bool | None = Field(None, description=_IGNORED)
    late_since: str | None = Field(None, description=_IGNORED)
    next_due_at: str | None = Field(None, description=_IGNORED)


class ExpectationOut(Model):
    folder: str
    schedule: str | None
    timezone: str
    grace_minutes: int
    rows_within: float | None
    words: str | None = Field(examples=["weekdays by 06:00, Chicago"])
    late: bool
    late_since: datetime | None = Field(description="When the first missing file was due.")
    next_due_at: datetime | None = Field(description="The next time that still lacks its file.")

    @classmethod
    def of(cls, session: Session, expectation: Expectation) -> Self:
        standing = expectations.Standing.of(session, expectation)
        return cls(
            folder=expectation.folder.path,
            schedule=expectation.schedule,
            timezone=expectation.timezone,
            grace_minutes=expectation.grace_minutes,
            rows_within=expectation.rows_within,
            words=str(standing.schedule) if standing else None,
            late=bool(standing and standing.late_since),
            late_since=standing.late_since if standing else None,
            next_due_at=standing.next_due_at if standing else None,
        )


class ExpectationSearch(Paging):
    late: bool | None = Field(None, description="Only the folders that are late, or are not.")


@api.get("/expectations", responses={200: Listing[ExpectationOut]})
@requires(Action.OVERSEE)
def list_expectations(query: ExpectationSearch) -> Response:
    """List the expectations of all folders."""
    rows = visible_folders(actor()).join(Expectation, Expectation.folder_id == Folder.id)
    if query.late is not None:
        rows = rows.where(expectations.IS_LATE if query.late else ~expectations.IS_LATE)
    keys = (Vendor.code, Project.code, Folder.code)
    with transaction() as session:
        page = page_of(session, rows, *keys, cursor=query.cursor, limit=query.limit)
        found = (session.get_one(Expectation, folder.id) for folder in page.items)
        return listing((ExpectationOut.of(session, each) for each in found), page.next)


@api.get(_EXPECTATION, responses={200: ExpectationOut})
def get_expectation(path: ByFolder) -> Response:
    """Read a folder's expectation, and whether it is late. Without one, the answer is 404."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.OVERSEE, path.codes)
        if (expectation := session.get(Expectation, folder.id)) is None:
            raise NotFoundError("This folder has no expectation.", code="no_expectation")
        return respond(ExpectationOut.of(session, expectation))


@api.put(_EXPECTATION, responses={200: ExpectationOut})
def set_expectation(path: ByFolder, body: ExpectationIn) -> Response:
    """Set or replace a folder's expectation. Periods that have ended stay as they are."""
    with transaction() as session:
        expectation = expectations.set_expectation(
            session,
            folder_for(session, actor(), Action.OVERSEE, path.codes),
            schedule=body.schedule,
            timezone=body.timezone,
            grace_minutes=body.grace_minutes,
            rows_within=body.rows_within,
            actor=actor().email,
            now=datetime.now(UTC),
        )
        return respond(ExpectationOut.of(session, expectation))


@api.delete(_EXPECTATION, responses={204: None})
def remove_expectation(path: ByFolder) -> Response:
    """Stop expecting files. The scorecard keeps the folder's past."""
    with transaction() as session:
        folder = folder_for(session, actor(), Action.OVERSEE, path.codes)
        expectations.remove_expectation(session, folder, actor=actor().email, now=datetime.now(UTC))
    return Response(status=204)
