"""How a file stands among its folder's others: what it replaced, and what holds its rows now."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.notices import Code
from lakedock.registry import files, folders
from lakedock.schema.ordering import business_date
from registry_schema import File, Status


@dataclass(frozen=True)
class Standing:
    as_of: date | None
    replaced: File | None  # The file whose place it took.
    corrects: File | None  # The one whose place it is to take, once it loads.
    replacement: File | None
    twin: File | None  # Another loaded file with the same content.
    failed_restore: str | None

    @classmethod
    def of(cls, session: Session, file: File) -> Self:
        others = select(File).where(File.folder_id == file.folder_id, File.id != file.id)
        others = others.order_by(File.seq.desc()).limit(1)
        is_staying = File.status.in_([Status.PROCESSED, Status.PROCESSING])
        failures = (n.text for n in files.notices_of(file) if n.code is Code.NOT_REPROCESSED)
        # A reprocessing that failed before the file was archived leaves the same notice.
        of_restore = (text for text in failures if "stays archived" in text)
        return cls(
            as_of=business_date(file.as_of, file.name, folders.reading_of(file.folder)),
            replaced=session.scalar(others.filter_by(replaced_by_id=file.id)),
            corrects=files.file_to_replace(session, file),
            replacement=session.get(File, file.replaced_by_id) if file.replaced_by_id else None,
            twin=session.scalar(others.where(File.sha256 == file.sha256, File.loaded, is_staying)),
            failed_restore=next(of_restore, None) if file.status is Status.ARCHIVED else None,
        )
