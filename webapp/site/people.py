"""Admins' pages of people, their grants and their groups."""

import uuid
from collections.abc import Iterable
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

from lakedock.access import Action, grants, sign_in, user_for, users
from lakedock.access.groups import Group, groups_in_use
from lakedock.access.policy import require_role, visible_folders, visible_projects, visible_vendors
from lakedock.alerts.invitations import email_invitation
from lakedock.schema.wording import counted
from registry_schema import Folder, Project, Role, User, Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.resubmission import took_effect
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, search, success
from webapp.site.forms import EditForm, Form, with_code
from webapp.site.token_form import token_section

pages = Blueprint("people", __name__, url_prefix="/admin/people")

_FIELDS = {"invalid_vendor": "vendor", "invalid_groups": "groups", "last_admin": "role"}


@pages.before_request
def _admins_only() -> None:
    require_role(actor(), Action.MANAGE_PEOPLE)


class PersonFields(Form):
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

    def offer_choices(self, session: Session, groups: dict[str, Group]) -> None:
        self.known_groups.choices = [(group.name, _label(group)) for group in groups.values()]
        self.known_groups.data = _as_listed(self.known_groups.data or (), groups)
        vendors = session.scalars(visible_vendors(actor()).order_by(Vendor.name, Vendor.code))
        self.vendor.choices = {"": "No vendor"} | {each.code: with_code(each) for each in vendors}

    def values(self) -> dict[str, Any]:
        role, typed = Role(self.role.data), (self.groups.data or "").split(",")
        return {
            "email": self.email.data,
            "role": role,
            "vendor": self.vendor.data if role is Role.VENDOR else None,
            "groups": [*self.known_groups.data, *filter(str.strip, typed)],
        }


class PersonForm(PersonFields):
    """A new person or service account."""


class EditPersonForm(EditForm, PersonFields):
    active = BooleanField("Active: can sign in and use tokens")


class GrantForm(Form):
    scope = SelectField("Give access to", [InputRequired("Choose a vendor, project or folder.")])

    def offer_scopes(self, session: Session) -> None:
        vendors = {each.code: with_code(each) for each in session.scalars(visible_vendors(actor()))}
        labels = {code: f"{name}: all projects, future ones too" for code, name in vendors.items()}
        projects = visible_projects(actor()).with_only_columns(
            Vendor.code, Project.code, Project.name
        )
        for vendor, project, name in session.execute(projects):
            labels[f"{vendor}/{project}"] = f"{vendors[vendor]}: {name}"
        folders = visible_folders(actor()).with_only_columns(
            Vendor.code, Project.code, Folder.code, Folder.name
        )
        for vendor, project, folder, name in session.execute(folders):
            labels[f"{vendor}/{project}/{folder}"] = f"{labels[f'{vendor}/{project}']} / {name}"
        order = sorted(labels, key=lambda path: (vendors[path.split("/")[0]].casefold(), path))
        self.scope.choices = [("", "Choose…"), *((path, labels[path]) for path in order)]


@pages.get("")
@in_transaction
def people(session: Session) -> Reply:
    texts = (User.email, User.role.cast(Text), Vendor.name, Vendor.code, User.groups.cast(Text))
    rows = select(User).outerjoin(Vendor).where(matching(search(), *texts))
    groups = groups_in_use(session)
    if name := request.args.get("group"):
        rows = rows.where(User.email.in_(groups.get(name.casefold(), Group(name)).members))
    if vendor := request.args.get("vendor"):
        rows = rows.where(Vendor.code == vendor)
    page = page_of(session, rows, User.email)
    return render("admin/people.html", page=page, groups=groups.values(), standing=_standing)


