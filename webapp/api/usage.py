"""What each vendor uses of its limits."""

from flask import Response
from pydantic import Field

from lakedock.access import Action
from lakedock.access.policy import visible_vendors
from lakedock.registry.db import transaction
from lakedock.registry.quotas import usage_of
from registry_schema import Vendor
from webapp.api.base import Listing, Model, SearchParams, blueprint, listing, requires
from webapp.auth import actor
from webapp.paging import matching, page_of

api = blueprint("usage")


class UseOut(Model):
    used: int
    limit: int


class UsageOut(Model):
    vendor: str
    folders: UseOut
    stored_bytes: UseOut = Field(description="Its originals, without the tables made from them.")
    waiting_files: UseOut = Field(description="Those that wait to be loaded.")
    waiting_parts: UseOut = Field(description="Those that wait in its inboxes for a folder.")


@api.get("/usage", responses={200: Listing[UsageOut]})
@requires(Action.OVERSEE)
def list_usage(query: SearchParams) -> Response:
    """List what each vendor uses, beside its limits."""
    rows = visible_vendors(actor()).where(matching(query.q, Vendor.code, Vendor.name))
    with transaction() as session:
        page = page_of(session, rows, Vendor.code, cursor=query.cursor, limit=query.limit)
        on_page = rows.where(Vendor.id.in_([each.id for each in page.items])).order_by(Vendor.code)
        items = (
            UsageOut.model_validate(vars(each) | {"vendor": each.vendor.code}, from_attributes=True)
            for each in usage_of(session, on_page)
        )
        return listing(items, page.next)
