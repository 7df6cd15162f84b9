"""The audit log."""

from datetime import datetime
from typing import Any

from flask import Response
from sqlalchemy import Select, Text, select

from lakedock.access import Action
from lakedock.registry.db import transaction
from registry_schema import AuditEntry
from webapp.api.base import Listing, Model, SearchParams, blueprint, listing, requires
from webapp.paging import matching, page_of

api = blueprint("audit")


class AuditSearch(SearchParams):
    actor: str | None = None
    action: str | None = None
    outcome: str | None = None


class AuditOut(Model):
    id: int
    at: datetime
    actor: str
    action: str
    outcome: str
    detail: dict[str, Any]


@api.get("/audit", responses={200: Listing[AuditOut]})
@requires(Action.OVERSEE)
def list_audit(query: AuditSearch) -> Response:
    """List sign-ins, changes of access, downloads and queries, newest first."""
    exact = query.model_dump(include={"actor", "action", "outcome"}, exclude_none=True)
    rows = entries_matching(query.q).filter_by(**exact)
    with transaction() as session:
        page = page_of(
            session, rows, AuditEntry.id, cursor=query.cursor, limit=query.limit, descending=True
        )
    entries = (AuditOut.model_validate(entry, from_attributes=True) for entry in page.items)
    return listing(entries, page.next)


def entries_matching(search: str | None) -> Select[AuditEntry]:
    texts = (AuditEntry.actor, AuditEntry.action, AuditEntry.outcome, AuditEntry.detail.cast(Text))
    return select(AuditEntry).where(matching(search, *texts))
