"""Vendors and their projects."""

from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field

from lakedock.access import Action, hierarchy, project_for, vendor_for
from lakedock.access.policy import visible_projects, visible_vendors
from lakedock.registry.db import transaction
from registry_schema import Project, Vendor
from webapp.api.base import (
    UNCHANGED,
    JsonBody,
    Listing,
    Model,
    SearchParams,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.paging import matching, page_of

api = blueprint("hierarchy")


class Named(JsonBody):
    code: str = Field(description="Permanent. 3 to 30 of a-z, 0-9 and _.", examples=["north_2024"])
    name: str


class NewProject(Named):
    vendor: str


class Renaming(JsonBody):
    code: str | None = Field(None, description=UNCHANGED)
    name: str


class ProjectRenaming(Renaming):
    vendor: str | None = Field(None, description=UNCHANGED)


class ByVendor(Model):
    vendor: str


class ByProject(ByVendor):
    project: str


class ProjectSearch(SearchParams):
    vendor: str | None = None


class VendorOut(Model):
    code: str
    name: str
    created_at: datetime

    @classmethod
    def of(cls, vendor: Vendor) -> Self:
        return cls(code=vendor.code, name=vendor.name, created_at=vendor.created_at)


class ProjectOut(Model):
    vendor: str
    code: str
    name: str
    created_at: datetime

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls(
            vendor=project.vendor.code,
            code=project.code,
            name=project.name,
            created_at=project.created_at,
        )


@api.get("/vendors", responses={200: Listing[VendorOut]})
def list_vendors(query: SearchParams) -> Response:
    """List the vendors that you can see."""
    rows = visible_vendors(actor()).where(matching(query.q, Vendor.code, Vendor.name))
    with transaction() as session:
        page = page_of(session, rows, Vendor.code, cursor=query.cursor, limit=query.limit)
        return listing(map(VendorOut.of, page.items), page.next)


@api.post("/vendors", responses={201: VendorOut})
@requires(Action.MANAGE_HIERARCHY)
def create_vendor(body: Named) -> Response:
    """Add a vendor."""
    with transaction() as session:
        vendor = hierarchy.create_vendor(session, body.code, body.name, by=actor().email)
        return respond(VendorOut.of(vendor), 201)


@api.patch("/vendors/<vendor>", responses={200: VendorOut})
@requires(Action.MANAGE_HIERARCHY)
def rename_vendor(path: ByVendor, body: Renaming) -> Response:
    """Change a vendor's display name."""
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, path.vendor)
        body.check_unchanged(code=path.vendor)
        hierarchy.rename(session, vendor, body.name, by=actor().email)
        return respond(VendorOut.of(vendor))


@api.get("/projects", responses={200: Listing[ProjectOut]})
def list_projects(query: ProjectSearch) -> Response:
    """List the projects that you can see."""
    rows = visible_projects(actor()).where(matching(query.q, Project.code, Project.name))
    if query.vendor is not None:
        rows = rows.where(Vendor.code == query.vendor)
    with transaction() as session:
        page = page_of(
            session, rows, Vendor.code, Project.code, cursor=query.cursor, limit=query.limit
        )
        return listing(map(ProjectOut.of, page.items), page.next)


@api.post("/projects", responses={201: ProjectOut})
@requires(Action.MANAGE_HIERARCHY)
def create_project(body: NewProject) -> Response:
    """Add a project to a vendor."""
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, body.vendor)
        project = hierarchy.create_project(session, vendor, body.code, body.name, by=actor().email)
        return respond(ProjectOut.of(project), 201)


@api.patch("/projects/<vendor>/<project>", responses={200: ProjectOut})
@requires(Action.MANAGE_HIERARCHY)
def rename_project(path: ByProject, body: ProjectRenaming) -> Response:
    """Change a project's display name."""
    with transaction() as session:
        project = project_for(session, actor(), Action.MANAGE_HIERARCHY, path.vendor, path.project)
        body.check_unchanged(vendor=path.vendor, code=path.project)
        hierarchy.rename(session, project, body.name, by=actor().email)
        return respond(ProjectOut.of(project))
