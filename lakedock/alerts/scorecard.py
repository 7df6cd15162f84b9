"""A vendor's record over some days: punctuality, rejected rows and corrections."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, defer

from lakedock.access import Action, Actor, vendor_for
from lakedock.access.policy import not_found, visible_folders
from lakedock.alerts.expectations import Standing
from registry_schema import Folder, Project, Vendor
from registry_schema.deliveries import (
    DeliveryKind,
    DeliveryPeriod,
    DeliveryRecord,
    Expectation,
    Punctuality,
)

USUAL_DAYS = 90
MOST_DAYS = 366


@dataclass(frozen=True)
class Figures:
    # Of periods.
    on_time: int = 0
    late: int = 0
    missed: int = 0
    # Of files. The three that follow are among `files`.
    files: int = 0
    failed: int = 0
    corrections: int = 0
    duplicates: int = 0
    # Of the files that were processed.
    rows: int = 0
    rejected: int = 0

    @property
    def expected(self) -> int:
        return self.on_time + self.late + self.missed

    @property
    def punctuality(self) -> float | None:
        return self.on_time / self.expected if self.expected else None

    @property
    def rejected_share(self) -> float | None:
        return self.rejected / self.rows if self.rows else None

    @classmethod
    def sum(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))


class _Daily(NamedTuple):
    folder_id: uuid.UUID
    day: date
    figures: Figures


class FolderRecord(NamedTuple):
    folder: Folder
    figures: Figures
    standing: Standing | None


@dataclass(frozen=True)
class Scorecard:
    vendor: Vendor
    first_day: date
    last_day: date
    folders: Sequence[FolderRecord]
    by_day: Mapping[date, Figures] = field(repr=False)  # It has the span before too.
    has_demo_data: bool

    @classmethod
    def load(
        cls,
        session: Session,
        actor: Actor,
        vendor_code: str,
        days: int,
        now: datetime,
        only: str | None = None,
    ) -> Self:
        """Of the vendor's folders that `actor` sees, or `only` one of them, as PROJECT/FOLDER."""
        vendor = vendor_for(session, actor, Action.READ, vendor_code)
        seen = visible_folders(actor).where(Vendor.id == vendor.id).options(defer(Folder.schema))
        if only:
            seen = seen.where(func.concat_ws("/", Project.code, Folder.code) == only)
        folders = session.scalars(seen.order_by(Project.code, Folder.code)).all()
        if only and not folders:
            raise not_found("folder")
        ids = [folder.id for folder in folders]
        expected = session.scalars(select(Expectation).where(Expectation.folder_id.in_(ids)))
        expectations = {each.folder_id: each for each in expected}
        found = _daily_figures(session, ids, now.date() - timedelta(2 * days + 1))
        last_day = _last_day(now, (each.timezone for each in expectations.values()), found)
        first_day = last_day - timedelta(days - 1)

        by_day, by_folder = defaultdict(list), defaultdict(list)
        for folder_id, day, figures in found:
            by_day[day].append(figures)
            if day >= first_day:
                by_folder[folder_id].append(figures)
        records = [
            FolderRecord(
                folder,
                Figures.sum(by_folder[folder.id]),
                Standing.of(session, expectations.get(folder.id)),
            )
            for folder in folders
        ]
        totals = {day: Figures.sum(parts) for day, parts in by_day.items()}
        return cls(vendor, first_day, last_day, records, totals, _has_demo_data(session, ids))

    @property
    def days(self) -> list[date]:
        length = (self.last_day - self.first_day).days + 1
        return [self.first_day + timedelta(offset) for offset in range(length)]

    @property
    def total(self) -> Figures:
        return self._over(self.days)

    @property
    def before(self) -> Figures:
        """Of as many days before the first."""
        days = self.days
        return self._over(day - timedelta(len(days)) for day in days)

    @property
    def weeks(self) -> dict[date, Figures]:
        """By the Monday that starts each. The first and last hold only the card's own days."""
        weeks = defaultdict(list)
        for day in self.days:
            weeks[day - timedelta(day.weekday())].append(day)
        return {monday: self._over(days) for monday, days in weeks.items()}

    @property
    def months(self) -> list[date]:
        """The first day of each that the card has a day of."""
        return sorted({day.replace(day=1) for day in self.days})

    def on(self, day: date) -> Figures:
        return self.by_day.get(day, Figures())

    def _over(self, days: Iterable[date]) -> Figures:
        return Figures.sum(map(self.on, days))


