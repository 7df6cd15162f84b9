"""Events in plain words. A failure is told by its code, since its own text may quote a cell."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from lakedock.notices import listed
from lakedock.schema.wording import counted
from lakedock.settings import get_settings
from registry_schema.events import Event, EventType

LABELS = {
    EventType.FILE_FAILED: "A file fails, or is held",
    EventType.FILE_REJECTED_ROWS: "A file has rejected rows",
    EventType.FILE_PROCESSED: "A file is loaded",
    EventType.DELIVERY_LATE: "A delivery is late",
    EventType.DELIVERY_RECOVERED: "A late delivery arrives",
    EventType.FOLDER_COLUMNS_CHANGED: "A folder's columns change",
    EventType.FOLDER_LOOKS_PERSONAL: "A column looks personal",
    EventType.SOURCE_FAILED: "Files cannot be picked up",
    EventType.VIEW_FAILED: "A view fails to build",
    EventType.VIEW_BLOCKED: "A view is blocked",
    EventType.VIEW_BUILT: "A view is built",
}

_HOLDS = {
    "older_file": "Loading would undo a newer file.",
    "shrinks_too_much": "Loading would remove too many of the table's rows.",
    "unusual_size": "The number of rows is far from the usual.",
}
_REASONS = {
    "unsupported_type": "Lakedock does not read this kind of file.",
    "empty_file": "No data was found.",
    "cut_off": "The data ends too early, or does not unpack.",
    "control_total": "The number of rows differs from the stated total.",
    "over_limit": "The data is larger than Lakedock allows.",
    "other_columns": "The columns differ from the folder's.",
    "other_types": "Some values are not of their column's usual kind.",
    "ambiguous_part": "It is not clear whether a member or sheet should be loaded.",
    "personal_column": "A column of personal data is missing, or is there twice.",
    "rows_rejected": "Too many rows were rejected.",
    "superseded": "A later correction has been loaded.",
    **dict.fromkeys(
        ("encoding", "widths", "records", "header_row", "sheet", "date_order", "decimal"),
        "There is a question about how to read the data.",
    ),
    **dict.fromkeys(("first_year", "ambiguous_date"), "A date can be read in two ways."),
    **dict.fromkeys(
        ("bad_rule", "unknown_parent", "pii_key", "original_changed", "gave_up"),
        "The fault is not in the data, and an admin has to look into it.",
    ),
}


def describe(event: Event, files: int = 1) -> str:
    """One line of text. With `files`, it stands for so many like events of one folder."""
    # A mail program would make a link of a file's name that is a web address.
    return one_line(_sentence(event, files)).replace("://", ": //")


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def path_of(event: Event, files: int = 1) -> str:
    """The page that says more."""
    if event.view:
        return f"/views/{event.view.name}"
    if event.file and files == 1:
        return f"/files/{event.file.id}"
    if event.type is EventType.SOURCE_FAILED:
        return f"/admin/sources/{event.data['source']}"
    assert event.folder
    has_files = event.file or event.type is EventType.DELIVERY_LATE
    return f"/folders/{event.folder.path}{'/files' if has_files else ''}"


def link_to(path: str) -> str | None:
    """Never take the address from a request, whose sender chooses its Host header."""
    site = get_settings().site_url
    return site + path if site else None


def _sentence(event: Event, files: int) -> str:
    data, place = event.data, _place(event)
    name = event.file.name if event.file and files == 1 else counted(files, "file")
    was, is_ = ("was", "is") if files == 1 else ("were", "are")
    match event.type:
        case EventType.FILE_PROCESSED:
            return f"{name} in {place} {was} loaded."
        case EventType.FILE_REJECTED_ROWS:
            rows = counted(data["counts"]["rejected"], "rejected row")
            return (
                f"{name} in {place} {was} loaded, apart from {rows if files == 1 else 'some rows'}."
            )
        case EventType.FILE_FAILED if data["code"] in _HOLDS:
            return f"{name} in {place} {is_} held for an admin to decide. {_HOLDS[data['code']]}"
        case EventType.FILE_FAILED:
            return f"{name} in {place} {was} not loaded. {_REASONS.get(data['code'], '')}"
        case EventType.DELIVERY_LATE:
            return f"{place} is late. No file has been loaded for {_due(event)}."
        case EventType.DELIVERY_RECOVERED:
            return f"{place} is no longer late."
        case EventType.FOLDER_COLUMNS_CHANGED:
            labels = {"added": "Added", "removed": "Removed", "retyped": "Of another type"}
            lists = (f"{label}: {listed(data[key])}." for key, label in labels.items() if data[key])
            return f"The columns of {place} have changed. {' '.join(lists)}"
        case EventType.FOLDER_LOOKS_PERSONAL:
            columns = listed(data["columns"])
            return f"{place} has columns that look personal and are not masked: {columns}."
        case EventType.SOURCE_FAILED:
            which = "Some files" if data["code"] == "file_refused" else "Files"
            return f"{which} for {place} could not be picked up from {data['name']}."
        case EventType.VIEW_BUILT:
            return f"The view {place} was built, and has {counted(data['rows'], 'row')}."
        case EventType.VIEW_FAILED:
            return f"The view {place} failed to build."
        case EventType.VIEW_BLOCKED:
            return f"The view {place} is blocked, because its owner may no longer read a source."


def _place(event: Event) -> str:
    if event.view:
        return event.view.name
    assert event.project
    levels = (event.project.vendor, event.project, event.folder)
    return " / ".join(level.name for level in levels if level)


def _due(event: Event) -> str:
    zone = ZoneInfo(name) if (name := event.data.get("timezone")) else UTC
    due = datetime.fromisoformat(event.data["dueAt"]).astimezone(zone)
    return f"{due.day} {due:%b %Y, %H:%M %Z}"
