import pytest

from lakedock.errors import FileError
from tests.support.reading import read

TABLE = "id,name,city,qty\n1,Ada,Leeds,5\n2,Bo,Cork,7\n3,Cy,Ghent,9\n"
WORDS = "name,city,team\nAda,Leeds,red\nBo,Cork,blue\nCy,Ghent,red\n"
PAIRS = "name,qty\nAda,5\nBo,7\nCy,9\n"
PREAMBLES = {
    "title": "Monthly report\n",
    "title and gap": "Monthly report\n\n",
    "padded title": "Monthly report,,,\n,,,\n",
    "title with a comma": "Sales report, May\n\n",
    "comments": "# publisher Acme\n# updated 31/01/2024\n",
    "details": "Report:,Sales\nExported:,2024-01-31\nRows:,3\n\n",
    "details with no colons": "Report,Sales\nRows,3\n\n",
    "details with no gap": "Sales\nExported on:,2024-01-31\n",
    "an address": "Acme Ltd, High Street, Leeds\n\n",
    "many lines": "A line about this export\n" * 25,
    "quotes in a title": '"Best" sales\n',
}


@pytest.mark.parametrize("table", [TABLE, WORDS, PAIRS], ids=["typed", "words", "pairs"])
@pytest.mark.parametrize("preamble", PREAMBLES.values(), ids=list(PREAMBLES))
def test_lines_above_the_header_are_skipped_with_a_warning(preamble, table):
    result, plain = read(preamble + table), read(table)
    assert (result.headers, result.bronze) == (plain.headers, plain.bronze)
    assert result.row_ids[0] == preamble.count("\n") + 2
    assert "Skipped above the header: row" in result.warnings


FIRST_ROW_IS_HEADER = {
    "leading hash": "#,name\n1,Ada\n2,Bo\n",
    "unnamed index": ",name\n0,Ada\n1,Bo\n",
    "years": "country,2021,2022,2023\nUK,5,6,7\nFR,8,9,1\n",
    "months": "item,2024-01-01,2024-02-01,2024-03-01\nbolt,5,6,7\nnut,8,9,1\n",
    "missing values first": "name,qty,price\nbolt,N/A,-\nnut,5,1.5\npin,6,2.5\n",
    "one word twice first": "name,qty,price\nbolt,ask,ask\nnut,5,1.5\npin,6,2.5\n",
    "codes first": "a,b\n12D,X100\n5,1\n6,2\n",
    "a word first": "name,qty\nbolt,many\nnut,5\npin,6\n",
    "sparse rows": "a,b,c,d,e,f\nx,,,,,\ny,,,,,\nz,1,,,,\n",
    "second column nearly empty": "name,note\nAda,\nBo,\nCy,late\nDi,\n",
    "gap below it": "name,city\n\nAda,Leeds\nBo,Cork\n",
    "double spaced": "name,qty\n\nAda,few\n\nBo,5\n\nCy,6\n",
    "gap among words": "name,city\nAda,Leeds\n\nBo,Cork\nCy,Ghent\n",
    "a name that export details use": "report,owner\na,b\nc,d\n\ne,f\ng,h\n",
    "spaces in the header only": "id, name\n1,Ada\n2,Bo\n",
    "names end in colons": "Name:,Qty:\nAda,5\nBo,6\n",
    "last row has only a name": "name,city,qty\nAda Lee,Leeds,5\nBo,Cork,6\nCy Ng,,\n",
    "last row has only an id": "id,city,qty\n1,Leeds,5\n2,Cork,6\n\n3,,\n",
    "a customer called Total": "name,city,qty\nAda,Leeds,5\nBo,Cork,6\nTotal Tools,,7\n",
    "a long name last": "name,note\nAda,hi\nBo,yo\nJuan de la Cruz,\n",
    "a lone odd value last": "email,zip\na@x.org,90210\n,SW1A 1AA\n",
    "a company last": "name,note\nAda,hi\nBo,yo\nAcme Trading Co.,\n",
    "a title like an end mark last": "title,year\nUp,2009\nHeat,1995\nEnd of Days,\n",
    "an id and a name after a gap": "id,name,qty\n1,Ada,5\n2,Bo,6\n\n3,Cy,\n",
    "bad values first, under a code": "sku,qty,price\nA-01,many,free\nA-02,1,2\nB-03,2,3\n",
    "bad values first, under an address": "to,qty,price\na@x.org,n,free\nb.c@y.org,1,2\nd,2,3\n",
    "bad values first, under a known word": "team,a,b\nred,few,many\nblue,1,2\nred,2,3\n",
    "withheld figures first": "area,men,women\nLeeds,[x],[c]\nCork,1,2\nBath,3,4\n",
    "one word twice after a gap": "day,am,pm\nMon,1,2\nTue,3,4\n\nSun,closed,closed\n",
    "years at uneven steps": "area,1990,2005,2023\nUK,5,6,7\nFR,8,9,1\n",
    "unnamed index of words": ",city\nAda,Leeds\nBo,Cork\n",
    "hash in the last row": "tag,n\n#a,1\n#b,\n",
}


