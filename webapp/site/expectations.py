"""Setting a folder's expectation, and telling everyone who sees the folder what is due."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from flask import Blueprint, request
from sqlalchemy import func, select
from sqlalchemy.orm import Session, object_session

from lakedock.access import Action
from lakedock.alerts import expectations
from lakedock.alerts.expectations.schedule import timezones
from lakedock.alerts.expectations.suggestion import suggest
from registry_schema import Expectation, Folder, Project
from webapp.auth import actor
from webapp.site.base import (
    FOLDER,
    GET_POST,
    Reply,
    folder_url,
    in_transaction,
    open_folder,
    render,
    success,
)
from webapp.site.expectation_form import ExpectationForm

pages = Blueprint("expectations", __name__)


@pages.route(f"{FOLDER}/expectation", methods=GET_POST)
@in_transaction
def expectation(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.OVERSEE, codes)
    saved = session.get(Expectation, folder.id)
    asked = request.args.get("timezone", "")
    own_zone = saved.timezone if saved else _likely_timezone(session, folder)
    zone = asked if asked in timezones() else own_zone
    suggestion = suggest(session, folder, zone)
    if suggestion and (saved is None or "suggested" in request.args):
        form = ExpectationForm.of(saved, suggestion.schedule, zone)
    else:
        form = ExpectationForm.of(
            saved, expectations.Schedule.of(saved), own_zone if saved else zone
        )
    if form.is_valid():
        with form.catch_errors(session):
            expectations.set_expectation(
                session,
                folder,
                schedule=form.schedule,
                timezone=form.timezone.data,
                grace_minutes=form.grace.data or 0,
                rows_within=form.rows_within,
                actor=actor().email,
                now=datetime.now(UTC),
            )
            return success("The expectation is saved.", folder_url(".expectation", folder))
    return render(
        "expectations/edit.html",
        folder=folder,
        form=form,
        saved=saved,
        suggestion=suggestion,
        zone=zone,
        zones=sorted(timezones()),
    )


@pages.post(f"{FOLDER}/expectation/remove")
@in_transaction
def remove(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.OVERSEE, codes)
    expectations.remove_expectation(session, folder, actor=actor().email, now=datetime.now(UTC))
    return success("Nothing is expected of this folder now.", folder_url(".expectation", folder))


@pages.app_template_global()
def standing_of(folder: Folder) -> expectations.Standing | None:
    if (session := object_session(folder)) is None:  # As on the page that refuses an upload.
        return None
    return expectations.Standing.of(session, session.get(Expectation, folder.id))


@pages.app_template_filter()
def time_in(at: datetime, timezone: str) -> str:
    local = at.astimezone(ZoneInfo(timezone))
    return f"{local:%A} {local.day} {local:%B, %H:%M}"


def _likely_timezone(session: Session, folder: Folder) -> str:
    """That of most of the vendor's other folders, or else of most folders."""
    same_vendor = func.count().filter(Project.vendor_id == folder.project.vendor_id)
    zones = select(Expectation.timezone).join(Expectation.folder).join(Folder.project)
    by_use = zones.group_by(Expectation.timezone).order_by(same_vendor.desc(), func.count().desc())
    return session.scalar(by_use.limit(1)) or "UTC"
