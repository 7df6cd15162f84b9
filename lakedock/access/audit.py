"""The permanent record of sign-ins, changes, removals, downloads and queries."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement
from sqlalchemy.dialects.postgresql import array
from sqlalchemy.orm import Session

from lakedock.errors import InvalidError
from lakedock.names import VIEW_PREFIX, FolderPath, is_code
from lakedock.registry.views import is_view, source_folders
from registry_schema import AuditEntry

OK = "ok"
REFUSED = "refused"
FAILED = "failed"

LOCAL_ACTOR = "local"  # Whoever runs a command on the machine that holds the registry.
PROVIDER = "single sign-on"  # The actor of the changes that a provider's claims make.
EVERY_DATASET = "*"

_TABLE = re.compile(r"[a-z0-9_]+__[a-z0-9_]+")


def record(session: Session, actor: str, action: str, outcome: str, **detail: object) -> None:
    """Add an entry. It can never be erased, so `detail` must hold no secret and no cell value.

    The entry commits with `session`, so record a refusal in a transaction that is not rolled back.
    It is filed under the datasets that these keys name: `folder` and `folders` (paths), `tables`,
    `fields`, `scopes`, `view`, and else `project` (a path, or a code of `vendor`) or `vendor`.
    """
    record_for(session, (), actor, action, outcome, detail)


def record_for(
    session: Session,
    datasets: Iterable[str],
    actor: str,
    action: str,
    outcome: str,
    detail: dict[str, object],
) -> None:
    """Add an entry, and file it under `datasets` as well as under those that it names."""
    stored = to_jsonable_python(detail)
    names = {*datasets, *_named(stored)}
    # A view's sources change, so the folders behind it are noted now.
    names |= source_folders(session, filter(is_view, names))
    session.add(
        AuditEntry(
            actor=actor, action=action, outcome=outcome, detail=stored, datasets=sorted(names)
        )
    )


def table_of(dataset: str) -> str:
    """`dataset` is a table, with or without its layer, or a folder's path."""
    table = dataset.strip().lower().rpartition(".")[2].replace("/", "__")
    is_a_view = is_view(table) and is_code(table.removeprefix(VIEW_PREFIX))
    if not (is_a_view or FolderPath.from_table(table)):
        raise InvalidError(
            "Name a dataset by its table, such as acme__sales__orders or view__totals.",
            code="invalid_dataset",
        )
    return table


def concerns(dataset: str) -> ColumnElement[bool]:
    """True for the entries about a folder or view, or about a project or vendor as its whole."""
    table = table_of(dataset)
    path = FolderPath.from_table(table)
    wider = [f"{path.vendor}__{path.project}", path.vendor] if path else []
    found: ColumnElement[bool] = AuditEntry.datasets.has_any(array([table, *wider, EVERY_DATASET]))
    return found


def _named(detail: dict[str, Any]) -> Iterator[str]:
    text = str([detail.get(key) for key in ("folder", "folders", "tables", "fields", "scopes")])
    tables = _TABLE.findall(text.replace("/", "__"))
    yield from tables
    if view := detail.get("view"):
        yield f"{VIEW_PREFIX}{view}"
    vendor, project = detail.get("vendor"), str(detail.get("project") or "")
    if tables:
        return
    if "/" in project:
        yield project.replace("/", "__")
    elif vendor:
        yield f"{vendor}__{project}" if project else str(vendor)
