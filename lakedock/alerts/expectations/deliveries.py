"""Recording how a file fared, and whether it is a delivery that a period was waiting for."""

import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lakedock.alerts.expectations.judging import judge
from lakedock.registry import folders
from lakedock.schema.name_dates import dates_in_name
from registry_schema import File
from registry_schema.deliveries import DeliveryKind, DeliveryRecord, Expectation


def record_delivery(session: Session, file: File, now: datetime) -> None:
    """Call this in the transaction that ends a file's load, once it is processed or has failed."""
    delivery = session.scalar(select(DeliveryRecord).filter_by(file_seq=file.seq))
    if delivery is None:
        day = file.uploaded_at.astimezone(zone_of(session, file.folder_id)).date()
        delivery = DeliveryRecord(
            folder_id=file.folder_id,
            file_seq=file.seq,
            sent_at=file.uploaded_at,
            day=day,
            failed=True,
        )
    is_news = delivery.failed  # Running a processed file again delivers nothing.
    if is_news:
        delivery.kind, counts_at = _classify(session, file)
        delivery.failed, delivery.counts_at = not file.loaded, counts_at if file.loaded else None
    if is_news or file.loaded:
        delivery.rows = file.rows_read - file.rows_not_data if file.loaded else 0
        delivery.rejected = file.rows_faulty if file.loaded else 0
    session.add(delivery)
    # A file that is restored is no news, but the folder may be late for lack of it.
    judge(session, file.folder_id, now, since=delivery.counts_at if is_news else None)


def zone_of(session: Session, folder_id: uuid.UUID) -> ZoneInfo:
    expectation = session.get(Expectation, folder_id)
    return ZoneInfo(expectation.timezone if expectation else "UTC")


def _classify(session: Session, file: File) -> tuple[DeliveryKind, datetime | None]:
    """What the file is, and the moment whose period it can fill."""
    first = file
    while corrected := _corrected_by(session, first):
        if corrected.first_processed_at:
            return DeliveryKind.CORRECTION, None
        first = corrected
    if first is not file:
        return DeliveryKind.CORRECTION, first.uploaded_at
    kind = DeliveryKind.DUPLICATE if _repeats_a_file(session, file) else DeliveryKind.NEW
    return kind, file.uploaded_at


def _repeats_a_file(session: Session, file: File) -> bool:
    """Sending again a file that failed, or was taken back, is no repeat."""
    same_content = exists().where(
        File.folder_id == file.folder_id,
        File.sha256 == file.sha256,
        File.seq < file.seq,
        File.first_processed_at.is_not(None),
        File.loaded | File.replaced_by_id.is_not(None),
    )
    return bool(session.scalar(select(same_content)))


def _corrected_by(session: Session, file: File) -> File | None:
    """Where each day's stock.csv replaces the last, it is a new edition and corrects nothing."""
    if file.replaces_id is None:
        return None
    old, reading = session.get_one(File, file.replaces_id), folders.reading_of(file.folder)
    is_by_name = reading.same_name == "replace" and old.name == file.name
    is_of_one_day = file.as_of == old.as_of if file.as_of else bool(dates_in_name(file.name))
    return None if is_by_name and not is_of_one_day else old
