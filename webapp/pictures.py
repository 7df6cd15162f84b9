"""How a file was read, drawn from its original for each request. No cell of it is stored."""

import threading
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import Action, audit, may
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Protection
from lakedock.errors import ConflictError, FileError, ForbiddenError, UnavailableError
from lakedock.readers import KnownColumns, ReadingSettings, only_part
from lakedock.readers.picture import DrawnRow, Part, Picture, draw
from lakedock.readers.reading_settings import merged
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.registry.files import parts_of
from lakedock.registry.pgp_keys import original_in_clear
from lakedock.schema import History
from lakedock.settings import get_settings
from lakedock.storage import raw_store
from lakedock.types import FileProfile
from lakedock.types.parts import Part as FilePart
from registry_schema import File, Status
from webapp.auth import actor

_LARGEST = 200 * 1024 * 1024
_LARGEST_WORKBOOK = 20 * 1024 * 1024  # Its shared text is read whole before the first row.
# Other formats are read to their end before the first row, which no deadline can cut short.
_STREAMED = {"delimited", "ods", "parquet", "xlsx"}
_MOST_CELLS_READ_WHOLE = 200_000
_UNREADABLE = {"cut_off", "encoding", "gave_up", "original_changed", "over_limit"}
_WAIT_SECONDS = 10
# Reading takes a core and memory, so each web process draws one file at a time.
_DRAWING = threading.Lock()


class Drawing(NamedTuple):
    """What is needed to draw a file outside a transaction."""

    file: File
    folder: str
    settings: ReadingSettings
    known: KnownColumns
    protection: Protection
    part: FilePart | None = None  # The one that is drawn, of several that are loaded.

    def picture(self) -> Picture:
        """Raise FileError if the file cannot be read."""
        picture = self._draw()
        is_masked = not may(actor(), Action.READ_ORIGINAL)
        action = "file:view_original" if self.protection and not is_masked else "file:view"
        with transaction() as session:
            detail = {"file": self.file.id, "folder": self.folder}
            audit.record(session, actor().email, action, audit.OK, **detail)
        return self._masked(picture) if self.protection and is_masked else picture

    def _draw(self) -> Picture:
        if not _DRAWING.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError("Other files are being drawn. Try again in a moment.")
        try:
            scratch = get_settings().scratch_dir
            with (
                raw_store().local_copy(self.file.key, scratch) as stored,
                original_in_clear(self.file, stored, scratch) as path,
            ):
                with path.open("rb") as original:
                    is_workbook = original.read(2) in (b"PK", b"\xd0\xcf")
                if is_workbook and path.stat().st_size > _LARGEST_WORKBOOK:
                    raise _too_large()
                return draw(path, self.file.name, self.settings, self.known)
        finally:
            _DRAWING.release()

    def _masked(self, picture: Picture) -> Picture:
        """Leave only the cells that bronze has in clear."""
        profile = FileProfile.model_validate(self.file.profile)
        loaded = {column.name for column in profile.columns}
        # A later reader may find another header, and so put personal values under other names.
        is_as_loaded = picture.has_header == profile.has_header and loaded <= {*picture.columns}
        clear = {
            at
            for at, name in enumerate(picture.columns)
            if is_as_loaded and name in loaded and not self.protection.field_for(name)
        }

        def masked(row: DrawnRow) -> DrawnRow:
            if row.part is Part.HEADER and is_as_loaded:
                return row
            shown = clear if row.part is Part.DATA else ()
            cells = [cell if at in shown else None for at, cell in enumerate(row.cells)]
            # A ledger's error can quote its item.
            return row._replace(cells=cells, reason=row.reason if picture.is_grid else "")

        columns = picture.columns if is_as_loaded else ()
        return replace(picture, rows=list(map(masked, picture.rows)), columns=columns)


def drawing_of(session: Session, file: File) -> Drawing:
    """Raise unless the file can be drawn for this user, who may read it."""
    folder = file.folder
    folders.check_not_frozen(folder)
    if file.status not in (Status.PROCESSED, Status.FAILED) or file.error_code in _UNREADABLE:
        raise ConflictError("Only a file whose rows were read can be drawn.", code="wrong_status")
    is_streamed = (file.profile or {}).get("format") in _STREAMED
    if file.size > _LARGEST or (cells_in(file) > _MOST_CELLS_READ_WHOLE and not is_streamed):
        raise _too_large()
    contract = folders.contract_of(session, folder)
    protection = protection_of(contract)
    if not (file.loaded or may(actor(), Action.READ_ORIGINAL)):
        raise ForbiddenError("This file was not loaded, so only its vendor or an admin can see it.")
    inherited = {} if file.first_processed_at else folder.new_file_reading
    try:
        settings = ReadingSettings.model_validate(
            merged(folder.reading, merged(inherited, file.reading))
        )
    except ValidationError:
        raise FileError("The file's own reading settings clash with the folder's.") from None
    loaded = frozenset(part.number for part in parts_of(file) if file.loaded and not part.left_out)
    known = _history(session, file).known_columns(contract)
    known = known._replace(loaded_parts=loaded, one_table=file.one_table)
    if shown := next((part for part in parts_of(file) if part.offset and not part.left_out), None):
        return Drawing(
            file, folder.path, only_part(shown.number, settings), known, protection, shown
        )
    return Drawing(file, folder.path, settings, known, protection)


def cells_in(file: File) -> int:
    profile = file.profile or {}
    return int(profile.get("records", 0)) * len(profile.get("columns", ()))


def _history(session: Session, file: File) -> History:
    """As much of the folder's history as gives a file its columns, which is the first file."""
    loaded = select(File).where(File.folder_id == file.folder_id, File.loaded).order_by(File.seq)
    if (first := session.scalars(loaded.limit(1)).first()) is None or not first.profile:
        return History()
    profiles = [FileProfile.model_validate(first.profile)]
    return History(own=profiles) if first.id == file.id else History(profiles)


def _too_large() -> ConflictError:
    return ConflictError(
        "This file is too large to draw. Its rows are in the folder's tables.", code="too_large"
    )
