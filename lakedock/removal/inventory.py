"""What goes with a vendor, project or folder. A dry run and a receipt both list this."""

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from lakedock.registry import folders
from lakedock.registry.views import load_graph
from lakedock.removal import inbox
from lakedock.removal.reach import Reach, Removable, path_of
from registry_schema import (
    Base,
    Expectation,
    File,
    Folder,
    Grant,
    Source,
    SshKey,
    Status,
    Token,
    User,
)
from registry_schema.inbox import PgpKey, Route


class _Listed(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class FolderContent(_Listed):
    path: str
    files: int = Field(description="Those that were not deleted before.")
    bytes: int = Field(description="Of their originals.")
    rows: int = Field(description="As they were read.")


class Inventory(_Listed):
    """A receipt keeps it for good, so it holds codes and counts, and no file's name or content."""

    projects: list[str]
    folders: list[FolderContent]
    users: list[str] = Field(description="The vendor's people, who are switched off.")
    grants: int
    tokens: int = Field(description="Those that are revoked, or that lose a scope.")
    ssh_keys: int
    pgp_keys: int
    sources: int
    routes: int
    expectations: int
    inbox_objects: int = Field(description="Parts that wait, and uploads that are kept as sent.")
    views: list[str] = Field(description="Those that break. Their tables are dropped.")
    rebuilt_views: list[str] = Field(description="Those that read these folders in the past.")
    foreign_keys: list[str] = Field(description="Other folders whose contract points here.")
    legal_holds: list[str] = Field(description="Any of these folders stops the removal.")


def inventory_of(session: Session, named: Removable) -> Inventory:
    reach, graph = Reach.of(session, named), load_graph(session)
    tables = {folder.table for folder in reach.folders}
    broken = {graph.views[reader] for table in tables for reader in graph.downstream(table)}
    traced = {view for view in graph.views.values() if not tables.isdisjoint(view.traces)}
    affected = {*reach.folders, *session.scalars(inbox.sharing_folders(reach))}

    def count(model: type[Base], condition: ColumnElement[bool] | None = None) -> int:
        condition = reach.covers(model) if condition is None else condition
        return session.execute(
            select(func.count()).select_from(model).where(condition)
        ).scalar_one()

    return Inventory(
        projects=[path_of(project) for project in reach.projects],
        folders=_contents(session, reach),
        users=sorted(session.scalars(select(User.email).where(reach.covers(User)))),
        grants=count(Grant),
        tokens=count(Token, reach.covers_token),
        ssh_keys=count(SshKey, SshKey.user_id.in_(reach.user_ids)),
        pgp_keys=count(PgpKey),
        sources=count(Source),
        routes=count(Route),
        expectations=count(Expectation),
        inbox_objects=inbox.count_objects(session, reach),
        views=sorted(view.name for view in broken),
        rebuilt_views=sorted(view.name for view in traced - broken),
        foreign_keys=[] if reach.vendors else _children(session, reach),
        legal_holds=sorted(folder.path for folder in affected if folder.legal_hold_at),
    )


def _contents(session: Session, reach: Reach) -> list[FolderContent]:
    totals = (
        select(File.folder_id, func.count(), func.sum(File.size), func.sum(File.rows_read))
        .where(reach.covers(File), File.status != Status.DELETED)
        .group_by(File.folder_id)
    )
    by_folder = {id: figures for id, *figures in session.execute(totals)}
    return [
        FolderContent(path=folder.path, files=files, bytes=size, rows=rows)
        for folder in reach.folders
        for files, size, rows in [by_folder.get(folder.id, (0, 0, 0))]
    ]


def _children(session: Session, reach: Reach) -> list[str]:
    children: set[Folder] = set()
    for folder in reach.folders:
        contract = folders.contract_of(session, folder)
        names = {folder.table, *(contract.known_as if contract else ())}
        children.update(folders.children_of(session, folder, names))
    return sorted(child.path for child in children.difference(reach.folders))
