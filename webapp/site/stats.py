"""Statistics of folders. Each takes a fixed number of queries, however many files there are."""

import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import column, func, select, true
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session, defer

from lakedock.names import Layer
from lakedock.notices import Code
from lakedock.schema import FolderColumn
from lakedock.storage.catalog import find_table
from lakedock.storage.row_counts import rows_in
from lakedock.types import DataType, type_named
from registry_schema import File, Folder, Status

CHARTED_UPLOADS = 40
NEED_ATTENTION = (Status.FAILED, Status.QUARANTINED)


@dataclass(frozen=True)
class Totals:
    files: int = 0
    failed: int = 0


def totals_of(session: Session, folders: Sequence[Folder]) -> dict[uuid.UUID, Totals]:
    found = session.execute(
        select(
            File.folder_id,
            func.count().filter(File.loaded),
            func.count().filter(File.status.in_(NEED_ATTENTION)),
        )
        .where(File.folder_id.in_([folder.id for folder in folders]))
        .group_by(File.folder_id)
    )
    return {folder.id: Totals() for folder in folders} | {row[0]: Totals(*row[1:]) for row in found}


def latest_uploads(session: Session, folder: Folder) -> list[File]:
    loaded = (
        select(File).where(File.folder_id == folder.id, File.loaded).options(defer(File.profile))
    )
    return list(session.scalars(loaded.order_by(File.seq.desc()).limit(CHARTED_UPLOADS)))[::-1]


def blank_shares(
    session: Session, folder: Folder, columns: Iterable[FolderColumn]
) -> dict[str, float]:
    """By column name, the share of blanks in what was sent. A column never sent has no entry."""
    profile = File.profile
    records = profile["records"].as_numeric(20, 0) - profile["set_aside"].as_numeric(20, 0)
    loaded = (File.folder_id == folder.id, File.loaded)
    total = session.scalar(select(func.sum(records)).where(*loaded))
    if not total:
        return {}

    # The CTE is materialised, or PostgreSQL would unpack a file's profile again for each column.
    files = select(records.label("records"), profile["columns"].label("listed")).where(*loaded)
    sent = files.cte().prefix_with("MATERIALIZED")
    each = func.jsonb_array_elements(sent.c.listed).table_valued(column("value", JSONB)).lateral()
    name = each.c.value["name"].as_string().label("name")
    not_blank = func.sum(sent.c.records - each.c.value["blanks"].as_numeric(20, 0))
    by_name = select(name, not_blank).select_from(sent).join(each, true()).group_by(name)

    # A file may spell a column's name with different underscores. An exact match comes first, since
    # two columns can differ only in their underscores.
    names = {each.name for each in columns}
    spelt = {known.replace("_", ""): known for known in names}
    filled: Counter[str] = Counter()
    for sent_name, count in session.execute(by_name):
        if known := sent_name if sent_name in names else spelt.get(sent_name.replace("_", "")):
            filled[known] += int(count)
    return {known: 1 - count / int(total) for known, count in filled.items()}


def lookalikes(session: Session, folder: Folder, uploads: Iterable[File]) -> dict[str, DataType]:
    """By column name, the type that the column looks like in every file that has values in it."""
    notices = (notice for file in uploads for notice in file.notices)
    suggested = {notice["column"] for notice in notices if notice["code"] == Code.SUGGESTED_TYPE}
    if not suggested:  # Most folders need not have their profiles unpacked.
        return {}
    listed = func.jsonb_array_elements(File.profile["columns"])
    each = listed.table_valued(column("value", JSONB)).lateral()
    name, looks_like, type = (each.c.value[k].as_string() for k in ("name", "looks_like", "type"))
    found = (
        select(name, looks_like)
        .select_from(File)
        .join(each, true())
        .where(File.folder_id == folder.id, File.loaded, name.in_(suggested), type.is_not(None))
        .distinct()
    )
    rows = session.execute(found).all()
    readings = Counter(name for name, _ in rows)
    types = {name: type_named(like or "") for name, like in rows if readings[name] == 1}
    return {name: type for name, type in types.items() if type}


def layer_rows(table: str, layers: Iterable[Layer] = Layer) -> dict[Layer, int]:
    """Rows in each layer that has a table, from Iceberg's own count."""
    found = {layer: find_table(layer, table) for layer in layers}
    return {layer: rows_in(each) for layer, each in found.items() if each is not None}
