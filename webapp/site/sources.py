"""The admins' pages of the sources from which files are picked up."""

import uuid
from datetime import UTC, datetime

from cronsim import CronSim
from flask import Blueprint, request, url_for
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import Action, require
from lakedock.access.policy import visible_folders, visible_projects
from lakedock.inbox.sources import records
from lakedock.inbox.sources.config import Credentials
from registry_schema.sources import Source, SourceObject
from webapp.api.sources import SourceOut, place_for
from webapp.auth import actor
from webapp.site.base import GET_POST, Reply, in_transaction, page_of, render, success
from webapp.site.source_form import FORMS

pages = Blueprint("sources", __name__, url_prefix="/admin/sources")


@pages.get("")
@in_transaction
def index(session: Session) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    page = page_of(session, records.live_sources(), Source.name, Source.id)
    return render("admin/sources.html", page=page, sources=list(map(SourceOut.of, page.items)))


@pages.route("/new", methods=GET_POST)
@in_transaction
def add(session: Session) -> Reply:
    require(session, actor(), Action.MANAGE_HIERARCHY)
    form = FORMS.get(request.args.get("kind", ""), FORMS["s3"])()
    form.place.choices = [("", "Choose a folder or an inbox"), *_places(session)]
    sent = form.read()
    if form.sent and not form.place.data:
        form.add_error("Choose where the files go.", "place")
    elif sent:
        config, credentials = sent
        with form.catch_errors(session, "place", **form.error_fields):
            place = place_for(session, *form.place.data.split("/"))
            source = records.add_source(
                session, place, config, credentials or Credentials(), by=actor().email
            )
            return success("The source is added.", url_for(".show", id=source.id))
    return render("admin/source_form.html", form=form, source=None)


@pages.get("/<uuid:id>")
@in_transaction
def show(session: Session, id: uuid.UUID) -> Reply:
    source = records.source_for(session, actor(), id)
    ours = SourceObject.source_id == id
    counts = select(SourceObject.state, func.count()).where(ours).group_by(SourceObject.state)
    return render(
        "admin/source.html",
        source=SourceOut.of(source),
        folder=source.folder,
        is_failing=source.is_failing,
        schedule=CronSim(source.schedule, datetime.now(UTC)).explain(),
        counts={str(state): count for state, count in session.execute(counts)},
        page=page_of(session, select(SourceObject).where(ours), SourceObject.id, descending=True),
    )


@pages.route("/<uuid:id>/edit", methods=GET_POST)
@in_transaction
def edit(session: Session, id: uuid.UUID) -> Reply:
    source = records.source_for(session, actor(), id, lock=request.method == "POST")
    present = records.config_of(source)
    values = {**dict(present.location), **dict(present)}
    form = FORMS[present.location.kind](**values)
    del form.place
    if sent := form.read(paused=present.paused):
        with form.catch_errors(session, None, **form.error_fields):
            records.change_source(session, source, *sent, by=actor().email)
            return success("The source is saved.", url_for(".show", id=id))
    return render("admin/source_form.html", form=form, source=source)


@pages.post("/<uuid:id>/<any(poll, pause, resume, remove):move>")
@in_transaction
def act(session: Session, id: uuid.UUID, move: str) -> Reply:
    source, by = records.source_for(session, actor(), id, lock=True), actor().email
    if move == "remove":
        records.remove_source(session, source, by=by)
        return success("The source is removed.", url_for(".index"))
    if move == "poll":
        records.ask_for_poll(session, source, by=by)
        return success("A poll is starting.", url_for(".show", id=id))
    config = records.config_of(source).model_copy(update={"paused": move == "pause"})
    records.change_source(session, source, config, by=by)
    return success(f"The source is {move}d.", url_for(".show", id=id))


def _places(session: Session) -> list[tuple[str, str]]:
    projects = session.scalars(visible_projects(actor()))
    inboxes = [f"{project.vendor.code}/{project.code}" for project in projects]
    folders = [folder.path for folder in session.scalars(visible_folders(actor()))]
    return sorted([*((path, f"{path} (inbox)") for path in inboxes), *((p, p) for p in folders)])
