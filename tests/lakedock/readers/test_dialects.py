import csv

import pytest

from tests.support.reading import read
from tests.support.saving import as_csv

# Each case is the text, and its header and rows.
DIALECTS = {
    "sep line": ("sep=:\r\na:b\r\n1,5:x;y\r\n", [["a", "b"], ["1,5", "x;y"]]),
    "padded sep line": ("sep=;;\na;b\n1;x\n", [["a", "b"], ["1", "x"]]),
    "semicolons beside commas": (
        "a;b\n1,5;2,5\n3,5;4,5\n",
        [["a", "b"], ["1,5", "2,5"], ["3,5", "4,5"]],
    ),
    "comma in a header": ("a;price, net\nx;1,5\n", [["a", "price, net"], ["x", "1,5"]]),
    "title with a comma": (
        "Sales, May\na;b\nx;1,5\ny;2,5\n",
        [["a", "b"], ["x", "1,5"], ["y", "2,5"]],
    ),
    "lists in cells": (
        "id,tags\n1,2;3;4\n2,5;6;7\n",
        [["id", "tags"], ["1", "2;3;4"], ["2", "5;6;7"]],
    ),
    "pipes in cells": (
        "id,tags\nx,a|b|c\ny,d|e|f\n",
        [["id", "tags"], ["x", "a|b|c"], ["y", "d|e|f"]],
    ),
    "commas in tabbed cells": ("a\tb\nx, y, z\tp,q\n", [["a", "b"], ["x, y, z", "p,q"]]),
    "one column": ("name\nAda\nBo; Cy\nDi\n", [["name"], ["Ada"], ["Bo; Cy"], ["Di"]]),
    "one column of lists": (
        "tags\na;b\nc;d;e\nf;g\nh\n",
        [["tags"], ["a;b"], ["c;d;e"], ["f;g"], ["h"]],
    ),
    "one quoted column": ('name\n"Lee, Ada"\n"Ng, Bo"\n', [["name"], ["Lee, Ada"], ["Ng, Bo"]]),
    "one column of decimals": ("kg\n12,5\n3,25\n", [["kg"], ["12,5"], ["3,25"]]),
    "space before quoted cells": (
        'a, b, c\n1, "x, y",  z\n',
        [["a", "b", "c"], ["1", "x, y", " z"]],
    ),
    "spaced, with a backslash of its own": ('a; b\n"x\\"; ";y;z"\n', [["a", "b"], ["x\\", ";y;z"]]),
    "spaces with no quotes": ("a, b\n1, x\n", [["a", " b"], ["1", " x"]]),
    "spaces around quotes": ('a,b\n1, "x, y" \n2,z\n', [["a", "b"], ["1", "x, y"], ["2", "z"]]),
    "quote in an unquoted cell": (
        'a,b\n1,5" pipe\n2,6"\n',
        [["a", "b"], ["1", '5" pipe'], ["2", '6"']],
    ),
    "backslash is text": ('a,b\n"c:\\x\\","y ""z"""\n', [["a", "b"], ["c:\\x\\", 'y "z"']]),
    "backslash escapes": ('a,b\n"8\\\'9\\" rod","24\\""\n', [["a", "b"], ["8\\'9\" rod", '24"']]),
    "backslash escapes itself": ('a,b\n"x\\\\","\\"y\\", z"\n', [["a", "b"], ["x\\", '"y", z']]),
    "single quotes": ("'a','b'\n'x, y','it''s'\n", [["a", "b"], ["x, y", "it's"]]),
    "apostrophes in single quotes": (
        "'a','b'\n1,'Ada's, too'\n",
        [["a", "b"], ["1", "Ada's, too"]],
    ),
    "apostrophes": ("a,b\n'tis,'90s'\n", [["a", "b"], ["'tis", "'90s'"]]),
    "mixed line ends": ("a,b\r1,x\n2,y\r\n3,z", [["a", "b"], ["1", "x"], ["2", "y"], ["3", "z"]]),
    "breaks in cells": ('a,b\r\n1,"x\r\n\r\ny\nz\r"\r\n', [["a", "b"], ["1", "x\r\n\r\ny\nz\r"]]),
    "other breaks are data": (
        "a,b\n1,x\u2028y\x0cz\x85w\n",
        [["a", "b"], ["1", "x\u2028y\x0cz\x85w"]],
    ),
    "one zero byte is no UTF-16": ("a,b\n1,x\0y\n", [["a", "b"], ["1", "x\0y"]]),
    "end-of-file byte": ("a,b\r\n1,x\r\n\x1a", [["a", "b"], ["1", "x"]]),
    "rare mark in every row": ("a,b#\n1,x#1\n2,y#2\n", [["a", "b#"], ["1", "x#1"], ["2", "y#2"]]),
    "rare marks as quotes": ("~a~^~b~^c\n~1~^~x~^5\n", [["~a~", "~b~", "c"], ["~1~", "~x~", "5"]]),
    "empty cells between rare marks": (
        "a~b~c~d\n1~~~x\n2~~~y\n",
        [list("abcd"), ["1", "", "", "x"], ["2", "", "", "y"]],
    ),
    "quoted lines and empty cells": ('"a,b";;\n"1,x";;\n', [["a", "b"], ["1", "x"]]),
    "some lines quoted whole": ('a;b\n"x;1,5"\ny;2\n', [["a", "b"], ["x", "1,5"], ["y", "2"]]),
    "brackets are no JSON": ("[id],[name]\n1,{x}\n", [["[id]", "[name]"], ["1", "{x}"]]),
}


