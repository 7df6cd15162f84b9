"""What the registry remembers of a file, so that its folder is planned without reading it."""

from dataclasses import dataclass
from datetime import date, datetime

from lakedock.types import FileProfile


@dataclass(frozen=True)
class FolderFile:
    id: str
    seq: int  # Upload order.
    name: str
    profile: FileProfile
    uploaded_by: str
    uploaded_at: datetime
    first_processed_at: datetime
    as_of: date | None = None  # Its business date, as given or from its name.
    place: int | None = None  # The `seq` of the file whose place it took.
    place_day: date | None = None  # The day of which that file counted, if it had no date.
    rejected: int = 0  # Its rejected rows, other than those that are not data, as last counted.
