"""What became of a file: how it was read, and the tables and snapshots that hold its rows."""

import uuid
from datetime import UTC, datetime

from flask import Response
from pydantic import Field

from lakedock.access import Action, file_for
from lakedock.names import Layer
from lakedock.readers.picture import Part
from lakedock.registry.db import transaction
from lakedock.storage.catalog import find_table
from lakedock.storage.contents import Contents
from lakedock.warehouse.files import writer_version
from registry_schema import File, Status
from webapp.api.base import FILE, ById, Model, blueprint, respond
from webapp.auth import actor
from webapp.file_receipt import Receipt
from webapp.pictures import drawing_of

api = blueprint("manifests")

_NO_ROWS = {
    Status.FAILED: "The file failed, so its rows were not loaded.",
    Status.QUARANTINED: "No reader knows this type of file, so it has no rows.",
    Status.ARCHIVED: "The file is archived, so its rows have left the lake.",
    Status.DELETED: "The file is deleted, and its rows are erased.",
}


class LayerOut(Model):
    table: str = Field(description="In the schema of the layer's name.")
    snapshot: int | None
    snapshot_id: str | None = Field(None, description="`snapshot` as text, for JavaScript.")
    rows: int = Field(description="This file's. Gold has no lineage, so there the whole table's.")
    columns: list[str]


class Skipped(Model):
    skipped: str


class ManifestOut(Model):
    id: uuid.UUID
    name: str
    folder: str
    sha256: str
    status: Status
    writer_version: str
    written_at: datetime
    receipt: Receipt
    bronze: LayerOut | Skipped
    silver: LayerOut | Skipped
    gold: LayerOut | Skipped
    quarantine: LayerOut | Skipped


class DrawnRowOut(Model):
    row: int
    part: Part
    cells: list[str | None] = Field(description="The start of each. Null if it is withheld.")
    reason: str


class PictureOut(Model):
    columns: list[str]
    rows: list[DrawnRowOut]
    reaches_end: bool = Field(description="False if the file is too long to give its last rows.")
    sheets: list[str]
    sheet: str | None


@api.get(f"{FILE}/as-read", responses={200: PictureOut})
def get_picture(path: ById) -> Response:
    """Give a file's first and last rows, each marked as header, data, or set aside and why."""
    with transaction() as session:
        drawing = drawing_of(session, file_for(session, actor(), Action.READ, path.id))
    picture = drawing.picture()
    rows = [{"row": row.number, **row._asdict()} for row in picture.rows]
    return respond(PictureOut.model_validate(vars(picture) | {"rows": rows}))


@api.get(f"{FILE}/manifest", responses={200: ManifestOut})
def get_manifest(path: ById) -> Response:
    """For each layer: the table, snapshot, rows and columns, or why the file has none there."""
    with transaction() as session:
        file = file_for(session, actor(), Action.READ, path.id)
        folder, table = file.folder.path, file.folder.table
    about = {key: getattr(file, key) for key in ("id", "name", "sha256", "status")}
    about |= {"folder": folder, "writer_version": writer_version(), "written_at": datetime.now(UTC)}
    about |= {"receipt": Receipt.of(file)}
    layers = {layer.value: _entry(file, table, layer) for layer in Layer}
    return respond(ManifestOut.model_validate(about | layers))


def _entry(file: File, name: str, layer: Layer) -> LayerOut | Skipped:
    has_report = layer is Layer.QUARANTINE and file.status is Status.FAILED and file.rows_rejected
    if not file.loaded and not has_report:
        return Skipped(skipped=_NO_ROWS.get(file.status, f"The file is still {file.status}."))
    if (table := find_table(layer, name)) is None:
        return Skipped(skipped=f"The folder has no {layer} table, as no row has gone there.")
    return LayerOut(**Contents(table).describe(None if layer is Layer.GOLD else str(file.id)))
