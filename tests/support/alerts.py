"""Making events as the pipeline would, and doing the alerts service's work in this process."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from lakedock.alerts import backlog, digests, invitations, webhook_queue
from lakedock.names import FolderPath
from lakedock.registry import events, folders, jobs
from lakedock.registry.db import transaction
from registry_schema import EventType, File, Job, JobState, Status, View
from tests.support.api import random_code

SITE_URL = "https://lake.example.com"


def end_load(file, code=None, rejected=0):
    """End the load of a file of the API. With a `code`, it fails."""
    with transaction() as session:
        row = session.get_one(File, file["id"])
        row.status = Status.FAILED if code else Status.PROCESSED
        row.error_code, row.error, row.rows_rejected = code, code and "It has A CELL.", rejected
        for job in session.scalars(select(Job).filter_by(file_id=row.id, state=JobState.QUEUED)):
            jobs.finish(session, job, JobState.DONE)
        events.emit_outcome(session, row)
    return file


def fail_file(site, folder, name="file.csv", code="other_columns"):
    file = site.upload(folder)
    with transaction() as session:  # The test client cannot send a name with a line break.
        session.get_one(File, file["id"]).name = name
    return end_load(file, code)


def failed_view(owner, folder):
    with transaction() as session:
        view = View(name=random_code(), owner_id=owner.id, sql="", auto_refresh=False)
        view.sources = [folder.table]
        session.add(view)
        session.flush()
        events.fail_view(session, view, "Cannot cast A CELL")
    return view


def one_of_each(site, folder, analyst):
    end_load(site.upload(folder, "partly.csv"), rejected=2)
    fail_file(site, folder)
    view = failed_view(analyst, folder)
    due = {"dueAt": datetime(2025, 3, 10, 11, tzinfo=UTC), "timezone": "America/Chicago"}
    with transaction() as session:
        row = folders.find_folder(session, FolderPath.parse(folder.path))
        events.emit(session, EventType.DELIVERY_RECOVERED, row, **due)
        events.emit(session, EventType.DELIVERY_LATE, row, **due)
        changes = {"added": ["email"], "removed": [], "retyped": ["qty"]}
        events.emit(session, EventType.FOLDER_COLUMNS_CHANGED, row, **changes)
        events.emit(session, EventType.FOLDER_LOOKS_PERSONAL, row, columns=["email"])
        source = {"source": row.id, "name": "Their server", "code": "unavailable"}
        events.emit(session, EventType.SOURCE_FAILED, row.project, **source)
        events.emit(session, EventType.VIEW_BUILT, view, rows=3)
        events.emit(session, EventType.VIEW_BLOCKED, view)


def route():
    while backlog.route():
        pass


def send_all(after=timedelta(hours=2)):
    """One round of the service, with the clock of email set ahead."""
    route()
    with transaction() as session:
        webhook_ids = list(webhook_queue.schedule(session))
    for id in webhook_ids:
        webhook_queue.deliver_due(id, datetime.now(UTC))
    digests.send_due(datetime.now(UTC) + after)
    invitations.send_due(datetime.now(UTC) + after)


def add_webhook(site, receiver, **body):
    response = site.admin.api.post("/api/webhooks", json={"url": receiver.url, **body})
    assert response.status_code == 201, response.text
    return response.json


def deliveries(site, webhook, **query):
    url = f"/api/webhooks/{webhook['id']}/deliveries"
    return site.admin.api.get(url, query_string=query).json["items"]
