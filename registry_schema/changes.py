"""What a file changed against the file before it, in a folder with a key."""

import uuid
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from registry_schema.base import Base

MOST_ROWS_KEPT = 5000  # Of each kind. The counts are always whole.


class ChangeKind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


class FileChanges(Base):
    """It points at silver's rows, and holds none of their values."""

    __tablename__ = "file_changes"

    file_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("files.id"), primary_key=True)
    against_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"))
    counts: Mapped[dict[str, Any]]  # By kind.
    # Each is a kind, the new row's number, and the old row's file and number. A row that a file
    # lacks has no new row, and one that is added has no old row.
    rows: Mapped[list[list[Any]]] = mapped_column(JSONB, deferred=True)
