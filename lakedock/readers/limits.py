"""The limits on what a file may hold. Each refusal names the setting that would allow more."""

from lakedock.errors import FileError
from lakedock.settings import get_settings
from lakedock.types.parts import PART_ROWS

MB = 1024 * 1024
MOST_SHEETS = 10_000
MOST_PARTS = 1000


def record_bytes() -> int:
    return int(get_settings().max_record_mb * MB)


def check_columns(count: int) -> None:
    if count > (limit := get_settings().max_columns):
        raise _over_limit(
            f"The table has more than {limit:,} columns",
            "MAX_COLUMNS",
            "Remove the columns that are not needed, or split the table",
        )


def check_record(text: str, row: int | None = None) -> None:
    limit = record_bytes()
    # A character takes at most four bytes, so most records need not be encoded.
    if len(text) * 4 > limit and len(text.encode(errors="replace")) > limit:
        raise record_too_long(row)


def record_too_long(row: int | None = None) -> FileError:
    record = "A record" if row is None else f"The record in row {row}"
    return _over_limit(
        f"{record} is larger than {get_settings().max_record_mb:g} MB",
        "MAX_RECORD_MB",
        "Look there for a missing line end or closing quote",
    )


def json_too_deep(row: int) -> FileError:
    return _over_limit(
        f"The JSON in row {row} is nested more than {get_settings().max_json_depth} levels deep",
        "MAX_JSON_DEPTH",
        "Flatten it",
    )


def check_unpacked(size: int) -> None:
    settings = get_settings()
    limit = settings.max_unpacked_ratio * settings.upload_max_bytes
    if size > limit:
        raise _over_limit(
            f"The file's unpacked size is more than {limit / MB:,.6g} MB, which is "
            f"{settings.max_unpacked_ratio:g} times UPLOAD_MAX_MB",
            "MAX_UNPACKED_RATIO",
            "Split it into smaller files",
        )


def check_sheet_cells(count: int) -> None:
    if count > (limit := get_settings().max_sheet_cells):
        shown = f"{limit // 10**6} million" if limit % 10**6 == 0 else f"{limit:,}"
        raise _over_limit(
            f"The sheet spans more than {shown} cells",
            "MAX_SHEET_CELLS",
            "Delete stray cells far from the table, or save it as CSV",
        )


def check_workbook_part(size: int) -> None:
    if size > (limit := get_settings().max_workbook_text_mb) * MB:
        raise _over_limit(
            f"The unpacked size of the workbook's text or styles is more than {limit:g} MB",
            "MAX_WORKBOOK_TEXT_MB",
            "Save the table as CSV",
        )


def check_held(size: int, share: float) -> None:
    if size > (limit := get_settings().max_workbook_text_mb * share) * MB:
        raise _over_limit(
            f"The file is larger than {limit:.4g} MB, which is the most for its format",
            "MAX_WORKBOOK_TEXT_MB",
            "Save the table as CSV, or as xlsx with no protection",
        )


def check_sheets(count: int) -> None:
    if count > MOST_SHEETS:
        raise FileError(
            f"The workbook has more than {MOST_SHEETS:,} sheets. Upload only the one with the "
            "table.",
            code="over_limit",
        )


def check_parts(count: int) -> None:
    if count > MOST_PARTS:
        raise FileError(
            f"The file has more than {MOST_PARTS:,} members and sheets. Split it up.",
            code="over_limit",
        )


def check_part_rows(row: int) -> None:
    if row >= PART_ROWS:
        raise FileError("It has too many rows. Upload it as a file of its own.", code="over_limit")


def _over_limit(what: str, setting: str, advice: str) -> FileError:
    return FileError(f"{what} (the limit LAKEDOCK_{setting}). {advice}.", code="over_limit")