@pytest.mark.parametrize(("text", "table"), DIALECTS.values(), ids=list(DIALECTS))
def test_dialect_is_detected(text, table):
    result = read(text)
    assert [result.headers, *result.bronze] == table
    assert not result.damaged


def test_sep_line_is_no_row():
    assert read("sep=;\na;b\n1;2\n").row_ids == [2]


def test_two_delimiters_that_fit_are_warned_of_and_the_setting_decides():
    text = "a,b;c\nx,y;z\n"
    assert "delimiter" in read(text).warnings
    result = read(text, delimiter=",")
    assert (result.bronze, result.warnings) == ([["x", "y;z"]], "")


def test_unknown_separator_is_never_passed_over_in_silence():
    assert "delimiter" in read("id:name\n1:Ada\n2:Bo\n").warnings
    prose = "id note\n1 a, b\n2 a, b, c\n3 a, b, c, d\n4 a, b, c, d, e\n5 a\n"
    assert "delimiter" in read(prose).profile.failure


def test_settings_give_unusual_marks():
    assert read("a b\n1 ~x y~\n", delimiter="space", quote="~").bronze == [["1", "x y"]]
    assert read('a\tb\n"x\t"y" z\n', quote="").bronze == [['"x', '"y" z']]


def test_a_quirk_that_first_shows_late_in_the_file_is_still_read():
    rows = f"1,{'plain' * 40}\n" * 2000
    assert read(f'a,b\n{rows}2,"5\\" pipe"\n').bronze[-1] == ["2", '5" pipe']
    assert read(f'a, b\n{rows.replace(",", ", ")}2, "x"\n').bronze[-1] == ["2", "x"]


ROWS = [["ref", "note", "amount"], ["A-1", "Lee, Ada", "12,5"], ["A-2", "", "-7,25"]]


@pytest.mark.parametrize(
    "mark",
    [
        "^",
        "~",
        "#",
        "!",
        "¦",
        "§",
        "\x01",
        "\x1f",
        "~|~",
        "||",
        "|~|",
        "::",
        "@@",
        "<|>",
        "^^",
        "[|]",
        "<SEP>",
        "$$",
        "->",
        "þ",
    ],
)
@pytest.mark.parametrize("title", ["", "Ledger of May\n\n"])
def test_any_separator_that_is_on_every_line(mark, title):
    result = read(title + "".join(mark.join(row) + "\r\n" for row in ROWS), "a.txt")
    assert [result.headers, *result.bronze] == ROWS
    assert "delimiter" not in result.warnings