def compare_vendors(
    session: Session, actor: Actor, vendors: Sequence[Vendor], days: int, now: datetime
) -> dict[uuid.UUID, Figures]:
    """Each vendor's total, as its own scorecard for so many days has it."""
    ids = [vendor.id for vendor in vendors]
    seen = visible_folders(actor).where(Vendor.id.in_(ids))
    zoned = seen.outerjoin(Expectation, Expectation.folder_id == Folder.id)
    rows = session.execute(zoned.with_only_columns(Folder.id, Vendor.id, Expectation.timezone))
    vendor_of, zones = {}, defaultdict(set)
    for folder_id, vendor_id, zone in rows:
        vendor_of[folder_id] = vendor_id
        zones[vendor_id].add(zone)
    found = defaultdict(list)
    for each in _daily_figures(session, list(vendor_of), now.date() - timedelta(days + 1)):
        found[vendor_of[each.folder_id]].append(each)
    totals = {}
    for id in ids:
        first_day = _last_day(now, zones[id], found[id]) - timedelta(days - 1)
        totals[id] = Figures.sum(each.figures for each in found[id] if each.day >= first_day)
    return totals


def _has_demo_data(session: Session, folder_ids: Sequence[uuid.UUID]) -> bool:
    made_up = exists().where(
        DeliveryRecord.folder_id.in_(folder_ids), DeliveryRecord.file_seq.is_(None)
    )
    return bool(session.scalar(select(made_up)))


def _last_day(now: datetime, zones: Iterable[str | None], found: Iterable[_Daily]) -> date:
    """Today, where the schedules are. A day can lie ahead if it was counted in another zone."""
    todays = [now.astimezone(ZoneInfo(zone)).date() for zone in zones if zone]
    return max([*(todays or [now.astimezone(UTC).date()]), *(each.day for each in found)])


def _daily_figures(session: Session, folder_ids: Sequence[uuid.UUID], since: date) -> list[_Daily]:
    period, count = DeliveryPeriod, func.count()
    periods = (
        select(period.folder_id, period.day)
        .add_columns(*(count.filter(period.outcome == each).label(each) for each in Punctuality))
        .where(period.folder_id.in_(folder_ids), period.day >= since, period.outcome.is_not(None))
        .group_by(period.folder_id, period.day)
    )
    deliveries = (
        select(DeliveryRecord.folder_id, DeliveryRecord.day)
        .add_columns(
            count.label("files"),
            count.filter(DeliveryRecord.failed).label("failed"),
            count.filter(DeliveryRecord.kind == DeliveryKind.CORRECTION).label("corrections"),
            count.filter(DeliveryRecord.kind == DeliveryKind.DUPLICATE).label("duplicates"),
            func.sum(DeliveryRecord.rows).label("rows"),
            func.sum(DeliveryRecord.rejected).label("rejected"),
        )
        .where(DeliveryRecord.folder_id.in_(folder_ids), DeliveryRecord.day >= since)
        .group_by(DeliveryRecord.folder_id, DeliveryRecord.day)
    )
    found = []
    for row in (*session.execute(periods), *session.execute(deliveries)):
        folder_id, day, *counts = row
        figures = Figures(**dict(zip(row._fields[2:], map(int, counts), strict=True)))
        found.append(_Daily(folder_id, day, figures))
    return found
