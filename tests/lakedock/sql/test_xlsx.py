import io
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import openpyxl
import pytest

from lakedock.sql import xlsx

CELLS = {
    "text": (" 007 ", " 007 "),
    "formula": ("=1+1", "=1+1"),
    "array formula": ("{=1+1}", "{=1+1}"),
    "link": ("mailto:a@example.com", "mailto:a@example.com"),
    "markup": ("<r><t>a</t></r>", "<r><t>a</t></r>"),
    "boolean": (False, False),
    "15 digits": (999_999_999_999_999, 999_999_999_999_999),
    "16 digits": (9007199254740995, "9007199254740995"),
    "double of 17 digits": (0.1 + 0.2, 0.1 + 0.2),
    "large double": (1e300, 1e300),
    "not a number": (float("nan"), "NaN"),
    "decimal": (Decimal("-1.10"), -1.1),
    "long decimal": (Decimal("12345678901234567890.10"), "12345678901234567890.10"),
    "date": (date(2024, 2, 29), datetime(2024, 2, 29)),
    "early date": (date(1899, 1, 1), "1899-01-01"),
    "time in a zone": (
        datetime(2024, 1, 5, 10, 0, 0, 123000, timezone(timedelta(hours=1))),
        datetime(2024, 1, 5, 9, 0, 0, 123000),
    ),
    "microseconds": (datetime(2024, 1, 5, 10, 0, 0, 1), "2024-01-05 10:00:00.000001"),
    "list": ([1, "é"], '[1, "é"]'),
    "null": (None, None),
}


def written(header, rows):
    xlsx.write_workbook(out := io.BytesIO(), header, rows)
    return openpyxl.load_workbook(out).active


@pytest.mark.parametrize(("value", "read"), CELLS.values(), ids=list(CELLS))
def test_a_cell_is_typed_if_excel_holds_it_exactly_and_is_never_a_formula(value, read):
    sheet = written(["=name"], [[value]])
    assert (sheet["A1"].value, sheet["A2"].value) == ("=name", read)
    assert type(sheet["A2"].value) is type(read)
    assert "f" not in (sheet["A1"].data_type, sheet["A2"].data_type)


def test_what_passes_a_limit_of_excel_is_refused_and_not_cut(monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 2)
    assert written(["a"], [["x" * 32_767], [1]]).max_row == 3
    for header, rows, said in (
        (["a"], [[1]] * 3, "2 rows"),
        (["a"] * 16_385, [], "16,384 columns"),
        (["a", "b"], [[1, "😀" * 16_384]], "row 2, column 2"),
    ):
        with pytest.raises(xlsx.ExcelLimitError, match=said):
            written(header, rows)