def test_row_with_a_broken_separator_costs_only_itself():
    result = read("a~|~b\n1~|~x\n2|y\n3~|~z\n4~|~z\n")
    assert (result.silver, list(result.damaged)) == ([[1, "x"], [3, "z"], [4, "z"]], [3])


@pytest.mark.parametrize("mark", [":", "*", "@", "$", "/", " ", "  ", " - "])
def test_separator_that_values_have_too_is_warned_of(mark):
    result = read("id|name|qty\n1|Ada|5\n2|Bo|7\n".replace("|", mark))
    assert result.silver == [[1, "Ada", 5], [2, "Bo", 7]]
    assert "delimiter" in result.warnings


@pytest.mark.parametrize("mark", ["~|~", "¦", "<SEP>"])
def test_long_separator_in_quoted_cells_and_in_bulk(mark, set_chunk_size):
    set_chunk_size(30_000)
    text = f"a{mark}b\n" + f'1{mark}"x{mark}y\nz"\n2{mark}p|q\n' * 5000
    result = read(text, delimiter=mark)
    assert result.bronze == [["1", f"x{mark}y\nz"], ["2", "p|q"]] * 5000


@pytest.mark.parametrize(
    "values",
    [
        ["email", "ada@example.com", "bo@example.com"],
        ["web address", "https://example.com/a?id=1", "https://example.com/b?id=2"],
        ["hh:mm:ss", "08:30:00", "09:15:00"],
        ["dd/mm/yyyy", "15/01/2024", "16/01/2024"],
        ["Full name", "Ada Lee", "Bo Ng"],
        ["Name of payer", "Ada van Dam", "Bo de Wit"],
        ["order number", "Order #1", "Order #2"],
        ["Name, first", "Lee, Ada", "Ng, Bo"],
        ["Post code", "M1  1AA", "B2  4QA", "L3  5UX"],
        ["Customer name", "Smith    John", "Jones    Mary", "Brown    Alan"],
        ["Item code", "AB  100", "CD  200", "EF  300"],
        ["Log time", "Jan  2 10:00:01", "Jan  3 11:00:02", "Jan  4 12:00:09"],
        ["Address line 1", "12 High Street", "14 Low Road", "9 Mill Lane"],
        ["Order Date Time", "2024-01-02 10:00 AM", "2024-01-03 11:30 AM"],
        ["Item Batch No", "Bolt B 1001", "Nut C 1002", "Pin A 1003"],
        ["Item #", "#1", "#2"],
        ["cost ($)", "$5", "$7"],
        ["address", "f2:cd:11", "28:c3:30"],
        ["amount", "1,234", "2,345"],
    ],
    ids=lambda values: values[0],
)
def test_marks_in_the_values_of_one_column_do_not_split_it(values):
    result = read(as_csv([value] for value in values))
    assert [result.headers, *result.bronze] == [[value] for value in values]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("title", [[], ["Ledger of May", ""]])
def test_lines_that_are_quoted_whole(delimiter, title):
    lines = title + as_csv(ROWS, delimiter=delimiter).splitlines()
    result = read(as_csv(([line] for line in lines), quoting=csv.QUOTE_ALL))
    assert [result.headers, *result.bronze] == ROWS


def test_only_the_lines_with_quotes_may_be_quoted_whole():
    rows = [["id", "name", "qty"], ["1", "Lee, Ada", "5"], ["2", "Bo", "7"], ["3", "Ng, Cy", "9"]]
    result = read(as_csv(([line] for line in as_csv(rows).splitlines()), delimiter=";"))
    assert [result.headers, *result.bronze] == rows


@pytest.mark.parametrize("name", ["a.xls", "a.001"])
def test_ragged_rows_are_a_table_under_any_name(name):
    result = read("a,b,c,d\n1,x,y\n2,x\n3,x,y\n4,x\n", name)
    assert result.bronze[:2] == [["1", "x", "y", ""], ["2", "x", "", ""]]
