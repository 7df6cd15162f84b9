"""The audit log."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, Self

from flask import Response
from pydantic import Field, ValidationInfo, field_validator, model_validator
from sqlalchemy import Select, Text, select

from lakedock.access import Action, Actor, audit, reload_actor
from lakedock.access.audit_words import SENTENCES, Kind, fixed_words, in_words
from lakedock.access.policy import require_role
from lakedock.registry.db import transaction
from lakedock.sql.running import end_abandoned
from lakedock.sql.safe_csv import csv_chunks
from registry_schema import AuditEntry
from webapp import transfers
from webapp.api.base import Listing, Model, SearchParams, blueprint, listing, requires
from webapp.api.query import BomParam, json_or_files
from webapp.auth import actor
from webapp.downloads import attachment
from webapp.paging import matching, page_of

api = blueprint("audit")

_COLUMNS = ("id", "at", "actor", "action", "outcome", "summary", "datasets", "detail")
_ROWS_AT_ONCE = 1000


class AuditSearch(SearchParams, BomParam):
    actor: str | None = None
    action: str | None = None
    outcome: str | None = None
    dataset: str | None = Field(
        None,
        description="A folder's or view's table. It finds reads of it, also through views, and "
        "changes to it and to its project, its vendor and their readers.",
    )
    kind: Kind | None = None
    start: datetime | None = Field(None, alias="from", description="A time, or a day in UTC.")
    end: datetime | None = Field(None, alias="to", description="A time, or a whole day in UTC.")
    format: Literal["json", "csv"] = Field("json", description="CSV has every entry that matches.")

    @field_validator("start", "end", mode="before")
    @classmethod
    def _read_time(cls, sent: str, field: ValidationInfo) -> datetime:
        # Pydantic would take 2026 for a count of seconds, and a day for its first moment.
        is_last_day = field.field_name == "end" and re.fullmatch(r"[\d-]+", sent)
        try:
            at = datetime.fromisoformat(f"{sent}T23:59:59.999999" if is_last_day else sent)
            return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise ValueError("Give a day such as 2026-01-31, or a time in ISO 8601") from None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("`from` must not be later than `to`")
        return self

    def entries(self) -> Select[AuditEntry]:
        texts = (AuditEntry.actor, AuditEntry.action, AuditEntry.outcome, fixed_words())
        rows = select(AuditEntry).where(matching(self.q, *texts, AuditEntry.detail.cast(Text)))
        if self.dataset is not None:
            rows = rows.where(audit.concerns(self.dataset))
        if self.kind:
            rows = rows.where(AuditEntry.action.in_(list(SENTENCES[self.kind])))
        if self.start:
            rows = rows.where(AuditEntry.at >= self.start)
        if self.end:
            rows = rows.where(AuditEntry.at <= self.end)
        exact = self.model_dump(include={"actor", "action", "outcome"}, exclude_none=True)
        return rows.filter_by(**exact)


class AuditOut(Model):
    id: int
    at: datetime
    actor: str
    action: str
    outcome: str
    summary: str = Field(description="The entry in words.")
    datasets: list[str] = Field(description="Tables, `VENDOR__PROJECT`, `VENDOR`, or `*` for all.")
    detail: dict[str, Any]

    @classmethod
    def of(cls, entry: AuditEntry) -> Self:
        stored = {name: getattr(entry, name) for name in _COLUMNS if name != "summary"}
        return cls(**stored, summary=in_words(entry).summary)


@api.get("/audit", responses={200: json_or_files(Listing[AuditOut], "items", "text/csv")})
@requires(Action.OVERSEE)
def list_audit(query: AuditSearch) -> Response:
    """List sign-ins, changes, removals, downloads and queries, newest first."""
    rows = query.entries()
    if query.format == "csv":
        transfers.admit()
    with transaction() as session:
        end_abandoned(session)
        if query.format == "csv":
            about = [] if query.dataset is None else [audit.table_of(query.dataset)]
            audit.record(session, actor().email, "download:audit", audit.OK, about=about)
            chunks = csv_chunks(_COLUMNS, _batches(rows, actor()), bom=query.bom)
            return attachment(chunks, "audit-log.csv", "text/csv")
        page = page_of(
            session, rows, AuditEntry.id, cursor=query.cursor, limit=query.limit, descending=True
        )
    return listing(map(AuditOut.of, page.items), page.next)


def _batches(rows: Select[AuditEntry], reader: Actor) -> Iterator[list[list[object]]]:
    """A transaction for each batch, so that a slow download holds no connection."""
    cursor: str | None = ""
    while cursor is not None:
        with transaction() as session:
            require_role(reload_actor(session, reader), Action.OVERSEE)
            page = page_of(
                session, rows, AuditEntry.id, cursor=cursor, limit=_ROWS_AT_ONCE, descending=True
            )
        yield [list(AuditOut.of(each).model_dump(mode="json").values()) for each in page.items]
        cursor = page.next
