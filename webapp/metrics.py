"""Prometheus metrics. All but disk space come from the registry, so replicas report the same."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import extract, func, select
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import Function

from lakedock.access import audit
from lakedock.alerts import backlog
from lakedock.alerts.expectations import IS_LATE
from lakedock.errors import ConflictError
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from lakedock.sql.errors import TooManyQueriesError
from lakedock.sql.queries import Purpose
from lakedock.storage.disks import disks
from lakedock.views.saving import SAVE_AUDIT_ACTION
from registry_schema import AuditEntry, Expectation, File, FileEvent, Job, JobState, Stage, Status

_RECENT_EVENTS = 5000
_QUANTILES = (0.5, 0.95, 1.0)


class RegistryMetrics(Collector):
    def collect(self) -> Iterator[Metric]:
        with transaction() as session:
            for read in _READERS:
                yield read(session)
        yield from _disk_space()


def _disk_space() -> Iterator[Metric]:
    free = GaugeMetricFamily("lakedock_disk_free_bytes", "Free disk space.", labels=["disk"])
    size = GaugeMetricFamily("lakedock_disk_size_bytes", "The size of the disk.", labels=["disk"])
    for disk in disks():
        free.add_metric([disk.name], disk.free)
        size.add_metric([disk.name], disk.size)
    yield from (free, size)


def _files(session: Session) -> Metric:
    metric = GaugeMetricFamily("lakedock_files", "Files by status.", labels=["status"])
    counts = dict(session.execute(select(File.status, func.count()).group_by(File.status)).all())
    for status in Status:
        metric.add_metric([status.value], counts.get(status, 0))
    return metric


def _jobs(session: Session) -> Metric:
    metric = GaugeMetricFamily("lakedock_jobs", "Jobs that have not ended.", labels=["state"])
    for state in jobs.OPEN:
        count = session.execute(select(func.count()).where(Job.state == state)).scalar_one()
        metric.add_metric([state.value], count)
    return metric


def _oldest_job(session: Session) -> Metric:
    age = extract("epoch", func.clock_timestamp() - func.min(Job.created_at))
    seconds = session.scalar(select(age).where(Job.state == JobState.QUEUED))
    return GaugeMetricFamily(
        "lakedock_oldest_waiting_job_seconds", "Age of the oldest queued job.", float(seconds or 0)
    )


def _stage_times(session: Session) -> Metric:
    metric = GaugeMetricFamily(
        "lakedock_stage_seconds",
        f"Time that files spent in each stage, over the last {_RECENT_EVENTS} events.",
        labels=["stage", "quantile"],
    )
    recent = select(FileEvent).order_by(FileEvent.id.desc()).limit(_RECENT_EVENTS).subquery().c
    # Not `func.lead`, for which SQLAlchemy warns that it cannot cache the statement.
    ended = Function("lead", recent.at, type_=recent.at.type).over(
        partition_by=recent.file_id, order_by=recent.id
    )
    # The files that share a run with an earlier one get all their stages at its end.
    first = Function("first_value", recent.file_id, type_=recent.file_id.type).over(
        partition_by=recent.run_id, order_by=recent.id
    )
    spans = select(
        recent.status,
        recent.stage,
        extract("epoch", ended - recent.at).label("seconds"),
        (recent.run_id.is_(None) | (first == recent.file_id)).label("leads"),
    ).subquery()
    quantiles = [func.percentile_cont(q).within_group(spans.c.seconds) for q in _QUANTILES]
    by_stage = (
        select(spans.c.stage, *quantiles)
        .where(spans.c.status == Status.PROCESSING, spans.c.seconds.is_not(None), spans.c.leads)
        .group_by(spans.c.stage)
    )
    for stage, *values in session.execute(by_stage):
        for quantile, seconds in zip(_QUANTILES, values, strict=True):
            metric.add_metric([Stage(stage).value, str(quantile)], float(seconds))
    return metric


def _refused_queries(session: Session) -> Metric:
    refused = select(func.count()).where(
        AuditEntry.outcome == audit.REFUSED,
        AuditEntry.action.in_((Purpose.SQL, Purpose.SQL_DOWNLOAD, SAVE_AUDIT_ACTION)),
        AuditEntry.detail["error"].astext.not_in((TooManyQueriesError.code, ConflictError.code)),
    )
    return CounterMetricFamily(
        "lakedock_refused_queries",
        "Queries that one of the three locks refused.",
        session.execute(refused).scalar_one(),
    )


def _late(session: Session) -> Metric:
    late = select(func.count()).select_from(Expectation).join(Expectation.folder).where(IS_LATE)
    return GaugeMetricFamily(
        "lakedock_late_folders",
        "Folders whose expected file has not come.",
        session.execute(late).scalar_one(),
    )


def _undelivered(session: Session) -> Metric:
    metric = GaugeMetricFamily(
        "lakedock_undelivered_events", "Events that have not been delivered.", labels=["channel"]
    )
    for channel, count in backlog.undelivered(session).items():
        metric.add_metric([channel], count)
    return metric


_READERS = (_files, _jobs, _oldest_job, _stage_times, _refused_queries, _late, _undelivered)
