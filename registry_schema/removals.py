"""The receipts of removed vendors, projects and folders."""

from typing import Any

from sqlalchemy.orm import Mapped

from registry_schema.base import Base, Now, Serial, UuidKey


class Removal(Base):
    """It has a job for each folder that it erases, and one for each project's inbox."""

    __tablename__ = "removals"

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    path: Mapped[str]  # The one, two or three codes of what was removed.
    inventory: Mapped[dict[str, Any]]  # Codes and counts, and nothing that was in a file.
    created_by: Mapped[str]
    created_at: Mapped[Now]
