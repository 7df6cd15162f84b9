from datetime import date, datetime, time, timedelta

import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from lakedock.errors import FileError
from tests.support.exports import as_xlsb, as_xml_2003
from tests.support.reading import read
from tests.support.saving import as_ods, as_xls, as_xlsx, as_zip, ods_of_xml, unzipped, xlsx_of_xml

TABLE = [["id", "name"], [1, "Ada"], [2, "Bo"]]
each_format = pytest.mark.parametrize("save", [as_xlsx, as_xls, as_ods, as_xlsb, as_xml_2003])

FORMATTED = [
    (2134, "00000", "02134"),
    (123456, "00000", "123456"),
    (21340001, "00000\\-0000", "02134-0001"),
    (7, '"A-"000', "A-007"),
    (1234, "0####", "01234"),
    (12, "0####", "012"),
    (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
    (612345678, '"0"#########', "0612345678"),
    (1234, "[<=99999]00000;00000\\-0000", "01234"),
    (12345678, "[<=99999]00000;00000\\-0000", "01234-5678"),
    (1234, "[<=999]000;[<=9999]000\\-00;000\\-0000", "012-34"),
    (1234567890, "000\\.000\\.000\\-00", "012.345.678-90"),
    (1234567, "#\\ ###\\ ##0", "1234567"),
    (5, "###0", "5"),
    (5, "0 ##/##", "5"),
    (5000, '[>=1000]0,"K";0', "5000"),
    (-5, "00000", "-5"),
    (1234.5, "#,##0.00", "1234.5"),
    (5, "0.00", "5"),
    (5, '0 "days"', "5"),
    (5, "[Red]0;[Blue]-0", "5"),
    (5, "General", "5"),
    (1234.5, "0.00E+00", "1234.5"),
    (0.256, "0%", "0.256"),
    (0.1, '_-[$€-407]* #,##0.00_-;"-"', "0.1"),
    (45000, "0", "45000"),
    (45000, "d-mmm-yy", "2023-03-15"),
    (45000, "[$-F800]dddd\\,\\ mmmm\\ dd", "2023-03-15"),
    (45000, "mmm", "2023-03-15"),
    (45000.5, "yyyy-mm-dd", "2023-03-15T12:00:00"),
    (59, "yyyy-mm-dd", "1900-02-28"),
    (0.75, "h:mm AM/PM", "18:00:00"),
    (1.5, "[h]:mm", "36:00:00"),
    (True, "General", "TRUE"),
]


def formatted_xlsx():
    def edit(book):
        for row, (value, code, _) in enumerate(FORMATTED, 2):
            book.active.cell(row, 1, row)
            book.active.cell(row, 2, value).number_format = code

    return as_xlsx([["id", "value"]], edit)


def formatted_xls():
    def edit(book):
        for row, (value, code, _) in enumerate(FORMATTED, 1):
            book.get_sheet(0).write(row, 0, row)
            book.get_sheet(0).write(row, 1, value, xlwt.easyxf(num_format_str=code))

    return as_xls([["id", "value"]], edit)


@pytest.mark.parametrize("make", [formatted_xlsx, formatted_xls])
def test_number_formats_give_meaning_and_never_round(make):
    assert [value for _, value in read(make()).bronze] == [text for *_, text in FORMATTED]


def test_dates_and_times_become_iso_text_in_either_calendar():
    values = [date(2024, 2, 29), datetime(2024, 1, 5, 8, 30, 15), time(8, 30), timedelta(hours=30)]
    rows = [list("abcd"), values]
    expected = [["2024-02-29", "2024-01-05T08:30:15", "08:30:00", "30:00:00"]]
    assert read(as_xlsx(rows)).bronze == expected
    assert (
        read(as_xlsx(rows, lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))).bronze
        == expected
    )


@each_format
def test_long_numbers_are_spelt_out_with_a_warning(save):
    result = read(save([["a", "b", "c"], [123456789012345, 8.9441e19, 1e-7]]))
    assert result.bronze == [["123456789012345", "89441000000000000000", "1e-07"]]
    assert "row 2 has more than the 15 digits" in result.warnings


@each_format
def test_stored_number_is_never_respelt_by_the_decimal_setting(save):
    assert read(save([["a", "b"], [1.234, "1.234"]]), decimal=",").silver == [[1.234, 1234]]


