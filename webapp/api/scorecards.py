"""A vendor's scorecard."""

from dataclasses import asdict
from datetime import UTC, date, datetime
from typing import Self

from flask import Response
from pydantic import Field

from lakedock.alerts.scorecard import MOST_DAYS, USUAL_DAYS, Figures, Scorecard
from lakedock.registry.db import transaction
from webapp.api.base import Model, blueprint, respond
from webapp.auth import actor

api = blueprint("scorecards")


class ByVendor(Model):
    vendor: str


class Span(Model):
    days: int = Field(USUAL_DAYS, ge=1, le=MOST_DAYS, description="How many, up to today.")
    folder: str | None = Field(None, description="Only this one, as PROJECT/FOLDER.")


class FiguresOut(Model):
    expected: int = Field(description="Periods whose deadline has passed.")
    on_time: int
    late: int = Field(description="Periods whose file came after the deadline.")
    missed: int = Field(description="Periods whose file has not come.")
    punctuality: float | None = Field(description="onTime / expected.")
    files: int = Field(description="With those that failed, corrections and duplicates.")
    failed: int
    corrections: int
    duplicates: int
    rows: int = Field(description="Of the files that were processed.")
    rejected: int
    rejected_share: float | None = Field(description="rejected / rows.")

    @classmethod
    def of(cls, figures: Figures, **key: object) -> Self:
        shares = {"punctuality": figures.punctuality, "rejected_share": figures.rejected_share}
        return cls.model_validate(asdict(figures) | shares | key | {"expected": figures.expected})


class DatedFigures(FiguresOut):
    day: date = Field(description="For a week, its Monday.")


class FolderFigures(FiguresOut):
    folder: str
    expects: str | None = Field(description="Its schedule, in words.")
    late_since: datetime | None


class ScorecardOut(Model):
    vendor: str
    first_day: date
    last_day: date
    total: FiguresOut
    before: FiguresOut = Field(description="Of as many days before the first.")
    folders: list[FolderFigures]
    weeks: list[DatedFigures]
    days: list[DatedFigures]


@api.get("/vendors/<vendor>/scorecard", responses={200: ScorecardOut})
def get_scorecard(path: ByVendor, query: Span) -> Response:
    """Read a vendor's punctuality, rejected rows and corrections, in the folders that you see."""
    with transaction() as session:
        card = Scorecard.load(
            session, actor(), path.vendor, query.days, datetime.now(UTC), only=query.folder
        )
        folders = [
            FolderFigures.of(
                each.figures,
                folder=each.folder.path,
                expects=each.standing and str(each.standing.schedule),
                late_since=each.standing and each.standing.late_since,
            )
            for each in card.folders
        ]
        return respond(
            ScorecardOut(
                vendor=card.vendor.code,
                first_day=card.first_day,
                last_day=card.last_day,
                total=FiguresOut.of(card.total),
                before=FiguresOut.of(card.before),
                folders=folders,
                weeks=[DatedFigures.of(each, day=day) for day, each in card.weeks.items()],
                days=[DatedFigures.of(card.on(day), day=day) for day in card.days],
            )
        )
