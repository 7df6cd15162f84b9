"""Admins' page of free disk space, and of what each vendor uses of its limits."""

from flask import Blueprint
from sqlalchemy.orm import Session

from lakedock.access import Action, require
from lakedock.access.policy import visible_vendors
from lakedock.registry.quotas import usage_of
from lakedock.storage.disks import disks
from registry_schema import Vendor
from webapp.auth import actor
from webapp.paging import matching
from webapp.site.base import PAGE_SIZE, Reply, in_transaction, render, search

pages = Blueprint("usage", __name__)


@pages.get("/admin/usage")
@in_transaction
def index(session: Session) -> Reply:
    require(session, actor(), Action.OVERSEE)
    vendors = visible_vendors(actor()).where(matching(search(), Vendor.code, Vendor.name))
    found = usage_of(session, vendors.order_by(Vendor.code))
    found.sort(key=lambda usage: -max(use.share for use in usage.uses))
    return render("admin/usage.html", disks=disks(), shown=found[:PAGE_SIZE], total=len(found))