@each_format
def test_table_is_found_away_from_the_corner(save):
    rows = [["Report"], [], *([None, *row] for row in TABLE), [], [None, "Source: Acme"]]
    result = read(save(rows))
    assert (result.names, result.row_ids, list(result.not_data)) == (["id", "name"], [4, 5], [7])


@each_format
def test_first_sheet_with_a_table_is_read_and_the_others_are_named(save):
    cover = [["Monthly report"], ["Sent by:", "Acme"], ["Date:", date(2024, 1, 31)]]
    book = save(cover, Empty=[], Data=TABLE, More=[["x", "y"], [3, 4]])
    result = read(book)
    assert result.names == ["id", "name"]
    assert "columns are not the same: More." in result.warnings
    assert read(book, sheet="more").bronze == read(book, sheet=4).bronze == [["3", "4"]]
    with pytest.raises(FileError, match="Sheet, Empty, Data, More"):
        read(book, sheet="Other")


def test_cover_and_contents_give_way_to_the_table_that_they_describe():
    cover = [["Stock"], ["Published", date(2024, 1, 31)], ["Contact", "Ada"]]
    contents = [["Sheet", "Title", "Source"], ["Data", "Stock", "Acme"]]
    result = read(as_xlsx(cover, Contents=contents, Data=TABLE))
    assert result.names == ["id", "name"]
    assert "Sheet, Contents" in result.warnings


def test_row_is_named_once_however_many_of_its_cells_are_warned_of():
    assert "in row 2 ends" in read(as_xlsx([["a", "b"], ["#REF!", "#REF!"]])).warnings


def test_hidden_sheet_gives_way_to_a_visible_one():
    def hide(book):
        book.active = 1
        book.worksheets[0].sheet_state = "hidden"

    assert read(as_xlsx([["x", "y"], [3, 4]], hide, Data=TABLE)).names == ["id", "name"]


def test_formula_errors_and_missing_results_are_warned_of():
    result = read(as_xlsx([["id", "n"], [1, "#DIV/0!"], [2, "=A2*2"], [3, 5]]))
    assert result.bronze == [["1", "#DIV/0!"], ["2", ""], ["3", "5"]]
    assert "row 2 ends in an error" in result.warnings
    assert "row 3 was saved without its result" in result.warnings
    result = read(as_xls(TABLE, lambda book: book.get_sheet(0).row(1).set_cell_error(1, 0x2A)))
    assert (result.bronze[0], "ends in an error" in result.warnings) == (["1", "#N/A"], True)


def test_cells_merged_down_the_data_are_warned_of_and_a_merged_title_is_not():
    def merge(book):
        book.active.merge_cells("A1:B2")
        book.active.merge_cells("B4:B5")

    result = read(as_xlsx([["Report"], [], *TABLE], merge))
    assert result.bronze == [["1", "Ada"], ["2", ""]]
    assert "merged down from row 4." in result.warnings


def test_xlsx_as_other_programs_write_it():
    header = '<c t="inlineStr"><is><t>a</t></is></c><c t="str"><f>X</f><v>b</v></c>'
    rich = "<r><t>one_x000D_</t></r><r><t> two</t></r><rPh><t>guide</t></rPh>"
    rows = (
        f"<row>{header}</row>"
        f'<row><c><v>0.10000000000000001</v></c><c t="inlineStr"><is>{rich}</is></c></row>'
        '<x:row r="5"><x:c r="B5" t="d"><x:v>2024-01-31T00:00:00Z</x:v></x:c></x:row>'
        "<row><c><v>12345678901234567891</v></c></row>"
    )
    result = read(xlsx_of_xml(rows))
    assert result.bronze == [["0.1", "one\r two"], ["", "2024-01-31"], ["12345678901234567891", ""]]
    assert result.row_ids == [2, 5, 6]


def test_alternate_content_counts_once():
    def either(markup):
        return (
            f'<mc:AlternateContent><mc:Choice Requires="hs">{markup}</mc:Choice>'
            f"<mc:Fallback>{markup}</mc:Fallback></mc:AlternateContent>"
        )

    amount = either('<c s="3"><v>15000</v></c>')
    rows = (
        '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
        f'<row><c s="2"><v>45000</v></c>{amount}</row>'
    )
    formats = "<xf/>" + either("<xf/>") + '<xf numFmtId="14"/><xf numFmtId="3"/>'
    parts = unzipped(xlsx_of_xml(rows)) | {
        "xl/styles.xml": f"<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>",
        "xl/sharedStrings.xml": f"<sst><si>{either('<t>day</t>')}</si><si><t>n</t></si></sst>",
    }
    result = read(as_zip(parts))
    assert [result.headers, *result.bronze] == [["day", "n"], ["2023-03-15", "15000"]]


