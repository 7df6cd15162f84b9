"""A project's inbox: uploading to it, what waits there, and where each upload went."""

import glob
import re
import uuid
from typing import Any

from flask import Blueprint, request, url_for
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, defer
from wtforms import FileField

from lakedock.access import Action, project_for
from lakedock.access.policy import require_role, visible_projects
from lakedock.crypto import pgp
from lakedock.inbox import deliveries, waiting
from lakedock.inbox.routes import RouteRule, lock_inbox, routes_of, set_routes
from lakedock.registry.db import transaction
from lakedock.registry.files import SETTLED
from registry_schema import File, Folder, Project, Vendor
from registry_schema.inbox import Delivery, WaitingPart
from webapp import paging
from webapp.auth import actor, check_csrf
from webapp.deliveries import waiting_part_for
from webapp.incoming import least_upload_size
from webapp.site.base import GET_POST, PAGE_SIZE, Reply, in_transaction, page_of, render, success
from webapp.site.forms import Form
from webapp.site.parts import DATE_IN_NAME, FIELD_OF_ERROR, DestinationForm
from webapp.uploads import UploadStream

pages = Blueprint("inbox", __name__)

PROJECT = "/projects/<vendor>/<project>"


class InboxForm(Form):
    file = FileField("Choose a file")

    def was_sent(self) -> bool:
        return False  # Reading `request.form` would spool the file.


@pages.app_template_global()
def project_url(endpoint: str, project: Project, /, **query: Any) -> str:
    return url_for(endpoint, vendor=project.vendor.code, project=project.code, **query)


@pages.app_template_global()
def count_waiting_parts() -> int:
    with transaction() as session:
        return sum(count for _, count in session.execute(_waiting_by_project()))


@pages.get("/inboxes")
@in_transaction
def inboxes(session: Session) -> Reply:
    require_role(actor(), Action.UPLOAD)
    counts = dict(session.execute(_waiting_by_project()).all())
    page = page_of(session, visible_projects(actor()), Vendor.code, Project.code)
    in_order = visible_projects(actor()).order_by(Vendor.code, Project.code)
    needy = session.scalars(in_order.where(Project.id.in_(counts))).all()
    projects = [*needy, *(each for each in page.items if each.id not in counts)]
    return render("inbox/list.html", projects=projects, counts=counts, next=page.next)


@pages.get(f"{PROJECT}/inbox")
@in_transaction
def inbox(session: Session, vendor: str, project: str) -> Reply:
    return _render_page(
        session, project_for(session, actor(), Action.UPLOAD, vendor, project), InboxForm()
    )


@pages.post(f"{PROJECT}/inbox")
def upload(vendor: str, project: str) -> Reply:
    with transaction() as session:
        found = project_for(session, actor(), Action.UPLOAD, vendor, project)
    form = InboxForm()
    with form.catch_errors(fallback="file"):
        stream = UploadStream()
        check_csrf(stream.fields.get("csrf_token"))
        # A double click sends the same form twice.
        form_id = re.sub(r"[^-\w]", "", stream.fields.get("form_id", ""), flags=re.ASCII)[:100]
        key = f"form {form_id}" if form_id else None
        deliveries.receive(
            found,
            stream.name,
            stream,
            actor=actor().email,
            least_size=least_upload_size(),
            idempotency_key=key,
        )
        return success("The file is uploaded.", project_url(".inbox", found))
    with transaction() as session:
        return _render_page(session, found, form)


@pages.route(f"{PROJECT}/waiting/<uuid:id>", methods=GET_POST)
def send(vendor: str, project: str, id: uuid.UUID) -> Reply:
    with transaction() as session:
        found = project_for(session, actor(), Action.UPLOAD, vendor, project)
        part = waiting_part_for(session, found, id)
        form = DestinationForm.of(session, found, part.member or part.delivery.name, part.sheet)
    rule = _rule_for(part)
    if form.is_valid():
        with form.catch_errors(**FIELD_OF_ERROR):
            folder = form.chosen(found)
            if form.always.data:
                waiting.check_can_send(part, folder)  # So that a refusal leaves no route behind.
                with transaction() as session:
                    lock_inbox(session, found)
                    rules = [*routes_of(session, found), rule._replace(folder=folder.code)]
                    set_routes(session, found, rules, actor=actor().email)
                waiting.apply_routes(found, actor=actor().email)
            with transaction() as session:
                still_waits = session.get(WaitingPart, id)
            if still_waits:
                waiting.send([still_waits], folder, actor=actor().email)
            return success("The part is on its way.", project_url(".inbox", found))
    return render("inbox/send.html", project=found, part=part, form=form, rule=rule)


@pages.post(f"{PROJECT}/waiting/<uuid:id>/discard")
def discard(vendor: str, project: str, id: uuid.UUID) -> Reply:
    with transaction() as session:
        found = project_for(session, actor(), Action.CHANGE_FILE, vendor, project)
        part = waiting_part_for(session, found, id)
    waiting.discard([part], actor=actor().email)
    return success("The part is discarded.", project_url(".inbox", found))


def _rule_for(part: WaitingPart) -> RouteRule:
    def pattern(name: str) -> str:
        return DATE_IN_NAME.sub("*", glob.escape(name.split("/")[-1]))

    is_unnamed = part.sheet is None or re.fullmatch(
        r"(sheet|page|tabelle|feuil|hoja) ?\d*", part.sheet, re.I
    )
    sheet = None if part.sheet is None else glob.escape(part.sheet)
    if part.member:
        return RouteRule(member=pattern(part.member), sheet=sheet)
    file = pattern(pgp.SUFFIX.sub("", part.delivery.name)) if is_unnamed else None
    return RouteRule(file=file, sheet=sheet)


def _waiting_by_project() -> Select[uuid.UUID, int]:
    seen = visible_projects(actor()).subquery()
    counts = select(Delivery.project_id, func.count()).join(WaitingPart)
    return counts.where(Delivery.project_id.in_(select(seen.c.id))).group_by(Delivery.project_id)


def _render_page(session: Session, project: Project, form: InboxForm) -> Reply:
    page = page_of(
        session, select(Delivery).filter_by(project_id=project.id), Delivery.seq, descending=True
    )
    of_page = select(File).where(File.delivery_id.in_([each.id for each in page.items]))
    of_page = of_page.join(Folder).where(Folder.removed_at.is_(None))
    files = session.scalars(of_page.options(defer(File.profile)).order_by(File.seq)).all()
    parts = paging.page_of(
        session,
        waiting.waiting_in(project),
        WaitingPart.seq,
        cursor=request.args.get("waiting"),
        limit=PAGE_SIZE,
    )
    return render(
        "inbox/inbox.html",
        project=project,
        form=form,
        page=page,
        files=files,
        parts=parts,
        has_routes=bool(routes_of(session, project)),
        busy=any(file.status not in SETTLED for file in files),
    )
