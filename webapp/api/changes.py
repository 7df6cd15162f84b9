"""What a file changed against the file before it."""

import uuid
from typing import Any

from flask import Response
from pydantic import Field

from lakedock.access import Action, file_for
from lakedock.errors import InvalidError
from lakedock.registry.db import transaction
from lakedock.sql.changes import Comparison
from lakedock.sql.sealing import seal, unseal
from registry_schema.changes import MOST_ROWS_KEPT, ChangeKind
from webapp.api.base import FILE, ById, Model, Paging, blueprint, respond
from webapp.auth import actor

api = blueprint("changes")


class ChangeSearch(Paging):
    kind: ChangeKind | None = None


class ChangeCounts(Model):
    added: int
    changed: int
    removed: int


class ChangeOut(Model):
    kind: ChangeKind
    key: dict[str, Any]
    row: int | None = Field(description="Its number in this file.")
    old_file: uuid.UUID | None
    old_row: int | None
    old: dict[str, Any] | None
    new: dict[str, Any] | None
    differs: list[str] = Field(description="The columns whose values differ as you see them.")
    under_mask: bool = Field(description="The change lies in one of `maskedColumns`.")


class ChangesOut(Model):
    counts: ChangeCounts
    against: uuid.UUID | None = Field(description="The file before. The first has none.")
    masked_columns: list[str] = Field(description="Values that look alike here may differ.")
    capped: bool = Field(description=f"Only {MOST_ROWS_KEPT:,} rows of each kind are listed.")
    items: list[ChangeOut]
    next: str | None


@api.get(f"{FILE}/changes", responses={200: ChangesOut})
def list_changes(path: ById, query: ChangeSearch) -> Response:
    """Compare a file with the one before it, key by key, in a folder with a key."""
    with transaction() as session:
        compared = Comparison.of(session, file_for(session, actor(), Action.READ, path.id))
    against = compared.against.id if compared.against else None
    purpose = f"changes {path.id} {against} {query.kind} {sorted(compared.counts.items())}"
    position = unseal(purpose, query.cursor) if query.cursor else [0]
    if position is None:
        raise InvalidError(
            "This cursor is not of this list, or the list has changed. Start again from the "
            "first page.",
            code="invalid_cursor",
        )
    listed, [start] = compared.listed(query.kind), position
    end = start + query.limit
    changes = compared.read(actor(), listed[start:end])
    return respond(
        ChangesOut(
            counts=ChangeCounts(**compared.counts),
            against=against,
            masked_columns=compared.masked,
            capped=compared.is_capped(query.kind),
            items=[ChangeOut.model_validate(vars(each)) for each in changes],
            next=seal(purpose, [end]) if end < len(listed) else None,
        )
    )
