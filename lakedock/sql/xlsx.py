"""Excel workbooks with typed cells, in which no text is a formula.

A value that no Excel number or date holds exactly is written as text, so nothing is rounded.
"""

import json
import math
import tempfile
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import IO

import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from lakedock.errors import InvalidError

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_ROWS = 1_048_575  # The header takes one more.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767

_DIGITS = 15  # Excel turns any further digit of a number into 0.
_MOST_DECIMALS = 30  # A number format can show no more.
_FIRST_YEAR = 1901  # Excel's calendar starts in 1900, and wrongly has 29 February in that year.


class ExcelLimitError(InvalidError):
    code = "too_large_for_excel"

    def __init__(self, limit: str) -> None:
        super().__init__(f"This does not fit in Excel: {limit}. Download it as Parquet or CSV.")


class _WholeFloat(float):
    """XlsxWriter prints 16 digits of a number, and a double can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).upper()


def write_workbook(
    out: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[object]], *, name: str = "Rows"
) -> None:
    """Write one sheet to `out`, holding a single row in memory."""
    if len(header) > MAX_COLUMNS:
        raise ExcelLimitError(f"a sheet holds at most {MAX_COLUMNS:,} columns")
    # The rows wait on disk until the workbook is packed. The directory goes even after a failure.
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(out, options)
        sheet = book.add_worksheet(name)
        styled = cache(lambda pattern: book.add_format({"num_format": pattern}))
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(0, max(len(header) - 1, 0), 22)  # Narrower, a time would show as ####.
        for row, values in enumerate(chain([header], rows)):
            check_row_count(row)
            for column, value in enumerate(values):
                if value is not None:
                    _write_cell(sheet, row, column, value, styled)
        book.close()


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise ExcelLimitError(f"a sheet holds at most {MAX_ROWS:,} rows below its header")


def _write_cell(
    sheet: Worksheet, row: int, column: int, value: object, styled: Callable[[str], Format]
) -> None:
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    match value:
        case bool():
            sheet.write_boolean(row, column, value)
        case int() if abs(value) < 10**_DIGITS:
            sheet.write_number(row, column, value, styled("0"))
        case float() if math.isfinite(value):
            sheet.write_number(row, column, _WholeFloat(value))
        case Decimal() if pattern := _decimal_pattern(value):
            sheet.write_number(row, column, _WholeFloat(value), styled(pattern))
        case date() if pattern := _date_pattern(value):
            sheet.write_datetime(row, column, value, styled(pattern))
        case _:
            text = _as_text(value)
            # Excel counts in UTF-16, where an emoji is two characters.
            if len(text.encode("utf-16-le")) > 2 * MAX_CHARACTERS:
                raise ExcelLimitError(
                    f"a cell holds at most {MAX_CHARACTERS:,} characters, and the one in row "
                    f"{row + 1:,}, column {column + 1:,} has more"
                )
            # The text format keeps a cell from becoming a formula when someone edits it.
            sheet.write_string(row, column, text, styled("@") if row else None)


def _decimal_pattern(value: Decimal) -> str | None:
    whole, point, decimals = f"{value.copy_abs():f}".partition(".")
    digits = (whole + decimals.rstrip("0")).lstrip("0")
    fits = len(digits) <= _DIGITS and len(decimals) <= _MOST_DECIMALS
    return f"0{point}{'0' * len(decimals)}" if fits else None


def _date_pattern(value: date) -> str | None:
    if value.year < _FIRST_YEAR:
        return None
    if not isinstance(value, datetime):
        return "yyyy-mm-dd"
    if value.microsecond % 1000:  # Excel's times end at milliseconds.
        return None
    return "yyyy-mm-dd hh:mm:ss" + (".000" if value.microsecond else "")


def _as_text(value: object) -> str:
    if isinstance(value, float | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