@pytest.mark.parametrize("text", FIRST_ROW_IS_HEADER.values(), ids=list(FIRST_ROW_IS_HEADER))
def test_nothing_is_taken_from_a_plain_table(text):
    result = read(text)
    assert [result.headers, *result.bronze] == [
        line.split(",") for line in text.split("\n") if line
    ]


TWO_LINES = {
    "all split": ("Order,Unit,Net\nid,price,weight\n", ["order_id", "unit_price", "net_weight"]),
    "units": ("id,price,weight\n,(EUR),(kg)\n", ["id", "price_eur", "weight_kg"]),
    "symbols": ("id,price,weight\n-,$,kg\n", ["id", "price", "weight_kg"]),
    "group": ("id,Sales,\n,net,gross\n", ["id", "sales_net", "gross"]),
    "group of years": ("id,Sales,Sales\n,2023,2024\n", ["id", "sales_2023", "sales_2024"]),
    "underlined": ("id,a,b\n--,---,---\n", ["id", "a", "b"]),
    "written twice": ("id,a,b\nid,a,b\n", ["id", "a", "b"]),
}


@pytest.mark.parametrize(("header", "names"), TWO_LINES.values(), ids=list(TWO_LINES))
def test_header_on_two_lines_is_joined_by_column(header, names):
    result = read(header + "1,2.5,30\n2,3.5,40\n")
    assert (result.names, result.row_ids) == (names, [3, 4])
    assert "rows 1 and 2" in result.warnings


def test_header_on_three_lines_may_name_its_first_column_last():
    result = read(",Number,Rate\n,of,per\narea,men,head\nLeeds,1,2\nCork,3,4\n")
    assert result.names == ["area", "number_of_men", "rate_per_head"]


def test_detail_with_a_number_does_not_make_the_detail_above_it_a_header():
    result = read("Dataset,Stock,,\nYear,2021,,\n\na,b,c,d\n\nx,1,2,3\ny,4,5,6\n")
    assert (result.names, result.row_ids) == (list("abcd"), [6, 7])


def test_row_that_could_be_header_or_data_is_kept_with_a_warning():
    result = read("Details,Values\n" + PAIRS)
    assert result.bronze[0] == ["name", "qty"]
    assert "Row 2 was read as data" in result.warnings


def test_group_names_tell_repeated_names_apart():
    result = read("Report\n,Sales,,Costs,\nshop,Q1,Q2,Q1,Q2\nLeeds,1,2,3,4\n")
    assert result.names == ["shop", "sales_q1", "sales_q2", "costs_q1", "costs_q2"]


FOOTERS = {
    "totals": "Total,,,21\n",
    "label in a later column": ",Grand total:,,21\n",
    "totals and notes": "\nTOTAL,,,21\n\n* provisional\nSource: Acme, 2024\n",
    "totals and an average": "Total,,,21\nAverage,,,7\n",
    "numbered notes under a heading": "Notes:,,,\n1,Rounded to fives.,,\n2,Provisional,,\n",
    "source in two cells": "Source:,Acme,,\n",
    "padded note": "Figures are provisional,,,\n",
    "note with commas": "Prices are in euros, net, rounded, and final\n",
    "count": "\nRows exported,3\n",
    "end mark": "(3 rows)\n",
    "repeated header": "id,name,city,qty\n",
    "summary table": "\ncity,share\nLeeds,0.2\nCork,0.3\nGhent,0.5\n",
    "table with columns swapped": "qty,name,city,id\n5,Di,Leeds,4\n",
}


@pytest.mark.parametrize("footer", FOOTERS.values(), ids=list(FOOTERS))
def test_what_follows_the_data_is_kept_aside_and_never_fails_the_file(footer):
    result = read(TABLE + footer)
    assert result.silver == read(TABLE).silver
    assert list(result.not_data.values()) == [line for line in footer.split("\n") if line]
    assert (result.profile.failure, result.damaged) == (None, {})
    assert "not data" in result.warnings


