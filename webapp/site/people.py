"""Admins' pages of people, their grants and their groups."""

import uuid
from typing import Any

from flask import Blueprint, request, url_for
from sqlalchemy import Text, func, select
from sqlalchemy.orm import Session
from wtforms import BooleanField, EmailField, RadioField, SelectField, StringField
from wtforms.validators import DataRequired, InputRequired

from lakedock.access import (
    Action,
    grants,
    project_for,
    sign_in,
    user_for,
    users,
    vendor_for,
)
from lakedock.access.policy import require_role
from registry_schema import Grant, Project, Role, User, Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.site.account import TokenForm, token_section
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, search, success
from webapp.site.forms import Form

pages = Blueprint("people", __name__, url_prefix="/admin/people")

_FIELDS = {"invalid_vendor": "vendor", "invalid_groups": "groups", "last_admin": "role"}


@pages.before_request
def _admins_only() -> None:
    require_role(actor(), Action.MANAGE_PEOPLE)


class PersonForm(Form):
    email = EmailField("Email address", [DataRequired("Enter an email address.")])
    role = RadioField(
        "Role",
        [InputRequired("Choose a role.")],
        choices={
            "vendor": "Vendor: uploads files for one vendor",
            "analyst": "Analyst: queries the datasets granted to them",
            "admin": "Admin: sees and manages everything",
        },
    )
    vendor = SelectField("Works for", default="", description="For the vendor role only.")
    groups = StringField(
        "Groups",
        description="With commas between. Members read in clear the personal fields that a "
        "contract opens to the group.",
    )

    def offer_vendors(self, session: Session) -> None:
        vendors = session.execute(select(Vendor.code, Vendor.name).order_by(Vendor.name))
        self.vendor.choices = {"": "No vendor"} | dict(vendors.all())

    def values(self) -> dict[str, Any]:
        role = Role(self.role.data)
        return {
            "email": self.email.data,
            "role": role,
            "vendor": self.vendor.data if role is Role.VENDOR else None,
            "groups": [group for group in (self.groups.data or "").split(",") if group.strip()],
        }


class EditPersonForm(PersonForm):
    active = BooleanField("Active: can sign in and use tokens")


class GrantForm(Form):
    scope = SelectField("Give access to", [InputRequired("Choose a project or a vendor.")])

    def offer_scopes(self, session: Session) -> None:
        found = select(Vendor.code, Vendor.name, Project.code, Project.name).outerjoin(Project)
        choices = {"": "Choose…"}
        for vendor, vendor_name, project, name in session.execute(
            found.order_by(Vendor.name, Vendor.code, Project.name)
        ):
            choices.setdefault(vendor, f"{vendor_name}: all projects, future ones too")
            if project:
                choices[f"{vendor}/{project}"] = f"{vendor_name}: {name}"
        self.scope.choices = choices


@pages.get("")
@in_transaction
def people(session: Session) -> Reply:
    texts = (User.email, User.role.cast(Text), Vendor.name, Vendor.code, User.groups.cast(Text))
    rows = select(User).outerjoin(Vendor).where(matching(search(), *texts))
    if group := request.args.get("group"):
        rows = rows.where(User.groups.has_key(group))
    memberships = select(func.jsonb_array_elements_text(User.groups).label("name")).subquery()
    sizes = select(memberships.c.name, func.count()).group_by("name").order_by("name")
    page = page_of(session, rows, User.email)
    return render("admin/people.html", page=page, groups=session.execute(sizes).all())


@pages.route("/new", methods=GET_POST)
@in_transaction
def invite(session: Session) -> Reply:
    vendor = request.args.get("vendor", "")
    form = PersonForm(vendor=vendor, role="vendor" if vendor else None)
    form.offer_vendors(session)
    if form.is_valid():
        with form.catch_errors(session, fallback="email", **_FIELDS):
            user = users.create_user(session, **form.values(), by=actor().email)
            return _render_invitation(session, user)
    return render("admin/invite.html", form=form)


@pages.route("/<uuid:id>", methods=GET_POST)
@in_transaction
def person(session: Session, id: uuid.UUID) -> Reply:
    user = user_for(session, actor(), Action.MANAGE_PEOPLE, id)
    form = EditPersonForm(
        email=user.email,
        role=user.role.value,
        vendor=user.vendor.code if user.vendor else "",
        groups=", ".join(user.groups),
        active=user.active,
    )
    form.offer_vendors(session)
    if form.is_valid():
        with form.catch_errors(session, fallback="email", **_FIELDS):
            changes = form.values() | {"active": form.active.data}
            users.update_user(session, user, **changes, by=actor().email)
            return success("The changes are saved, and apply at once.", request.path)

    grant_form = GrantForm()
    grant_form.offer_scopes(session)
    if grant_form.is_valid():
        with grant_form.catch_errors(session, fallback="scope"):
            grants.add_grant(
                session, user, _scope(session, grant_form.scope.data), by=actor().email
            )
            return success("Access is granted.", request.path)
    return render(
        "admin/person.html",
        user=user,
        form=form,
        grant_form=grant_form,
        grants=session.scalars(
            select(Grant).filter_by(user_id=id).order_by(Grant.created_at)
        ).all(),
        **token_section(session, user, TokenForm()),
    )


@pages.post("/<uuid:id>/invitation")
@in_transaction
def invite_again(session: Session, id: uuid.UUID) -> Reply:
    return _render_invitation(session, user_for(session, actor(), Action.MANAGE_PEOPLE, id))


@pages.post("/grants/<uuid:id>/revoke")
@in_transaction
def revoke_grant(session: Session, id: uuid.UUID) -> Reply:
    grant = grants.revoke_grant(session, id, by=actor().email)
    return success("Access is revoked.", url_for(".person", id=grant.user_id))


def _scope(session: Session, choice: str) -> Vendor | Project:
    vendor, _, project = choice.partition("/")
    if project:
        return project_for(session, actor(), Action.MANAGE_PEOPLE, vendor, project)
    return vendor_for(session, actor(), Action.MANAGE_PEOPLE, vendor)


def _render_invitation(session: Session, user: User) -> Reply:
    secret = sign_in.invite(session, user, by=actor().email)
    link = url_for("account.accept_invitation", secret=secret, _external=True)
    return render("admin/invitation.html", user=user, link=link, days=sign_in.INVITATION_TTL.days)
