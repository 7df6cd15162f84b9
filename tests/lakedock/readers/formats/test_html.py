import pytest

from lakedock.errors import FileError, UnsupportedTypeError
from tests.support.exports import as_html, as_mhtml, html_table, mhtml_of
from tests.support.reading import read

TABLE = [["id", "name"], ["1", "Ada"], ["2", "Bo"]]
PLAIN = html_table(TABLE)
PAGES = {
    "fragment": PLAIN,
    "title printed first": f"Sales in May<br>{PLAIN}",
    "heading first": f"<h2>Sales, May</h2><p>Run by Ann</p>{PLAIN}",
    "xhtml": f'<?xml version="1.0"?><!DOCTYPE html PUBLIC "a" "b"><html>{PLAIN}</html>',
    "long styles": f"<html><style>{'.a {color:red}' * 9000}</style>{PLAIN}</html>",
    "no end tags": "<TABLE><TR><TH>id<TH>name<TR><TD>1<TD>Ada<TR><TD>2<TD>Bo</TABLE>",
    "no start of the first row": PLAIN.replace("<tr>", "", 1),
    "table never closed": f"<html><body>{PLAIN.removesuffix('</table>')}</body></html>",
    "fonts never closed": PLAIN.replace("<td>", "<td><font><b>"),
    "markup in cells": PLAIN.replace("Ada", "\n <p><a href='x'>A</a><b>da</b></p><!-- x --> "),
    "scripts": PLAIN.replace("Bo", "Bo<script>a = '<td>x</td>'</script><style>b {}</style>"),
    "hidden sort keys": PLAIN.replace(
        "Bo", '<span style="DISPLAY: none"><b>00</b>2</span>Bo<i hidden>x</i>'
    ),
    "text that Excel clipped": '<meta name=Generator content="Microsoft Excel 15">'
    + PLAIN.replace("Ada", "A<span style='display:none'>da</span>"),
    "links to other pages": PLAIN.replace(
        "</table>", "<tr><td colspan=2><table><tr><td>1<td>2<td>...</table></table>"
    ),
    "phonetic guide": PLAIN.replace("Bo", "<ruby>Bo<rp>(</rp><rt>boh</rt><rp>)</rp></ruby>"),
    "header in a table of its own": html_table(TABLE[:1]) + html_table(TABLE[1:]),
    "a table on each page": html_table(TABLE[:2]) + html_table([TABLE[0], TABLE[2]]),
    "title in a table of its own": html_table([["Sales in May"]]) + PLAIN,
    "laid out with tables": f"<table><tr><td><img></td><td><b>Sales in May</b>{PLAIN}</td></table>",
    "tables in cells": PLAIN.replace("name", "<table><tr><td>name<td><img></table>").replace(
        "Ada", "<table><tr><td>Ada</table>"
    ),
}


@pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))
def test_table_is_found_however_the_page_is_written(page):
    result = read(page, "export.xls")
    assert [result.headers, *result.bronze] == TABLE
    assert not result.damaged


def test_text_is_as_a_browser_shows_it():
    cells = [
        "a &amp;  b&#233;&euro;",
        "one<br>\n two",
        "<div>x</div> <div>y</div>",
        "&nbsp;",
        "1 < 2",
    ]
    page = f"<table><tr><th>{'<th>'.join('abcde')}<tr><td>{'<td>'.join(cells)}</table>"
    assert read(page, "a.html").bronze == [["a & bé€", "one\ntwo", "x\ny", "", "1 < 2"]]


def test_mark_of_a_footnote_is_no_digit():
    assert read(PLAIN.replace("Ada", "10<sup>1</sup> of 12")).bronze[0] == ["1", "10¹ of 12"]


def test_spans_keep_cells_under_their_names():
    result = read(
        "<table><tr><th>region<th>city<th>qty<th>price"
        "<tr><td rowspan=2>North<td>Oslo<td>1<td>2.5<tr><td>Bergen<td>2<td>3.5"
        "<tr><td colspan='2'>South<td>7<td>4.5</table>"
    )
    assert result.bronze == [
        ["North", "Oslo", "1", "2.5"],
        ["", "Bergen", "2", "3.5"],
        ["South", "", "7", "4.5"],
    ]
    assert "merged down from row 2" in result.warnings


