"""Whole layers, for `lakedock export`."""

import io
import json
import time
from collections.abc import Iterator

import pyarrow as pa
from flask import Response

from lakedock import views
from lakedock.access import Action, Actor, audit, folder_for, readable_tables, reload_actor
from lakedock.errors import ForbiddenError, NotFoundError
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.storage.catalog import find_table
from lakedock.storage.contents import Contents
from lakedock.warehouse.export import LAYER_KEY, NO_TABLE
from webapp import transfers
from webapp.api.base import FOLDER, ByFolder, Model, blueprint, content
from webapp.api.views import VIEW, ByName
from webapp.auth import actor
from webapp.downloads import attachment

api = blueprint("exports")

_ARROW = "application/vnd.apache.arrow.stream"
_RECHECK_SECONDS = 1.0


class LayerParam(Model):
    layer: Layer = Layer.GOLD


@api.get(f"{FOLDER}/export", responses={200: content(_ARROW)})
def export_folder(path: ByFolder, query: LayerParam) -> Response:
    """Stream one snapshot of a folder's layer as Arrow, with exact types and masks on."""
    with transaction() as session:
        table = folder_for(session, actor(), Action.READ, path.codes).table
    reason = "No row has been rejected." if query.layer is Layer.QUARANTINE else None
    return _export(table, query.layer, reason or "No file of this folder has been processed.")


@api.get(f"{VIEW}/export", responses={200: content(_ARROW)})
def export_view(path: ByName, query: LayerParam) -> Response:
    """Stream one snapshot of a view's layer as Arrow, with exact types and masks on."""
    with transaction() as session:
        view = views.view_for(session, actor(), path.name)
        views.require_open(session, view)
    return _export(view.table, query.layer, "A view rejects no rows.")


def _export(name: str, layer: Layer, why_absent: str) -> Response:
    transfers.admit()
    table = find_table(layer, name)
    if table is None:
        raise NotFoundError(why_absent, code=NO_TABLE)
    # Check access again now that the snapshot is chosen, since an edit may have given a view other
    # rows in the meantime.
    _require_readable(actor(), name)
    contents = Contents(table)
    entry = contents.describe()
    with transaction() as session:
        detail = {"tables": [f"{layer}.{name}"], "snapshot": str(entry["snapshot"])}
        audit.record(session, actor().email, "download:export", audit.OK, **detail)
    schema = contents.schema.with_metadata({LAYER_KEY: json.dumps(entry)})
    batches = _while_readable(contents.batches(), actor(), name)
    return attachment(_arrow_stream(schema, batches), f"{name}-{layer}.arrows", _ARROW)


def _while_readable(
    batches: Iterator[pa.RecordBatch], user: Actor, name: str
) -> Iterator[pa.RecordBatch]:
    checked_at = time.monotonic()
    for batch in batches:
        if time.monotonic() > checked_at + _RECHECK_SECONDS:
            _require_readable(user, name)
            checked_at = time.monotonic()
        yield batch


def _require_readable(user: Actor, name: str) -> None:
    with transaction() as session:
        if name not in readable_tables(session, reload_actor(session, user)):
            raise ForbiddenError("Your access to this table has just ended.")


def _arrow_stream(schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
    sink = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, schema, options=options) as writer:
        for batch in batches:
            writer.write(batch)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
