"""Admins' pages of vendors and projects."""

import uuid
from collections.abc import Iterable

from flask import Blueprint, request, url_for
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from lakedock.access import Action, hierarchy, project_for, require, vendor_for
from lakedock.access.policy import visible_vendors
from registry_schema import Folder, Project, User, Vendor
from webapp.auth import actor
from webapp.paging import Key, matching
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, search, success
from webapp.site.forms import Form, RenameForm, code_field, name_field

pages = Blueprint("hierarchy", __name__, url_prefix="/admin/vendors")


class VendorForm(Form):
    name = name_field("Vendor name")
    code = code_field("vendor", "Vendor code")


class ProjectForm(Form):
    name = name_field("Project name")
    code = code_field("project", "Project code")


@pages.route("", methods=GET_POST)
@in_transaction
def vendors(session: Session) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    form = VendorForm()
    if form.is_valid():
        with form.catch_errors(session, fallback="code"):
            added = hierarchy.create_vendor(
                session, form.code.data, form.name.data, by=actor().email
            )
            return success("The vendor is added. Give it a project.", _vendor_url(added))
    rows = visible_vendors(actor()).where(matching(search(), Vendor.code, Vendor.name))
    page = page_of(session, rows, Vendor.code)
    return render(
        "admin/vendors.html",
        form=form,
        page=page,
        projects=_count_by(session, Project.vendor_id, page.items, Project.removed_at.is_(None)),
        people=_count_by(session, User.vendor_id, page.items),
    )


@pages.route("/<code>", methods=GET_POST)
@in_transaction
def vendor(session: Session, code: str) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    found = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, code)
    form, rename_form = ProjectForm(), RenameForm(new_name=found.name)
    if rename_form.is_valid():
        hierarchy.rename(session, found, rename_form.new_name.data, by=actor().email)
        return success("The vendor is renamed.", request.path)
    if form.is_valid():
        with form.catch_errors(session, fallback="code"):
            hierarchy.create_project(
                session, found, form.code.data, form.name.data, by=actor().email
            )
            return success("The project is added.", request.path)
    rows = select(Project).filter_by(vendor_id=found.id, removed_at=None)
    page = page_of(
        session, rows.where(matching(search(), Project.code, Project.name)), Project.code
    )
    return render(
        "admin/vendor.html",
        vendor=found,
        form=form,
        rename_form=rename_form,
        page=page,
        folders=_count_by(session, Folder.project_id, page.items, Folder.removed_at.is_(None)),
    )


@pages.route("/<vendor>/<code>", methods=GET_POST)
@in_transaction
def project(session: Session, vendor: str, code: str) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    found = project_for(session, actor(), Action.MANAGE_HIERARCHY, vendor, code)
    rename_form = RenameForm(new_name=found.name)
    if rename_form.is_valid():
        hierarchy.rename(session, found, rename_form.new_name.data, by=actor().email)
        return success("The project is renamed.", _vendor_url(found.vendor))
    return render("admin/project.html", project=found, rename_form=rename_form)


def _vendor_url(vendor: Vendor) -> str:
    return url_for(".vendor", code=vendor.code)


def _count_by(
    session: Session, parent: Key, parents: Iterable[Vendor | Project], *only: ColumnElement[bool]
) -> dict[uuid.UUID, int]:
    counts = select(parent, func.count()).where(parent.in_([each.id for each in parents]))
    return dict(session.execute(counts.where(*only).group_by(parent)).all())
