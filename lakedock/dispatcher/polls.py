"""Starts a poll for each source that is due."""

import logging
from collections.abc import Sequence

import httpx
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session, aliased

from lakedock.dispatcher.airflow import Airflow
from lakedock.errors import UnavailableError
from lakedock.inbox.sources import records
from lakedock.registry import db
from registry_schema import Project
from registry_schema.sources import Source

log = logging.getLogger(__name__)

POLL_DAG = "poll_source"
_AT_ONCE = 4  # The others wait here, where asking after them costs nothing.


def start_polls(airflow: Airflow) -> None:
    with db.transaction() as session:
        sources = next_sources(session)
    for source in sources:
        # A source stays due until its poll ends, so this names one run for all that time.
        run_id = f"{source.id}-{source.next_poll_at:%Y%m%dT%H%M%S.%f}"
        try:
            state = airflow.run_state(POLL_DAG, run_id)
            if state is None:
                airflow.trigger(POLL_DAG, run_id, {"source_id": str(source.id)})
        except httpx.HTTPError as error:
            log.warning("source=%s waits for Airflow: %s", source.id, error)
            return
        if state in ("success", "failed"):
            _end_lost_poll(source)


def next_sources(session: Session) -> Sequence[Source]:
    """One for each vendor at most, so that its slow sources cannot hold up the others'."""
    project = aliased(Project)
    longest_due = (
        records.live_sources()
        .with_only_columns(Source.id)
        .join(project, project.id == Source.project_id)
        .where(Source.next_poll_at <= func.now())
        .order_by(project.vendor_id, Source.next_poll_at, Source.id)
        .ext(distinct_on(project.vendor_id))
    )
    chosen = select(Source).where(Source.id.in_(longest_due))
    return session.scalars(chosen.order_by(Source.next_poll_at).limit(_AT_ONCE)).all()


def _end_lost_poll(seen: Source) -> None:
    with db.transaction() as session:
        source = records.find_source(session, seen.id, lock=True)
        if source and source.next_poll_at == seen.next_poll_at:
            message = (
                f"The poll stopped before its end. The run of {POLL_DAG} in Airflow says why. The "
                "next poll goes on from there."
            )
            records.end_poll(session, source, UnavailableError(message, code="poll_stopped"))
