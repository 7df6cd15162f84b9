"""What an admin watches: files that failed or are stuck, the services, and the audit log."""

from typing import Any

from flask import Blueprint, request, url_for
from pydantic import ValidationError
from sqlalchemy import func, select, true
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session, contains_eager, defer

from lakedock.access import Action, require
from lakedock.access.audit_words import in_words
from lakedock.errors import InvalidError
from lakedock.health import find_problems
from lakedock.registry import jobs
from lakedock.registry.files import SETTLED
from lakedock.sql.running import end_abandoned
from registry_schema import AuditEntry, File, Folder, Job, Project, Vendor
from webapp.api.audit import AuditSearch
from webapp.auth import actor
from webapp.errors import raise_invalid
from webapp.paging import matching
from webapp.site.attention import KINDS, STUCK_MINUTES
from webapp.site.base import Reply, in_transaction, page_of, render, search

pages = Blueprint("activity", __name__, url_prefix="/admin")

_AUDIT_FILTERS = ("q", "dataset", "from", "to", "kind")


@pages.get("/files")
@in_transaction
def files(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    kinds = {"recent": true(), **KINDS}
    counts = {
        kind: session.scalar(select(func.count(File.id)).where(kinds[kind])) for kind in KINDS
    }
    shown = request.args.get("show", "")
    shown = shown if shown in kinds else "recent"
    names = (File.name, Folder.name, Folder.code, Project.code, Vendor.name, Vendor.code)
    folder = contains_eager(File.folder)
    rows = (
        select(File)
        .join(File.folder)
        .join(Folder.project)
        .join(Project.vendor)
        .where(kinds[shown], Folder.removed_at.is_(None), matching(search(), *names))
        .options(defer(File.profile), folder.defer(Folder.schema))
        .options(folder.contains_eager(Folder.project).contains_eager(Project.vendor))
    )
    page = page_of(session, rows, File.seq, descending=True)
    latest_jobs = (
        select(Job)
        .where(Job.file_id.in_([file.id for file in page.items]))
        .order_by(Job.file_id, Job.seq.desc())
        .ext(distinct_on(Job.file_id))
    )
    return render(
        "admin/files.html",
        page=page,
        shown=shown,
        counts=counts,
        jobs={job.file_id: job for job in session.scalars(latest_jobs)},
        busy=any(file.status not in SETTLED for file in page.items),
        stuck_minutes=STUCK_MINUTES,
    )


@pages.get("/services")
@in_transaction
def services(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    page = page_of(session, select(Job).where(Job.state.in_(jobs.OPEN)), Job.seq)
    return render("admin/services.html", problems=find_problems(), page=page)


@pages.get("/audit")
@in_transaction
def audit(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    end_abandoned(session)
    sent: dict[str, Any] = {
        name: request.args[name] for name in _AUDIT_FILTERS if request.args.get(name)
    }
    context: dict[str, Any] = {
        "in_words": in_words,
        "download_url": url_for("api_audit.list_audit", format="csv", bom="true", **sent),
    }
    try:
        page = page_of(session, _audit_search(sent).entries(), AuditEntry.id, descending=True)
    except InvalidError as error:
        return render("admin/audit.html", problem=error, **context)
    return render("admin/audit.html", page=page, **context)


def _audit_search(sent: dict[str, Any]) -> AuditSearch:
    try:
        return AuditSearch.model_validate(sent)
    except ValidationError as error:
        raise_invalid(error)
