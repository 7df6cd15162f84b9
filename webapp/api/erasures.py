"""Erasing one person from a vendor's folders."""

from flask import Response, url_for
from pydantic import Field, StrictInt
from sqlalchemy import select

from lakedock.access import Action, vendor_for
from lakedock.intake import erasures
from lakedock.registry.db import transaction
from registry_schema import Erasure
from webapp.api.base import ById, JsonBody, Listing, Paging, blueprint, listing, requires, respond
from webapp.auth import actor
from webapp.paging import page_of
from webapp.receipts import ErasureOut, find_erasure

api = blueprint("erasures")


class NewErasure(JsonBody):
    vendor: str
    column: str = Field(max_length=1000, examples=["email"])
    value: str | StrictInt = Field(description="Only a keyed hash of it is kept.")
    dry_run: bool = Field(False, description="Count the person's rows, and change nothing.")


@api.post("/erasures", responses={202: ErasureOut})
@requires(Action.DELETE_FILE)
def erase_person(body: NewErasure) -> Response:
    """Erase the rows that have this value in this column, from all of the vendor's files.

    Files that come later lose such rows too. Follow the erasure until it is `done` or `failed`.
    """
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.DELETE_FILE, body.vendor)
        erasure = erasures.erase_person(
            session, vendor, body.column, str(body.value), actor=actor().email, dry_run=body.dry_run
        )
        response = respond(ErasureOut.of(session, erasure), 202)
    response.location = url_for(".get_erasure", id=erasure.id)
    return response


@api.get("/erasures", responses={200: Listing[ErasureOut]})
@requires(Action.DELETE_FILE)
def list_erasures(query: Paging) -> Response:
    """List the erasures and their dry runs, newest first."""
    with transaction() as session:
        page = page_of(
            session,
            select(Erasure),
            Erasure.seq,
            cursor=query.cursor,
            limit=query.limit,
            descending=True,
        )
        return listing((ErasureOut.of(session, each) for each in page.items), page.next)


@api.get("/erasures/<uuid:id>", responses={200: ErasureOut})
@requires(Action.DELETE_FILE)
def get_erasure(path: ById) -> Response:
    """Read an erasure's state, and its receipt of what was searched and what could not be."""
    with transaction() as session:
        return respond(ErasureOut.of(session, find_erasure(session, path.id)))


@api.delete("/erasures/<uuid:id>", responses={204: None})
@requires(Action.DELETE_FILE)
def lift_erasure(path: ById) -> Response:
    """Let the person's rows load from files to come. The receipt stays."""
    with transaction() as session:
        erasures.lift(session, find_erasure(session, path.id), actor=actor().email)
    return Response(status=204)
