"""A vendor's scorecard, and the admins' table of all of them."""

from calendar import Calendar
from datetime import UTC, datetime

from flask import Blueprint, request
from sqlalchemy.orm import Session

from lakedock.access import Action, require
from lakedock.access.policy import visible_vendors
from lakedock.alerts.scorecard import USUAL_DAYS, Scorecard, compare_vendors
from registry_schema import Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.site.base import Reply, in_transaction, page_of, render, search

pages = Blueprint("scorecards", __name__)

_SPANS = (30, USUAL_DAYS, 365)


@pages.get("/vendors/<vendor>/scorecard")
@in_transaction
def scorecard(session: Session, vendor: str) -> Reply:
    days, only = _chosen_days(), request.args.get("folder")
    return render(
        "scorecards/scorecard.html",
        card=Scorecard.load(session, actor(), vendor, days, datetime.now(UTC), only),
        only=only,
        days=days,
        spans=_SPANS,
        weeks_of=Calendar().monthdatescalendar,
    )


@pages.get("/admin/scorecards")
@in_transaction
def compare(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    vendors = visible_vendors(actor()).where(matching(search(), Vendor.code, Vendor.name))
    page, days = page_of(session, vendors, Vendor.code), _chosen_days()
    totals = compare_vendors(session, actor(), page.items, days, datetime.now(UTC))
    return render("scorecards/compare.html", page=page, totals=totals, days=days, spans=_SPANS)


def _chosen_days() -> int:
    days = request.args.get("days", USUAL_DAYS, type=int)
    return days if days in _SPANS else USUAL_DAYS
