"""What needs an admin, across vendors: all that is late, held, failed or stuck."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from flask import Blueprint
from sqlalchemy import Row, case, exists, func, select
from sqlalchemy.orm import Session, defer, joinedload

from lakedock.access import Action, require
from lakedock.access.policy import visible_folders
from lakedock.alerts import expectations
from lakedock.inbox.sources.records import live_sources
from lakedock.intake.holds import HOLDS
from lakedock.registry import jobs
from lakedock.registry.files import SETTLED
from registry_schema import Expectation, File, Folder, Job, Project, Status
from registry_schema.sources import Source
from webapp.auth import actor
from webapp.site.base import Reply, in_transaction, render
from webapp.site.stats import NEED_ATTENTION

pages = Blueprint("attention", __name__)

STUCK_MINUTES = 10
_LISTED_FILES = 10

_IS_KEPT = File.folder_id.in_(select(Folder.id).where(Folder.removed_at.is_(None)))
_IS_HELD = (File.status == Status.FAILED) & File.error_code.in_(sorted(HOLDS))
_IS_RETRIED = exists().where(
    Job.file_id == File.id, Job.state.in_(jobs.OPEN), Job.last_failure.is_not(None)
)
_IS_OLD = File.updated_at < func.now() - timedelta(minutes=STUCK_MINUTES)
# No file is of two kinds.
KINDS = {
    "held": _IS_KEPT & _IS_HELD,
    "failed": _IS_KEPT & File.status.in_(NEED_ATTENTION) & _IS_HELD.is_not(True),
    "stuck": _IS_KEPT & File.status.in_(set(Status) - SETTLED) & (_IS_OLD | _IS_RETRIED),
}


@dataclass(frozen=True)
class Attention:
    late: Sequence[Row[Folder, Expectation]]  # The longest overdue first.
    files: Mapping[str, Sequence[File]]  # The newest few of each kind.
    sources: Sequence[Source]  # Those that are failing.
    counts: Mapping[str, int]

    @classmethod
    def load(cls, session: Session) -> Self:
        folders = visible_folders(actor()).options(defer(Folder.schema))
        late = session.execute(expectations.late_among(folders)).all()
        kind = case(*((is_of_kind, name) for name, is_of_kind in KINDS.items())).label("kind")
        may_be_one = File.status.in_({*NEED_ATTENTION, *(set(Status) - SETTLED)})
        of_kind = select(File.id, File.seq, kind).where(may_be_one).subquery().c
        place = func.row_number().over(partition_by=of_kind.kind, order_by=of_kind.seq.desc())
        ranked = select(
            of_kind.id,
            of_kind.kind,
            func.count().over(partition_by=of_kind.kind).label("total"),
            place.label("place"),
        ).subquery()
        folder = joinedload(File.folder)
        newest = (
            select(File, ranked.c.kind, ranked.c.total)
            .join(ranked, ranked.c.id == File.id)
            .where(ranked.c.kind.is_not(None), ranked.c.place <= _LISTED_FILES)
            .order_by(ranked.c.place)
            .options(defer(File.profile), folder.defer(Folder.schema))
            .options(folder.joinedload(Folder.project).joinedload(Project.vendor))
        )
        files: dict[str, list[File]] = {name: [] for name in KINDS}
        counts = {"late": len(late)} | dict.fromkeys(KINDS, 0)
        for file, name, total in session.execute(newest):
            files[name].append(file)
            counts[name] = total
        polled = live_sources().where(Source.next_poll_at.is_not(None)).order_by(Source.name)
        sources = [each for each in session.scalars(polled) if each.is_failing]
        if sources:  # Many sites have none, so only a fault earns them a place.
            counts["failing"] = len(sources)
        return cls(late, files, sources, counts)


def late_ids(session: Session, folders: Sequence[Folder]) -> set[uuid.UUID]:
    late = select(Folder.id).join(Expectation).where(expectations.IS_LATE)
    return set(session.scalars(late.where(Folder.id.in_([folder.id for folder in folders]))))


@pages.get("/admin")
@in_transaction
def overview(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    return render(
        "admin/overview.html",
        attention=Attention.load(session),
        schedule_of=expectations.Schedule.of,
        stuck_minutes=STUCK_MINUTES,
    )