def test_footer_that_is_written_first_comes_last():
    result = read(
        "<table><thead><tr><th>item<th>day<th>qty<tfoot><tr><td>Total<td><td>5"
        "<tbody><tr><td>Nut<td>2024-01-01<td>2<tr><td>Bolt<td>2024-01-02<td>3</table>"
    )
    assert (result.row_ids, list(result.not_data)) == ([2, 3], [4])


STYLES = r"""
.xl24 {mso-style-parent:style0; mso-number-format:"Short Date";}
.xl25 {mso-number-format:"\#\,\#\#0\\ \0022days\0022\;\\-0";}
.xl26 {mso-number-format:00000;}
"""
STORED = (
    "<table><tr><td>a<td>b<td>c<td>d<td>e<td>f<tr>"
    '<td class=xl24 x:num="45293">02/01/24<td class=xl25 x:num="1234.56">1,235 days'
    '<td class=xl26 x:num="2134">#####<td x:num>5<td class=unknown x:num="45293">2024-01-02'
    '<td sdval="0.256" sdnum="1033;0;0%">26%</table>'
)


@pytest.mark.parametrize(
    "data",
    [
        f"<html><style><!--{STYLES}--></style>{STORED}</html>",
        mhtml_of({"sheet001.htm": STORED, "stylesheet.css": STYLES}),
    ],
    ids=["html", "mhtml"],
)
def test_values_that_a_spreadsheet_stored_outrank_their_rounded_text(data):
    assert read(data, "a.xls").bronze == [
        ["2024-01-02", "1234.56", "02134", "5", "2024-01-02", "0.256"]
    ]


@pytest.mark.parametrize("transfer", ["quoted-printable", "base64", "8bit"])
def test_mhtml_is_decoded_as_its_part_says(transfer):
    rows = [["a", "b"], ["1", "Łódź = " * 30 + "ś"]]
    result = read(mhtml_of({"a.htm": as_html(rows)}, "iso-8859-2", transfer), "a.mht")
    assert (result.bronze, result.warnings) == (rows[1:], "")


def test_sheets_of_a_single_file_web_page_keep_their_names():
    listed = "".join(
        f'<x:Name>{name}</x:Name>\n <x:WorksheetSource HRef="report_files/sheet00{at}.htm"/>'
        for at, name in enumerate(["Stock", "R&amp;D"], 1)
    )
    pages = {
        "report.htm": f"<html><!--{listed}--><script>'<table><td>x'</script><frameset></html>",
        "sheet001.htm": as_html(TABLE),
        "sheet002.htm": as_html([["x", "y"], [3, 4]]),
        "tabstrip.htm": as_html([["Stock", "R&D"]]),
    }
    assert "columns are not the same: R&D." in read(mhtml_of(pages)).warnings
    assert read(mhtml_of(pages), sheet="R&D").bronze == [["3", "4"]]


@pytest.mark.parametrize("save", [lambda rows: as_html(rows).encode(), as_mhtml])
def test_page_that_is_cut_off_fails(save):
    data = save([TABLE[0], *TABLE[1:] * 50])
    for end in range(len(data) // 2, len(data) // 2 + 40, 3):
        with pytest.raises(FileError, match="cut off"):
            read(data[:end], "a.xls")


@pytest.mark.parametrize(
    "page",
    [
        "<!doctype html><title>Sign in</title><p>Your session, alas, has ended.</p>",
        "<html><script>write('<table><tr><td>a')</script><frameset><frame src=a></frameset></html>",
    ],
)
def test_page_with_no_table_is_refused(page):
    with pytest.raises(UnsupportedTypeError, match="web page with no table"):
        read(page, "a.xls")


def test_entities_are_never_defined_or_fetched(tmp_path):
    (tmp_path / "other.txt").write_text("other file")
    doctype = f'<!DOCTYPE html [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    assert read(doctype + PLAIN.replace("Ada", "&x;")).bronze[0] == ["1", "&x;"]


def test_csv_with_markup_in_its_cells_stays_csv():
    assert read(f'id,body\n1,"{PLAIN}"\n', "a.xls").names == ["id", "body"]
