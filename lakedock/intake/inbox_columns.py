"""What a vendor's inboxes hold, for an erasure that no folder's job would carry there."""

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import FileError, NotFoundError
from lakedock.names import column_keys
from lakedock.readers import ReadingSettings
from lakedock.readers.columns import name_columns
from lakedock.readers.parts.container import open_container
from lakedock.registry.pgp_keys import readable_copy
from lakedock.settings import get_settings
from registry_schema import Project, Vendor
from registry_schema.inbox import Delivery, WaitingPart


def stored_in_inboxes(session: Session, vendor: Vendor) -> list[tuple[Delivery, str]]:
    """The key of each part that waits, and then of each upload that is kept as it was sent."""
    of_vendor = Delivery.project_id.in_(select(Project.id).filter_by(vendor_id=vendor.id))
    parts = session.scalars(select(WaitingPart).join(Delivery).where(of_vendor)).all()
    sent = session.scalars(select(Delivery).where(of_vendor, Delivery.key.is_not(None))).all()
    return [(part.delivery, part.key) for part in parts] + [(each, str(each.key)) for each in sent]


def has_column(delivery: Delivery, key: str, column_key: str) -> bool:
    with (
        suppress(FileError, NotFoundError),
        readable_copy(key, delivery.project.vendor_id, get_settings().scratch_dir) as path,
        open_container(path, delivery.name) as container,
    ):
        for entry in container.entries:
            with suppress(FileError), container.read(entry, ReadingSettings()) as extract:
                names = (column.name for column in name_columns(extract.headers))
                if column_key in column_keys(names).values():
                    return True
    return False
