"""What the jobs of a removal leave in the stores, the registry and the logs."""

import io
import signal
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from lakedock import removal
from lakedock.inbox import deliveries
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from lakedock.storage.catalog import find_table
from registry_schema import (
    Event,
    Expectation,
    File,
    Job,
    Source,
    SourceObject,
    SshKey,
    Status,
    Vendor,
    Webhook,
    WebhookDelivery,
)
from registry_schema.inbox import PgpKey, Route
from spark_jobs.steps.attempt import SupersededError, begin_attempt
from spark_jobs.steps.maintain import queue_maintenance
from spark_jobs.steps.runner import run_steps
from spark_jobs.verify import verify_folder
from tests.support.api import random_code
from tests.support.markers import find_marker, in_objects
from tests.support.pipeline import ACTOR, settings_with, values
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(pipeline):
    return Site()


def remove(row):
    with transaction() as session:
        return removal.remove(session, session.get_one(type(row), row.id), actor=ACTOR)


def jobs_of(receipt):
    with transaction() as session:
        return session.scalars(select(Job).filter_by(removal_id=receipt.id)).all()


def add_settings(folder, user_id, marker):
    """A row with the marker in each table that only an admin or a service fills."""
    project = folder.project
    with transaction() as session:
        session.get_one(Vendor, project.vendor_id).name = marker
        source = Source(project_id=project.id, name=marker, location={}, credentials=marker)
        source.pattern, source.schedule, source.timezone, source.settle_seconds = "*", "", "", 0
        webhook = Webhook(url="", events=[], format="json", secret="", created_by=ACTOR)
        session.add_all([source, webhook])
        session.flush()
        event = session.scalars(select(Event).filter_by(folder_id=folder.id)).first()
        event.data = {"added": [marker]}
        session.add_all(
            [
                SourceObject(source_id=source.id, digest="", name=marker, size=1, state="taken"),
                WebhookDelivery(webhook_id=webhook.id, event_id=event.id),
                SshKey(user_id=user_id, name=marker, public_key=marker, fingerprint=marker),
                PgpKey(vendor_id=project.vendor_id, public=marker, secret=marker),
                Route(project_id=project.id, position=0, file=marker),
                Expectation(folder_id=folder.id, schedule=marker, timezone="UTC", grace_minutes=0),
            ]
        )


def test_a_removed_vendors_marker_is_found_nowhere_although_its_job_was_killed(
    pipeline, site, services, tmp_path
):
    marker = random_code("marker")
    contract = f"""
        primary_key: [id]
        materialization: {{strategy: merge}}
        model: {{fields: [{{name: id, type: int}}, {{name: {marker}, type: string}}]}}
    """
    folder = pipeline.make_folder(contract)
    content = f"id,{marker}\n1,{marker}\n2,{marker}\nbad {marker},x\n"
    loaded = pipeline.upload(folder, content, f"{marker}.csv", idempotency_key=marker)
    assert (loaded.rows_silver, loaded.rows_rejected) == (2, 1)
    assert pipeline.upload(folder, b"%PDF-1.4\n\0", f"{marker}.pdf").status is Status.QUARANTINED
    deliveries.receive(folder.project, f"{marker}.csv", io.BytesIO(content.encode()), actor=ACTOR)
    add_settings(folder, site.person("vendor", vendor=folder.codes[0]).id, marker)
    pipeline.receive(folder, f"id,{marker}\n1,other {marker}\n")
    midway = pipeline.run(pipeline.next_job(folder), steps=1)  # It leaves a staging table.
    pipeline.receive(folder, content, f"waiting {marker}.csv")
    log = tmp_path / f"logs/tasks/dag_id=process_file/run_id={midway.run_id}/attempt=1.log"
    log.parent.mkdir(parents=True)
    log.write_text(marker)
    assert len(find_marker(services, marker)) > 15

    receipt = remove(folder.project.vendor)

    with pytest.raises(SupersededError), begin_attempt(midway.id) as attempt:
        run_steps(attempt)
    erasing = pipeline.start(pipeline.next_job(folder))
    for store in ("warehouse_store", "raw_store"):
        command = [sys.executable, "-m", "tests.support.dying_removal", str(erasing.id), store]
        killed = subprocess.run(command, cwd=Path(__file__).parents[3])
        assert killed.returncode == -signal.SIGKILL
    assert site.admin.api.get(f"/api/removals/{receipt.id}").json["state"] == "running"
    with settings_with(LAKEDOCK_HOME=str(tmp_path)):
        for job in jobs_of(receipt):
            pipeline.run(job)

    assert site.admin.api.get(f"/api/removals/{receipt.id}").json["state"] == "done"
    assert find_marker(services, marker) == []
    assert (log.exists(), list(raw_store().list(folder.codes[0]))) == (False, [])
    assert (find_table("gold", folder.table), verify_folder(folder)) == (None, [])
    kept = pipeline.fresh(loaded)
    assert (kept.status, kept.sha256) == (Status.DELETED, loaded.sha256)
    queue_maintenance()
    assert pipeline.next_job(folder) is None


def test_retention_erases_a_file_and_does_not_let_an_older_month_take_its_place(pipeline):
    contract = "materialization: {strategy: overwrite}\nmodel: {fields: [{name: name}]}"
    folder, marker = pipeline.make_folder(contract), random_code("marker")
    february = pipeline.upload(folder, f"name\n{marker}\n", as_of=date(2025, 2, 1))
    january = pipeline.upload(folder, "name\nsent late\n", as_of=date(2025, 1, 1))
    with transaction() as session:
        removal.set_retention(session, folder, 30, actor=ACTOR)
        session.get_one(File, february.id).uploaded_at -= timedelta(days=31)

    queue_maintenance()
    pipeline.drain(folder)

    assert [pipeline.fresh(file).status for file in (january, february)] == ["archived", "deleted"]
    assert values("gold", folder, "name") == []
    assert in_objects(raw_store(), folder.path, marker) == []


def test_a_legal_hold_saves_the_original_from_a_deletion_that_has_begun(pipeline):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, b"%PDF-1.4\n\0")
    job = pipeline.start(pipeline.ask("delete", file))
    with begin_attempt(job.id) as attempt:
        with transaction() as session:
            removal.set_legal_hold(session, folder, True, actor=ACTOR)
        with pytest.raises(SupersededError):
            run_steps(attempt)
    pipeline.drain(folder)

    assert pipeline.fresh(file).status is Status.ARCHIVED
    assert list(raw_store().list(folder.path)) == [file.key]
