"""A sheet that is read in Arrow gives exactly what it gives tag by tag and record by record."""

import random
import tracemalloc

import pytest

from lakedock.errors import FileError
from lakedock.readers.grid import layout
from lakedock.readers.grid.judge import Judge
from lakedock.readers.sheets import xlsx_bulk, xml_parts
from tests.support.reading import read
from tests.support.saving import SHEET_PART, as_xlsx, as_zip, unzipped

STYLES = (
    '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts><cellXfs>'
    + "".join(f'<xf numFmtId="{id}"/>' for id in (0, 14, 22, 21, 46, 164, 4))
    + "</cellXfs></styleSheet>"
)
NUMBERS = (
    "0 -0 7 -12 007 +5 1.0 1e3 1E-4 0.00009 0.1 .5 5. 19.989999999999998 999999999.5 1000000000.25 "
    "999999999999999 1000000000000000 12345678901234567890 1e30 1e999 NaN inf 59 60 45000 45000.5 "
    "3000001 1_000 0x10 twelve"
)
TEXTS = [
    *("", " ", " padded ", "São Tomé 😀", "a &amp;lt; b", "&#233;&#x1F600;&#128;&#13;", "a > b"),
    *("one\r\ntwo\rthree\n", "a_x000D_b_xD83D__xDE00__xD83D_", "&#95;x0041_", "max_x"),
    *("<![CDATA[</row></si>]]>", "a<!-- </row></si> -->b"),
]
STRINGS = [
    *(f"<si><t>name {n}</t></si>" for n in range(300)),
    *(f'<si><t xml:space="preserve">{text}</t></si>' for text in TEXTS),
    '<si><r><t>ri</t></r><r><rPr><b/></rPr><t>ch</t></r><rPh sb="0"><t>guide</t></rPh></si>',
    *("<si><t/></si>", "<si/>", '<si><t>東京</t><phoneticPr fontId="1"/></si>'),
]
# `@` stands for the cell's reference.
CELLS = [
    *(f'<c r="@" s="{style}"><v>{n}</v></c>' for n in NUMBERS.split() for style in (0, 1, 5)),
    *(f'<c r="@" t="n" s="{style}"><v>45000.75</v></c>' for style in range(8)),
    *(f'<c r="@" t="inlineStr"><is><t>{text}</t></is></c>' for text in TEXTS),
    *(f'<c r="@" t="s"><v>{n}</v></c>' for n in [*range(300, len(STRINGS)), -1, " 3 "]),
    *('<c r="@" t="b"><v>0</v></c>', '<c r="@" t="e"><f>1/0</f><v>#DIV/0!</v></c>'),
    *('<c r="@" t="d" s="1"><v>2024-02-29T10:00:00Z</v></c>', '<c r="@"><v> </v></c>'),
    *('<c r="@"><f>A1&gt;2</f></c>', '<c r="@"><f t="shared" si="0"/><v></v></c>'),
    *('<c r="@" t="str"><f>""</f><v/></c>', '<c r="@" t="str"><f>B1</f><v>text</v></c>'),
    *('<c r="@" s="1"/>', '<c r="@"></c>', "", "<c><v>1</v></c>", '<c s="1" r="@"><v>9</v></c>'),
    *("<c r='@'><v>2</v></c>", '<x:c r="@"><x:v>3</x:v></x:c>', '<c r="@">\n <v>4</v>\n</c>'),
    *('<c r="A1"><v>5</v></c>', '<c r="AB1"><v>6</v></c>', '<c r="@"><v>1</v><v>2</v></c>'),
]


def inline(reference, text):
    return f'<c r="{reference}" t="inlineStr"><is><t>{text}</t></is></c>'


def row(n, last=None):
    last = f'<c r="@"><v>{n % 89}.25</v></c>' if last is None else last
    return (
        f'<row r="{n}" spans="1:4"><c r="A{n}" t="s"><v>{n % 300}</v></c>'
        f'<c r="B{n}" s="1"><v>{45000 + n % 30}</v></c><c r="C{n}"><v>{n % 7}</v></c>'
        f"{last.replace('@', f'D{n}')}</row>"
    )


def rows(first, end):
    return "".join(map(row, range(first, end)))


def workbook(markup, *, strings=STRINGS, encoding="UTF-8"):
    header = "".join(map(inline, ["A1", "B1", "C1", "D1"], ["name", "day", "count", "amount"]))
    sheet = (
        f'<?xml version="1.0" encoding="{encoding}"?><worksheet><sheetData>'
        f'<row r="1">{header}</row>{markup}</sheetData></worksheet>'
    )
    return as_zip(
        unzipped(as_xlsx([]))
        | {
            SHEET_PART: sheet.encode(encoding),
            "xl/sharedStrings.xml": f"<sst>{''.join(strings)}</sst>",
            "xl/styles.xml": STYLES,
        }
    )


def around(markup):
    return rows(2, 300) + markup + rows(302, 400)


def outcome(data):
    try:
        reading = read(data, "book.xlsx")
    except FileError as error:
        return str(error)
    return reading.records, reading.profile


@pytest.fixture
def small_steps(monkeypatch):
    """A sheet of a few hundred rows then has many blocks."""
    monkeypatch.setattr(xml_parts, "_FIRST_BYTES", 1500)
    monkeypatch.setattr(xml_parts, "_CHUNK_BYTES", 1500)
    monkeypatch.setattr("lakedock.readers.grid._MOST_RECORDS", 30)
    monkeypatch.setattr(layout, "_MOST_ROWS_HELD", 30)


