"""The vendor, projects and folders that one removal covers."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Select, Text, or_, select
from sqlalchemy.dialects.postgresql import array
from sqlalchemy.orm import Session

from registry_schema import Base, Folder, Job, Project, Token, User, Vendor

Removable = Vendor | Project | Folder

REMOVED_NAME = "(removed)"


@dataclass(frozen=True)
class Reach:
    """What is removed at each level. A level above what was named is empty."""

    vendors: Sequence[Vendor]
    projects: Sequence[Project]
    folders: Sequence[Folder]

    @classmethod
    def of(cls, session: Session, named: Removable) -> Self:
        if isinstance(named, Folder):
            return cls([], [], [named])
        is_in = (
            Project.vendor_id == named.id if isinstance(named, Vendor) else Project.id == named.id
        )
        projects = select(Project).where(is_in, Project.removed_at.is_(None))
        below = select(Folder).join(Project).where(is_in, Folder.removed_at.is_(None))
        return cls(
            [named] if isinstance(named, Vendor) else [],
            session.scalars(projects.order_by(Project.code)).all(),
            session.scalars(below.order_by(Project.code, Folder.code)).all(),
        )

    @classmethod
    def of_job(cls, session: Session, job: Job) -> Self:
        """The one folder that a removal's job erases, or else the project whose inbox it does."""
        if job.folder_id:
            return cls([], [], [session.get_one(Folder, job.folder_id)])
        vendor, code = job.target.split("__")
        project = select(Project).join(Vendor).where(Vendor.code == vendor, Project.code == code)
        return cls([], [session.scalars(project).one()], [])

    def covers(self, model: type[Base]) -> ColumnElement[bool]:
        """True for the rows of a table whose `vendor_id`, `project_id` or `folder_id` goes."""
        levels: dict[str, Sequence[Removable]] = {
            "vendor_id": self.vendors,
            "project_id": self.projects,
            "folder_id": self.folders,
        }
        columns = model.__table__.columns
        first, *rest = (
            columns[name].in_([each.id for each in rows])
            for name, rows in levels.items()
            if name in columns
        )
        return or_(first, *rest)

    @property
    def user_ids(self) -> Select[uuid.UUID]:
        return select(User.id).where(self.covers(User))

    @property
    def scopes(self) -> list[str]:
        return [s for f in self.folders for s in (f"upload:{f.path}", f"read:{f.table}")]

    @property
    def covers_token(self) -> ColumnElement[bool]:
        has_scope: ColumnElement[bool] = Token.scopes.has_any(array(self.scopes, type_=Text))
        return Token.revoked_at.is_(None) & (Token.user_id.in_(self.user_ids) | has_scope)


def path_of(named: Removable) -> str:
    if isinstance(named, Folder):
        return named.path
    return named.code if isinstance(named, Vendor) else f"{named.vendor.code}/{named.code}"