@pytest.mark.parametrize(
    ("written", "format_id", "text"),
    [
        ("2024-04-01T08:29:59.99999979045242400", 22, "2024-04-01T08:30:00"),
        ("2024-04-01T23:59:59.99999979045242400", 14, "2024-04-02"),
        ("08:29:59.9999999999968050", 21, "08:30:00"),
        ("T08:30:00", 21, "08:30:00"),
        ("1899-12-30T08:30:00", 21, "08:30:00"),
        ("1899-12-31T00:00:00", 21, "00:00:00"),
        ("PT27H0M0.000S", 46, "27:00:00"),
        ("-PT1H30M0.000S", 46, "-01:30:00"),
        ("PT-1H-30M-0.000S", 46, "-01:30:00"),
        ("-01:30:00", 46, "-01:30:00"),
        ("1899-12-29T22:30:00", 46, "-01:30:00"),
    ],
)
def test_strict_workbook_gives_what_an_ordinary_one_does(written, format_id, text):
    rows = f'<row><c t="str"><v>at</v></c></row><row><c t="d"><v>{written}</v></c></row>'
    styles = f'<styleSheet><cellXfs><xf numFmtId="{format_id}"/></cellXfs></styleSheet>'
    assert read(as_zip(unzipped(xlsx_of_xml(rows)) | {"xl/styles.xml": styles})).bronze == [[text]]


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        (612345678, "06 12 34 56 78", "06 12 34 56 78"),
        (1234567890, "012.345.678-90", "012.345.678-90"),
        (12345678901, "123.456.789-01", "123.456.789-01"),
        (7, "A-007", "A-007"),
        (0, "00000", "00000"),
        (0, "0,00", "0"),
        (1234567, "1 234 567", "1234567"),
        (1234567, "$1,234,567", "1234567"),
        (1234567, "12,34,567", "1234567"),
        (5, "05 kg", "5"),
        (
            None,
            "<text:ruby><text:ruby-base>東京</text:ruby-base><text:ruby-text>とうきょう</text:ruby-text></text:ruby>都",
            "東京都",
        ),
    ],
)
def test_ods_keeps_codes_as_shown_and_drops_phonetic_guides(value, shown, text):
    number = "" if value is None else f'office:value-type="float" office:value="{value}"'
    cells = ["<table:table-cell><text:p>a", f"<table:table-cell {number}><text:p>{shown}"]
    rows = (f"<table:table-row>{c}</text:p></table:table-cell></table:table-row>" for c in cells)
    assert read(ods_of_xml("".join(rows))).bronze == [[text]]


def test_ods_as_libreoffice_writes_it():
    def cell(text, attributes=""):
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    comment = "<office:annotation><text:p>comment</text:p></office:annotation>"
    rest = '<table:table-cell table:number-columns-repeated="16380"/>'
    cells = [
        cell("02134", 'office:value-type="float" office:value="2134"'),
        cell("1,2", 'office:value-type="float" office:value="1.234"'),
        cell("08:30", 'office:value-type="time" office:time-value="PT08H30M00S"'),
        cell('a<text:s text:c="2"/>b</text:p><text:p>c').replace(">", f">{comment}", 1),
        cell("#DIV/0!", 'table:formula="of:=1/0" office:value-type="float" office:value="0"'),
    ]
    result = read(
        ods_of_xml(
            f"<table:table-row>{''.join(map(cell, 'abcde'))}{rest}</table:table-row>"
            f'<table:table-row table:number-rows-repeated="2">{"".join(cells)}</table:table-row>'
            f'<table:table-row table:number-rows-repeated="1048573">{rest}</table:table-row>'
        )
    )
    assert result.bronze == [["02134", "1.234", "08:30:00", "a  b\nc", "#DIV/0!"]] * 2
    assert result.row_ids == [2, 3]


@each_format
def test_empty_or_cut_off_workbook_fails_plainly(save):
    with pytest.raises(FileError, match="empty"):
        read(save([]))
    with pytest.raises(FileError, match="damaged"):
        read(save(TABLE)[: -200 if save is as_xml_2003 else -700], "book.xls")
