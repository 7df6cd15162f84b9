"""Holds parts that go to a folder against those of the same upload that it has already.

They become separate files, so the folder's own check of one file's parts cannot see them together.
"""

import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select

from lakedock.errors import ConflictError, FileError
from lakedock.inbox.splitting import merge_bundles
from lakedock.readers import ReadingSettings, open_table
from lakedock.readers.parts.bundle import BUNDLE_SUFFIX
from lakedock.registry import files, folders
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.types.parts import LeftOut, Part
from registry_schema import File, Folder, Status

_GONE = (Status.ARCHIVED, Status.DELETING, Status.DELETED)
_WHY = {LeftOut.SUMMARY: "it looks like a summary", LeftOut.COPY: "it looks like a copy"}


class OverlappingPartsError(ConflictError):
    code = "overlapping_parts"


def check_counts_once(key: str, delivery_id: uuid.UUID | None, folder: Folder) -> None:
    """`key` is the original that the new file would have."""
    if delivery_id is None or not key.endswith(BUNDLE_SUFFIX):
        return
    with transaction() as session:
        same = select(File).filter_by(delivery_id=delivery_id, folder_id=folder.id)
        same = same.where(File.status.not_in(_GONE), File.key.endswith(BUNDLE_SUFFIX))
        earlier = session.scalars(same).all()
        reading = folders.reading_of(session.get_one(Folder, folder.id))
    for part in _judged(key, earlier, reading) if earlier else ():
        why = _WHY.get(part.left_out) if part.left_out else part.doubt and part.doubt.in_words
        if why:
            raise OverlappingPartsError(
                f"This folder has other parts of the same upload, and {part.name} may not belong "
                f"with the rest: {why}. Discard it or give it another folder, or archive its file "
                "if it is here already. If it should count, name it in the folder's reading "
                "setting keep_parts."
            )


def _judged(key: str, earlier: Sequence[File], reading: ReadingSettings) -> Sequence[Part]:
    """What the folder would make of all these parts in one file."""
    left_out = [part.number for file in earlier for part in files.parts_of(file) if part.left_out]
    kept = [rule for file in earlier for rule in file.reading.get("keep_parts", ())]
    rules = {
        "skip_parts": [*reading.skip_parts, *left_out],
        "keep_parts": [*reading.keep_parts, *kept],
    }
    scratch = get_settings().scratch_dir
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=scratch) as merged:
        try:
            merge_bundles(merged, [key, *(file.key for file in earlier)])
            merged.flush()
            settings = reading.model_copy(update=rules)
            with open_table(Path(merged.name), BUNDLE_SUFFIX, settings) as table:
                return table.extract.parts
        except FileError:
            return ()  # The page of the file that cannot be read says why.