@pytest.fixture
def same_both_ways(small_steps, monkeypatch):
    def compare(data):
        in_bulk = outcome(data)
        with monkeypatch.context() as patch:
            patch.setattr(xlsx_bulk, "_has_form", lambda *_: False)
            assert in_bulk == outcome(data)
        return in_bulk

    return compare


def test_most_rows_of_a_plain_sheet_are_never_seen_one_by_one(small_steps, monkeypatch):
    seen, see = [], Judge.see
    monkeypatch.setattr(Judge, "see", lambda *given: seen.append(1) or see(*given))
    reading = read(workbook(rows(2, 1002)), "book.xlsx")
    assert reading.row_ids == list(range(2, 1002))
    assert reading.bronze[498] == ["name 200", "2023-04-04", "3", "55.25"]
    assert len(seen) < 150


@pytest.mark.parametrize("part", range(4))
def test_every_kind_of_cell(part, same_both_ways):
    # The cells are far enough apart that an odd one leaves the others to Arrow.
    cells = dict(enumerate(CELLS[part::4], 5))
    markup = "".join(row(n, None if n % 25 else cells.get(n // 25)) for n in range(2, 1400))
    records, _ = same_both_ways(workbook(markup))
    assert len(records) == 1398


def test_numbers_of_every_size(same_both_ways):
    draw = random.Random(0)
    numbers = [draw.uniform(-1, 1) * 10 ** draw.randint(-7, 17) for _ in range(2000)]
    cells = (f'<c r="@"><v>{number:.17G}</v></c>' for number in numbers)
    same_both_ways(workbook("".join(map(row, range(2, 2002), cells))))


SHEETS = {
    "rows in a comment": around(f"<!--{rows(2, 60)}-->"),
    "rows in CDATA": around(f"<![CDATA[{rows(2, 60)}]]>"),
    "rows in an instruction": around(f"<?skip {rows(2, 60)}?>"),
    "rows in a choice": around(f"<mc:Choice>{rows(2, 60)}</mc:Choice>"),
    "rows without numbers": rows(2, 300) + '<row r="400"/>' * 200 + "<row><c><v>1</v></c></row>",
    "rows out of order": around(row(301) + row(300)),
    "one row twice": around(row(300) * 2),
    "rows of empty cells": around('<row r="300"><c r="A300" s="1"/></row>' * 200),
    "gap": around(""),
    "far row": rows(2, 300) + row(1_000_000),
    "short rows": rows(2, 200) + "".join(row(n, "") for n in range(200, 400)),
    "total of the last rows only": rows(2, 290)
    + rows(291, 294)
    + f'<row r="294">{inline("A294", "Total")}<c r="D294"><v>75.75</v></c></row>'
    + rows(295, 500),
    "note": around(f'<row r="301">{inline("A301", "* Prices are without tax")}</row>'),
    "footer": rows(2, 400) + f'<row r="400">{inline("A400", "Source: our own books")}</row>',
}


@pytest.mark.parametrize("markup", SHEETS.values(), ids=list(SHEETS))
def test_odd_rows(markup, same_both_ways):
    assert not isinstance(same_both_ways(workbook(markup)), str)


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_other_encodings(encoding, same_both_ways):
    markup = around(row(300, inline("@", "Ã©")))
    records, _ = same_both_ways(workbook(markup, encoding=encoding))
    assert records[298]["amount"] == "Ã©"


def test_workbook_with_no_shared_strings(same_both_ways):
    records, _ = same_both_ways(workbook(rows(2, 400).replace(' t="s"', ""), strings=[]))
    assert len(records) == 398


DAMAGE = {
    "string that is not there": '<c r="@" t="s"><v>9999</v></c>',
    "huge index": f'<c r="@" t="s"><v>{10**30}</v></c>',
    "unknown entity": inline("@", "&nbsp;"),
    "bare ampersand": inline("@", "a & b"),
    "surrogate": inline("@", "&#xD800;"),
    "control character": inline("@", "\x01"),
    "attribute twice": '<c r="@" s="1" s="2"><v>1</v></c>',
}


@pytest.mark.parametrize("cell", DAMAGE.values(), ids=list(DAMAGE))
def test_damage_is_refused(cell, same_both_ways):
    assert "damaged" in same_both_ways(workbook(around(row(300, cell))))


@pytest.mark.parametrize(
    ("limit", "value", "cell"),
    [
        ("max_columns", 10, '<c r="K300"><v>1</v></c>'),
        ("max_sheet_cells", 1200, None),
        ("max_record_mb", 0.0002, inline("@", "é" * 110)),
    ],
)
def test_limits_hold(limit, value, cell, same_both_ways, set_limits):
    set_limits(**{limit: value})
    assert limit.upper() in same_both_ways(workbook(around(row(300, cell))))


def test_long_shared_string_is_not_copied_for_each_cell(set_limits):
    set_limits(UPLOAD_MAX_MB=1)
    strings = [*STRINGS[:300], f"<si><t>{'x' * 500_000}</t></si>"]
    cell = '<c r="@" t="s"><v>300</v></c>'
    markup = rows(2, 1500) + "".join(row(n, cell) for n in range(1500, 4000))
    data = workbook(markup, strings=strings)
    tracemalloc.start()
    try:
        assert "MAX_UNPACKED_RATIO" in outcome(data)
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()
