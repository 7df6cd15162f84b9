import socket
from datetime import UTC, datetime, timedelta

from prometheus_client.parser import text_string_to_metric_families

from lakedock.access import audit
from lakedock.registry.db import exclusive, transaction
from registry_schema import FileEvent
from tests.support.pipeline import settings_with
from tests.support.site import refusal


def test_what_is_down_is_named_and_gives_503(site):
    with socket.socket() as closed:  # Bound but not listening, so connections are refused.
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with settings_with(
            LAKEDOCK_DATABASE_URL=f"postgresql+psycopg://a:b@{address}/c",
            LAKEDOCK_AIRFLOW_URL=f"http://{address}",
            LAKEDOCK_TRINO_URL=f"http://{address}",
            LAKEDOCK_SPARK_URL=f"sc://{address}/;token=x",
        ):
            health = site.admin.api.get("/healthz")
            listing = site.admin.api.get("/api/vendors")

    assert health.status_code == 503
    assert [name for name, up in sorted(health.json["checks"].items()) if up] == [
        "raw",
        "warehouse",
    ]
    assert refusal(listing) == (503, "unavailable")
    assert address not in health.text + listing.text


def test_a_registry_without_a_dispatcher_is_unhealthy(site):
    assert site.admin.api.get("/healthz?only=dispatcher").status_code == 503
    with exclusive("dispatcher"):
        assert site.admin.api.get("/healthz?only=dispatcher").status_code == 200


def test_metrics_come_from_the_registry(site):
    folder, began = site.folder(), datetime.now(UTC)
    site.upload(folder)
    file = site.upload(folder, status="failed")
    with transaction() as session:
        for action, error in (
            ("query", "sql_refused"),
            ("download:query", "sql_not_parsed"),
            ("view:save", "sql_refused"),
            ("query", "too_many_queries"),  # No check refused these two.
            ("sign_in", "wrong_password"),
        ):
            audit.record(session, "a@example.com", action, audit.REFUSED, error=error)
        for stage, second in (("reading", 0), ("bronze", 3), ("silver", 10)):
            at = began + timedelta(seconds=second)
            event = {"actor": "lakedock", "status": "processing", "stage": stage, "at": at}
            session.add(FileEvent(file_id=file["id"], **event))

    text = site.app.test_client().get("/metrics").text

    samples = (
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    )
    values = {(s.name, *sorted(s.labels.values())): s.value for s in samples}
    assert values["lakedock_files", "failed"] == values["lakedock_files", "uploaded"] == 1
    assert values["lakedock_files", "processed"] == 0
    assert values["lakedock_jobs", "queued"] == 2
    assert values["lakedock_oldest_waiting_job_seconds",] > 0
    assert values["lakedock_stage_seconds", "0.5", "reading"] == 3
    assert values["lakedock_stage_seconds", "0.5", "bronze"] == 7
    assert values["lakedock_refused_queries_total",] == 3
    assert folder.vendor not in text
