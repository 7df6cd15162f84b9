"""The part of a file's page that shows what it changed."""

from contextlib import suppress
from dataclasses import dataclass, field

from flask import request

from lakedock.errors import ConflictError, LakedockError
from lakedock.registry.db import transaction
from lakedock.sql.changes import Change, Comparison
from registry_schema import File
from registry_schema.changes import ChangeKind
from webapp.auth import actor

_SHOWN = 25
_MOST_TELLING_FIRST = (ChangeKind.CHANGED, ChangeKind.REMOVED, ChangeKind.ADDED)


@dataclass
class ChangesPanel:
    compared: Comparison
    kind: ChangeKind | None = None  # With none, no rows are listed.
    rows: list[Change] = field(default_factory=list)
    next: int | None = None
    error: str | None = None


def changes_panel(file: File) -> ChangesPanel | None:
    """The counts come from the registry, so they show even while Trino is down."""
    with suppress(ConflictError):
        with transaction() as session:
            panel = ChangesPanel(Comparison.of(session, session.get_one(File, file.id)))
        if panel.compared.against:
            _add_rows(panel)
        return panel
    return None


def _add_rows(panel: ChangesPanel) -> None:
    kinds = [kind for kind in _MOST_TELLING_FIRST if panel.compared.counts[kind]]
    if not kinds:
        return
    panel.kind = next((kind for kind in kinds if kind == request.args.get("kind")), kinds[0])
    listed = panel.compared.listed(panel.kind)
    start = request.args.get("from", 0, type=int)
    start = start if 0 <= start < len(listed) else 0
    panel.next = start + _SHOWN if start + _SHOWN < len(listed) else None
    try:
        panel.rows = panel.compared.read(actor(), listed[start : start + _SHOWN])
    except LakedockError as error:
        panel.error = error.message
