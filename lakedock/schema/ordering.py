"""The order in which a folder's files take effect: by business date, then by upload."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time

from lakedock.contracts import Contract, Strategy
from lakedock.errors import FileError
from lakedock.readers import ReadingSettings
from lakedock.schema.files import FolderFile
from lakedock.schema.name_dates import dates_in_name, order_in_names

OLDER_FILE = "older_file"


def business_date(given: date | None, name: str, reading: ReadingSettings) -> date | None:
    if given or reading.as_of != "name":
        return given
    found = dates_in_name(name, reading.date_order)
    return min(found) if len(found) == 1 else None


def start_of(file: FolderFile) -> datetime:
    """When what the file says begins to hold."""
    return datetime.combine(file.as_of, time(), UTC) if file.as_of else file.first_processed_at


def in_order(
    files: Iterable[FolderFile], reading: ReadingSettings, contract: Contract | None
) -> list[FolderFile]:
    """The files, each with its business date if it has one."""
    dated = (replace(each, as_of=business_date(each.as_of, each.name, reading)) for each in files)
    uploads = sorted(dated, key=lambda file: (file.place or file.seq, file.seq))
    if contract and contract.history:
        return sorted(uploads, key=start_of)
    if not any(file.as_of for file in uploads):
        return uploads
    # A file with no date comes after all that were sent before it. Against a dated one that was
    # sent later, it counts as of the day in its name, or else of its upload.
    days, latest = {}, date.min
    order = reading.date_order or order_in_names(file.name for file in uploads)
    for file in uploads:
        days[file.id] = file.as_of or max(assumed_day(file, order), latest)
        latest = max(latest, days[file.id])
    return sorted(uploads, key=lambda file: days[file.id])


def assumed_day(file: FolderFile, date_order: str | None) -> date:
    """The day of a file that has no business date."""
    named = dates_in_name(file.name, date_order)
    return file.place_day or min(named, default=file.uploaded_at.date())


def check_date(file: FolderFile, reading: ReadingSettings) -> None:
    is_wanted = reading.as_of == "name" and file.as_of is None
    if is_wanted and len(found := sorted(dates_in_name(file.name, reading.date_order))) > 1:
        raise FileError(
            f"The date in the file's name could be {_day(found[0])} or {_day(found[1])}. Give the "
            "file its date, or set the folder's reading setting date_order.",
            code="ambiguous_date",
        )


def check_not_older(
    file_id: str, ordered: Sequence[FolderFile], reading: ReadingSettings, contract: Contract | None
) -> None:
    """Hold a file with no business date that would undo one whose name bears a later date."""
    if contract is None or contract.strategy is Strategy.APPEND:
        return
    if contract.history and contract.history.timestamp_field and not contract.snapshot:
        return  # Its rows say when they hold.
    place = [each.id for each in ordered].index(file_id)
    file = ordered[place]
    if file.as_of:
        return
    # Both names are read in the same way, and the file is held only if every way makes it older.
    orders = [reading.date_order] if reading.date_order else ["dmy", "mdy"]
    for newest in reversed(ordered[:place]):
        if not (newest.as_of or dates_in_name(newest.name)):
            continue
        pairs = [
            (ours, theirs)
            for order in orders
            for ours in dates_in_name(file.name, order) or filter(None, [file.place_day])
            for theirs in ([newest.as_of] if newest.as_of else dates_in_name(newest.name, order))
        ]
        if pairs and all(ours < theirs for ours, theirs in pairs):
            ours, theirs = pairs[0]
            raise FileError(
                f"By its name the file is of {_day(ours)}, but {newest.name} is of {_day(theirs)}, "
                "so loading it as the newest would undo that one. Place it by its date, or ask an "
                "admin to let it in as it is.",
                code=OLDER_FILE,
            )
        return


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
