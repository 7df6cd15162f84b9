"""One table gives the same silver however it was saved."""

import gzip
from datetime import date
from itertools import product

import pytest

from tests.support import exports, saving
from tests.support.reading import read

HEADER = ["Order ID", "ZIP Code", "Customer", "Ordered on", "Amount (€)", "Note"]
ROWS = [
    [1, "02134", "Müller; Söhne", date(2024, 1, 31), 1234.5, 'the 24" model'],
    [2, "10115", "Lee, Ada", date(2024, 2, 1), 0.25, None],
    [3, "00501", "A|B\tC", date(2023, 12, 5), -1234567.75, "ring twice\nside gate"],
    [4, "94105", "NA", None, 12.0, " padded "],
]
NAMES = ["order_id", "zip_code", "customer", "ordered_on", "amount", "note"]
TYPES = ["bigint", "string", "string", "date", "double", "string"]
SILVER = [[*row[:3], row[3] and str(row[3]), row[4], row[5] and row[5].strip()] for row in ROWS]
TOTALS = ["Total", None, None, None, -1233321.0, None]
LAYOUTS = {
    "plain": lambda rows: [HEADER, *rows],
    "title": lambda rows: [["Orders, first quarter"], [], HEADER, *rows],
    "empty rows": lambda rows: [[], HEADER, *rows[:2], [None] * 6, *rows[2:], [], []],
    "totals": lambda rows: [HEADER, *rows, TOTALS],
    "all": lambda rows: [["Orders"], HEADER, rows[0], [], *rows[1:], [], TOTALS, ["Source: Acme"]],
}
DATES = [
    "{:%Y-%m-%d}",
    "{:%d/%m/%Y}",
    "{0.month}/{0.day}/{0.year}",
    "{:%d.%m.%Y}",
    "{:%Y/%m/%d}",
    "{:%d %b %Y}",
]
# The mark between thousands, and the decimal mark.
NUMBERS = [("", "."), ("", ","), (".", ","), (" ", ","), ("\xa0", ","), (",", ".")]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
EXPORTS = [
    exports.as_xlsb,
    exports.as_xml_2003,
    exports.as_html,
    exports.as_mhtml,
    exports.as_biff,
    exports.as_biff8,
]


def assert_same_silver(data):
    result = read(data, "orders")
    assert (result.names, result.types, result.silver) == (NAMES, TYPES, SILVER)
    assert not result.damaged


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("delimiter", ",\t;|")
def test_every_encoding_and_line_end(layout, delimiter):
    for encoding, end in product(ENCODINGS, ["\n", "\r\n", "\r"]):
        records = [saving.as_csv([row], delimiter=delimiter)[:-2] for row in LAYOUTS[layout](ROWS)]
        assert_same_silver(end.join([*records, ""]).encode(encoding))


@pytest.mark.parametrize("layout", ["plain", "all"])
@pytest.mark.parametrize("delimiter", ",;")
def test_every_spelling_of_dates_and_numbers(layout, delimiter):
    for day, (group, decimal) in product(DATES, NUMBERS):
        marks = str.maketrans({",": group, ".": decimal})
        rows = [
            [*row[:3], row[3] and day.format(row[3]), f"{row[4]:,}".translate(marks), row[5]]
            for row in ROWS
        ]
        assert_same_silver(saving.as_csv(LAYOUTS[layout](rows), delimiter=delimiter))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("save", [saving.as_xlsx, saving.as_xls, saving.as_ods, *EXPORTS])
def test_every_workbook(layout, save):
    assert_same_silver(save(LAYOUTS[layout](ROWS)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: saving.as_zip({"a": data})])
@pytest.mark.parametrize("format", ["csv", "json", "jsonl", "parquet", "xlsx", "xls", "ods"])
def test_every_format_in_every_packing(format, pack):
    data = getattr(saving, f"as_{format}")([HEADER, *ROWS])
    assert_same_silver(pack(data.encode() if isinstance(data, str) else data))


@pytest.mark.parametrize("save", EXPORTS)
def test_every_export_in_a_zip(save):
    assert_same_silver(saving.as_zip({"export.xls": save([HEADER, *ROWS])}))