NOTES_UNDER_FIGURES = {
    "numbered": "\n1,Rounded to fives.,\n2,Provisional.,\n",
    "key to symbols": "\n..,not available,\n-,nil,\n",
    "marks with no space": "---Not available.,,\n\\1\\Estimated.,,\n",
    "heading with no colon": "Footnotes,,\n1/ Estimated,,\n",
}


@pytest.mark.parametrize("notes", NOTES_UNDER_FIGURES.values(), ids=list(NOTES_UNDER_FIGURES))
def test_notes_do_not_turn_figures_into_text(notes):
    result = read("area,men,women\nLeeds,1,2\nCork,3,4\nBath,5,6\n" + notes)
    assert (result.row_ids, result.types) == ([2, 3, 4], ["string", "bigint", "bigint"])


def test_note_to_the_left_of_the_table_adds_no_column():
    result = read(",name,qty\n,Ada,5\n,Bo,6\n\nall figures rounded,,\n")
    assert (result.names, list(result.not_data)) == (["name", "qty"], [5])


def test_last_row_that_only_starts_as_a_total_stays_with_a_warning():
    result = read("name,city,qty\nAda,Leeds,5\nBo,Cork,6\nTotal UK,,4\n")
    assert result.row_ids == [2, 3, 4]
    assert "(row 4) may be a total" in result.warnings


@pytest.mark.parametrize("note", ["Teams as in May,,\n", "\nConfidential,,\n"])
def test_note_below_a_column_of_words_is_not_data(note):
    assert read(WORDS + note).row_ids == [2, 3, 4]


@pytest.mark.parametrize("line", ["Acme Ltd, High St, Leeds, UK\n", "Vendor,Acme,,\n"])
def test_line_right_above_the_header_is_not_joined_to_it(line):
    assert read(line + TABLE).names == read(TABLE).names


def test_title_above_a_single_column_is_skipped():
    assert read("Staff list\n\nname\nAda\nBo\n").bronze == [["Ada"], ["Bo"]]


@pytest.mark.parametrize("row", ["Total,8", "Samtals,21"])
def test_last_row_that_is_not_proved_a_total_stays_with_a_warning(row):
    result = read(f"{PAIRS}{row}\n")
    assert result.bronze[-1] == row.split(",")
    assert "(row 5) may be a total" in result.warnings


def test_pages_repeat_their_title_and_header():
    result = read(f"Stock\n{TABLE}Stock\n\ufeff{TABLE.upper()}")
    assert (result.row_ids, list(result.not_data)) == ([3, 4, 5, 8, 9, 10], [6, 7])


def test_blank_rows_and_unnamed_empty_columns_go_silently():
    result = read("\n,id,,name,\n,1,,Ada,\n\n,, ,,\n,2,,Bo,\n\n")
    assert [result.headers, *result.bronze] == [["id", "name"], ["1", "Ada"], ["2", "Bo"]]
    assert (result.row_ids, result.warnings) == ([3, 6], "")


def test_header_with_no_rows_is_an_empty_table():
    result = read("Title\nid,name,qty\n")
    assert (result.names, result.bronze) == (["id", "name", "qty"], [])
    assert "no rows" in result.warnings


NO_HEADER = [
    "1,Ada,5\n2,Bo,7\n",
    "Ada,31/01/2024\nBo,01/02/2024\n",
    "1,2,3\n",
    "007,a\n008,b\n",
    "5\n6\n",
    "a,2020,2021\nb,2018,2019\n",
    "1,,x\n2,5,y\n",
]


@pytest.mark.parametrize("text", NO_HEADER)
def test_missing_header_fails_until_the_setting_says_so(text):
    with pytest.raises(FileError, match="header_row") as caught:
        read(text)
    assert caught.value.code == "header_row"
    result = read(text, header_row=0)
    assert result.bronze == [line.split(",") for line in text.splitlines()]
    assert (result.names[0], result.row_ids[0]) == ("column_1", 1)


def test_header_row_overrides_detection():
    result = read("a;b;c\n\n1,2\n3,4\n", header_row=3)
    assert [result.headers, *result.bronze] == [["1", "2"], ["3", "4"]]
    with pytest.raises(FileError, match="header_row"):
        read(TABLE, header_row=9)


@pytest.mark.parametrize("text", ["", "\ufeff", "\n \n", ",,\n,,\n"])
def test_file_with_nothing_in_it_fails(text):
    with pytest.raises(FileError, match="empty"):
        read(text)