@pages.route("/new", methods=GET_POST)
@in_transaction
def invite(session: Session) -> Reply:
    vendor = request.args.get("vendor", "")
    is_service = "service_account" in request.args
    form = PersonForm(vendor=vendor, role="vendor" if vendor else None)
    form.offer_choices(session, groups_in_use(session))
    if form.is_valid():
        with form.catch_errors(session, fallback="email", **_FIELDS):
            user = users.create_user(
                session, **form.values(), service_account=is_service, by=actor().email
            )
            if not users.why_no_password(user):
                return _render_invitation(session, user)
            step = "Make it a token below." if is_service else "They can use single sign-on now."
            return success(f"The account is added. {step}", url_for(".person", id=user.id))
    return render("admin/invite.html", form=form, is_service=is_service)


@pages.route("/<uuid:id>", methods=GET_POST)
@in_transaction
def person(session: Session, id: uuid.UUID) -> Reply:
    user = user_for(session, actor(), Action.MANAGE_PEOPLE, id)
    if request.method == "POST":
        users.lock_user(session, user)  # So that it is still as the form found it when it is saved.
    groups = groups_in_use(session)
    form = EditPersonForm(
        email=user.email,
        role=user.role.value,
        vendor=user.vendor.code if user.vendor else "",
        known_groups=_as_listed(user.groups, groups),
        active=user.active,
    )
    form.offer_choices(session, groups)
    if form.is_valid():
        with form.catch_errors(session, fallback="email", **_FIELDS):
            changes = form.values() | {"active": form.active.data}
            users.update_user(session, user, **changes, by=actor().email)
            return success("The changes are saved, and apply at once.", request.path)

    grant_form = GrantForm()
    if grant_form.sent or user.role is Role.ANALYST:
        grant_form.offer_scopes(session)
    if grant_form.is_valid():
        with grant_form.catch_errors(session, fallback="scope"):
            scope = grants.find_scope(session, actor(), grant_form.scope.data.split("/"))
            grants.add_grant(session, user, scope, by=actor().email)
            return success("Access is granted.", request.path)
    return render(
        "admin/person.html",
        user=user,
        form=form,
        grant_form=grant_form,
        grants=grants.grants_of(session, user) if user.role is Role.ANALYST else (),
        standing=_standing(user),
        may_have_password=not users.why_no_password(user),
        **token_section(session, user),
    )


@pages.post("/<uuid:id>/invitation")
@in_transaction
def invite_again(session: Session, id: uuid.UUID) -> Reply:
    return _render_invitation(session, user_for(session, actor(), Action.MANAGE_PEOPLE, id))


@pages.post("/<uuid:id>/unlink")
@in_transaction
def unlink(session: Session, id: uuid.UUID) -> Reply:
    users.unlink(session, user_for(session, actor(), Action.MANAGE_PEOPLE, id), by=actor().email)
    return success("Their next single sign-on goes by their address.", url_for(".person", id=id))


@pages.post("/grants/<uuid:id>/revoke")
@in_transaction
def revoke_grant(session: Session, id: uuid.UUID) -> Reply:
    grant = grants.revoke_grant(session, id, by=actor().email)
    return success("Access is revoked.", url_for(".person", id=grant.user_id))


def _label(group: Group) -> str:
    opens = counted(len(group.fields), "personal field") if group.fields else "no personal field"
    return f"{group.name}: opens {opens}"


def _as_listed(names: Iterable[str], groups: dict[str, Group]) -> list[str]:
    """The names in the letter case of the form's choices."""
    return [groups.get(name.casefold(), Group(name)).name for name in names]


def _standing(user: User) -> tuple[str, str]:
    """The label and tone of the user's chip."""
    if not user.active:
        return "Switched off", ""
    if user.service_account:
        return "Service account", "good"
    if users.can_sign_in(user):
        return "Single sign-on" if users.is_linked(user) else "Active", "good"
    return "No single sign-on yet" if users.why_no_password(user) else "No password yet", "warn"


def _render_invitation(session: Session, user: User) -> Reply:
    secret = sign_in.invite(session, user, by=actor().email)
    email_invitation(session, secret, by=actor().email)
    took_effect()
    link = url_for("account.accept_invitation", secret=secret, _external=True)
    return render("admin/invitation.html", user=user, link=link, days=sign_in.INVITATION_TTL.days)
