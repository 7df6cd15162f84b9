"""Admins' pages of people, their grants and their groups."""

import uuid
from typing import Any

from flask import Blueprint, request, url_for
from sqlalchemy import Text, select
from sqlalchemy.orm import Session
from wtforms import (
    BooleanField,
    EmailField,
    RadioField,
    SelectField,
    SelectMultipleField,
    StringField,
)
from wtforms.validators import DataRequired, InputRequired
from wtforms.widgets import CheckboxInput

from lakedock.access import (
    Action,
    grants,
    project_for,
    sign_in,
    user_for,
    users,
    vendor_for,
)
from lakedock.access.groups import Group, groups_in_use
from lakedock.access.policy import require_role
from lakedock.alerts.invitations import email_invitation
from lakedock.schema.wording import counted
from registry_schema import Grant, Project, Role, User, Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.resubmission import took_effect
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
    known_groups = SelectMultipleField(
        "Groups",
        description="Members read in clear the personal fields that a contract opens to the group.",
        option_widget=CheckboxInput(),
        validate_choice=False,  # A group's last member may have left since the page was shown.
    )
    groups = StringField("New groups", description="With commas between.")

    def offer_choices(self, session: Session) -> None:
        groups = groups_in_use(session)
        self.known_groups.choices = [(group.name, _label(group)) for group in groups.values()]
        ticked = (groups.get(name.casefold(), Group(name)) for name in self.known_groups.data or ())
        self.known_groups.data = [group.name for group in ticked]
        vendors = session.execute(select(Vendor.code, Vendor.name).order_by(Vendor.name))
        self.vendor.choices = {"": "No vendor"} | dict(vendors.all())

    def values(self) -> dict[str, Any]:
        role, typed = Role(self.role.data), (self.groups.data or "").split(",")
        return {
            "email": self.email.data,
            "role": role,
            "vendor": self.vendor.data if role is Role.VENDOR else None,
            "groups": [*self.known_groups.data, *filter(str.strip, typed)],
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
    groups = groups_in_use(session)
    if name := request.args.get("group"):
        rows = rows.where(User.email.in_(groups.get(name.casefold(), Group(name)).members))
    page = page_of(session, rows, User.email)
    return render("admin/people.html", page=page, groups=groups.values())


@pages.route("/new", methods=GET_POST)
@in_transaction
def invite(session: Session) -> Reply:
    vendor = request.args.get("vendor", "")
    form = PersonForm(vendor=vendor, role="vendor" if vendor else None)
    form.offer_choices(session)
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
        known_groups=user.groups,
        active=user.active,
    )
    form.offer_choices(session)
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


def _label(group: Group) -> str:
    opens = counted(len(group.fields), "personal field") if group.fields else "no personal field"
    return f"{group.name}: opens {opens}"


def _scope(session: Session, choice: str) -> Vendor | Project:
    vendor, _, project = choice.partition("/")
    if project:
        return project_for(session, actor(), Action.MANAGE_PEOPLE, vendor, project)
    return vendor_for(session, actor(), Action.MANAGE_PEOPLE, vendor)


def _render_invitation(session: Session, user: User) -> Reply:
    secret = sign_in.invite(session, user, by=actor().email)
    email_invitation(session, secret, by=actor().email)
    took_effect()
    link = url_for("account.accept_invitation", secret=secret, _external=True)
    return render("admin/invitation.html", user=user, link=link, days=sign_in.INVITATION_TTL.days)
