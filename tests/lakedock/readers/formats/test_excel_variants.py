"""The other files that Excel opens: XML of 2003, xlsb, bare BIFF and its default password."""

import struct
from pathlib import Path

import pytest

from lakedock.errors import FileError
from tests.support import exports
from tests.support.exports import RELATIONS, xlsb_record, xlsb_string
from tests.support.reading import read
from tests.support.saving import as_xlsx, as_zip, unzipped

TABLE = [["id", "name"], [1, "Ada"], [2, "Bo"]]


def test_xml_2003_as_excel_and_report_programs_write_it():
    def cell(type, value, attributes="", more=""):
        return f'<Cell {attributes}><Data ss:Type="{type}">{value}</Data>{more}</Cell>'

    formats = {"zip": "00000", "t": "Short Time", "d": "[h]:mm", "money": "Currency"}
    styles = "".join(
        f'<Style ss:ID="{id}"><NumberFormat ss:Format="{code}"/></Style>'
        for id, code in formats.items()
    )
    first = [
        cell("Number", 2134),
        cell("String", "<B>A</B>&amp;B&#10;C", more="<Comment><Data>note</Data></Comment>"),
        cell("DateTime", "1899-12-31T08:30:00.000", 'ss:StyleID="t"'),
        cell("DateTime", "1900-01-01T12:00:00.000", 'ss:StyleID="child"'),
        cell("Number", 1234.5, 'ss:StyleID="money"'),
    ]
    second = [
        cell("Number", 501, 'ss:MergeAcross="1"'),
        cell("DateTime", "2024-01-31T00:00:00.000"),
        cell("Boolean", 1, 'ss:Index="5"'),
    ]
    text = exports.xml_2003_of(
        f'<Styles>{styles}<Style ss:ID="child" ss:Parent="d"/></Styles>'
        '<ss:Worksheet ss:Name="A"><Table><Column ss:StyleID="zip"/>'
        f"<Row>{''.join(cell('String', name) for name in 'abcde')}</Row>"
        f'<Row>{"".join(first)}</Row><Row ss:Index="4">{"".join(second)}</Row>'
        "</Table></ss:Worksheet>"
    )
    result = read(f"\r\n{text}", "a.xls")
    assert result.bronze == [
        ["02134", "A&B\nC", "08:30:00", "36:00:00", "1234.5"],
        ["00501", "", "2024-01-31", "", "TRUE"],
    ]
    assert result.row_ids == [2, 4]


def test_hidden_sheet_of_xml_2003_gives_way():
    hidden = "</Table><WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions>"
    text = exports.as_xml_2003([["x", "y"], [3, 4]], Data=TABLE).replace("</Table>", hidden, 1)
    assert read(text, "a.xml").names == ["id", "name"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[:-40],
        lambda text: text.replace("?>", '?><!DOCTYPE a [<!ENTITY x "xx">]>').replace("Ada", "&x;"),
    ],
    ids=["cut off", "entity"],
)
def test_xml_2003_that_is_cut_off_or_defines_entities_is_refused(change):
    with pytest.raises(FileError, match="damaged"):
        read(change(exports.as_xml_2003(TABLE)), "a.xls")


def test_each_kind_of_xlsb_cell():
    def cell(type, column, value, style=0):
        return xlsb_record(type, struct.pack("<II", column, style) + value)

    cells = [
        cell(2, 0, struct.pack("<i", 2134 << 2 | 2), style=2),
        cell(2, 1, struct.pack("<i", -1250 << 2 | 3)),
        cell(2, 2, struct.pack("<d", 45000.0)[4:], style=1),
        cell(7, 3, struct.pack("<I", 1)),
        xlsb_record(15, bytes(4) + b"\1"),
        cell(8, 5, xlsb_string("result") + b"formula"),
        cell(11, 6, b"\x07"),
    ]
    header = [cell(6, at, xlsb_string(name)) for at, name in enumerate("abcdefg")]
    rows = [xlsb_record(0, bytes(4)), *header, xlsb_record(0, struct.pack("<I", 1)), *cells]
    assert read(exports.xlsb_of({"A": b"".join(rows)}, ["x", "東京 😀"])).bronze == [
        ["02134", "-12.5", "2023-03-15", "東京 😀", "TRUE", "result", "#DIV/0!"]
    ]


@pytest.mark.parametrize("missing", [3, 5])
def test_xlsb_sheet_that_stops_early_is_damaged(missing):
    parts = unzipped(exports.as_xlsb(TABLE))
    parts["xl/sheet0.bin"] = parts["xl/sheet0.bin"][:-missing]
    with pytest.raises(FileError, match="damaged"):
        read(as_zip(parts))


@pytest.mark.parametrize("save", [exports.as_biff, exports.as_biff8])
def test_bare_biff_that_is_cut_off_is_damaged(save):
    with pytest.raises(FileError, match="damaged"):
        read(save(TABLE)[:-40], "a.xls")


@pytest.mark.parametrize("save", [as_xlsx, exports.as_xlsb])
def test_default_password_is_tried(save):
    types = {"[Content_Types].xml": unzipped(as_xlsx([]))["[Content_Types].xml"]}
    # The library encrypts only what fills more than a few sectors.
    filler = {"docProps/filler.txt": str(7**5000 % 10**4000) + str(3**9000 % 10**4000)}
    workbook = as_zip(unzipped(save(TABLE)) | types | filler)
    assert read(exports.encrypted(workbook), "a.xlsx").silver == TABLE[1:]


def test_default_password_is_tried_on_xls():
    """LibreOffice saved TABLE with that password."""
    data = Path(__file__).with_name("default_password.xls").read_bytes()
    assert read(data, "a.xls").silver == TABLE[1:]


def test_any_other_password_is_named_as_the_cause():
    with pytest.raises(FileError, match="protected by a password"):
        read(exports.encrypted(as_xlsx(TABLE), "secret"), "a.xlsx")


@pytest.mark.parametrize("folder", ["xl/", "book/", ""])
def test_workbook_part_may_have_any_name(folder):
    parts = {name.replace("xl/", folder): data for name, data in unzipped(as_xlsx(TABLE)).items()}
    parts[f"{folder}Main2.xml"] = parts.pop(f"{folder}workbook.xml")
    related = parts.pop(f"{folder}_rels/workbook.xml.rels").replace(b"/xl/", f"/{folder}".encode())
    parts[f"{folder}_rels/Main2.xml.rels"] = related
    parts["_rels/.rels"] = (
        f'<Relationships><Relationship Id="a" Type="{RELATIONS}/officeDocument" '
        f'Target="/{folder}Main2.xml"/></Relationships>'
    )
    assert read(as_zip(parts), "a.xlsx").silver == TABLE[1:]
