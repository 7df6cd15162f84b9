"""What the registry remembers of a file, so that its folder is planned without reading it."""

from dataclasses import dataclass
from datetime import datetime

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
