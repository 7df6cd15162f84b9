"""Which of Trino's catalogs, schemas and tables someone may name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple, Self

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.access.policy import readable_folders
from lakedock.access.views import ViewAccess
from lakedock.names import CATALOG, VIEW_PREFIX, Layer
from lakedock.sql.errors import RefusedError
from registry_schema import AuditEntry

_LAYERS = {(CATALOG, layer.value) for layer in Layer}
# Clients list tables through these schemas. Trino's access rules hide other people's tables there.
_METADATA_SCHEMAS = {
    (CATALOG, "information_schema"),
    ("system", "information_schema"),
    ("system", "jdbc"),
    ("system", "metadata"),
}

_CHANGES_OF_ACCESS = ("grant:add", "grant:revoke", "user:update", "view:share", "view:transfer")
_LATEST = select(AuditEntry).order_by(AuditEntry.id.desc()).limit(200).subquery()
_RECENT_CHANGES = select(_LATEST.c.id).where(
    _LATEST.c.action.in_(_CHANGES_OF_ACCESS),
    _LATEST.c.at > func.now() - timedelta(seconds=3),
)


class TableName(NamedTuple):
    catalog: str
    schema: str
    table: str

    def __str__(self) -> str:
        return ".".join(self)

    @property
    def is_metadata(self) -> bool:
        return (self.catalog, self.schema) in _METADATA_SCHEMAS


@dataclass(frozen=True)
class Rights:
    tables: frozenset[str]
    is_admin: bool = False
    # The ids of the audit entries for any user's changes of access in the last few seconds.
    recent_changes: tuple[int, ...] = field(default=(), compare=False)
    # The views that they can see but not read, each with the reason.
    closed_views: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, session: Session, actor: Actor) -> Self:
        access = ViewAccess.of(session, actor)
        faults = {view.table: access.why_closed(view) for view in access.seen_by(actor)}
        return cls(
            readable_folders(session, actor) | access.open_to(actor),
            actor.is_admin,
            tuple(session.scalars(_RECENT_CHANGES)),
            {table: fault for table, fault in faults.items() if fault},
        )

    def require(self, name: TableName) -> None:
        if name.is_metadata:
            return
        table, dollar, _ = name.table.partition("$")
        if table not in self.tables and table in self.closed_views:
            raise RefusedError(f"{table} cannot be read. {self.closed_views[table]}")
        # Views can be closed even to admins. Any other name passes for an admin, so that Trino can
        # report a misspelt one.
        is_readable = table in self.tables or (self.is_admin and not table.startswith(VIEW_PREFIX))
        if (name.catalog, name.schema) not in _LAYERS or not is_readable:
            raise RefusedError(
                f"The table {name} does not exist, or you may not read it. Check its name with "
                "SHOW TABLES FROM gold, or ask an admin for a grant."
            )
        if dollar and not self.is_admin:
            raise RefusedError("Only admins may read $ tables, since they show archived rows.")


def require_namespace(catalog: str, schema: str | None = None) -> None:
    """Refuse a catalog or schema that users may not name. The list is the same for every user."""
    if not any(catalog == c and schema in (None, s) for c, s in _LAYERS | _METADATA_SCHEMAS):
        namespace = catalog if schema is None else f"{catalog}.{schema}"
        raise RefusedError(
            f"{namespace} does not exist, or you may not read it. The catalog is {CATALOG}, and "
            f"its schemas are {', '.join(Layer)}."
        )
