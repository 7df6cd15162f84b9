"""What to tell of a file that was refused for its columns. The folder's may be the wrong ones."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session, defer

from lakedock.registry import folders
from lakedock.schema.admission import column_changes
from lakedock.types import FileProfile
from registry_schema import File, Status
from webapp.site.remedies import Remedy, add_columns


@dataclass(frozen=True)
class ColumnSource:
    file: File  # The earliest loaded file.
    followers: int  # The other loaded files.
    may_be_taken_back: bool  # Archiving it is enough to have the refused file run again.


def is_refused_by_folder(file: File) -> bool:
    """Whether the file failed for differing from the folder's files, and not from a contract."""
    has_failed = file.status is Status.FAILED and file.error_code == "other_columns"
    return has_failed and not file.loaded and file.folder.contract_version is None


def column_source(session: Session, refused: File) -> ColumnSource | None:
    loaded = select(File, func.count().over()).where(
        File.folder_id == refused.folder_id, File.loaded
    )
    found = session.execute(loaded.options(defer(File.profile)).order_by(File.seq).limit(1)).first()
    if found is None:
        return None
    first, count = found
    return ColumnSource(first, count - 1, count == 1 and first.seq < refused.seq)


def for_new_columns(refused: File, profile: FileProfile) -> tuple[Remedy, ...]:
    """The offer for a file that has all the columns that its folder needs, and more."""
    schema, reading = folders.schema_of(refused.folder), folders.reading_of(refused.folder)
    if schema is None:
        return ()
    missing, unexpected = column_changes(profile, schema, reading.optional_columns)
    # A column with no header is more likely a stray cell than a new column.
    are_named = all(column.header for column in profile.columns if column.name in unexpected)
    return (add_columns(unexpected),) if unexpected and are_named and not missing else ()
