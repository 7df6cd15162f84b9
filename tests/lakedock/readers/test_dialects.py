import pytest

from lakedock.errors import FileError
from tests.support.reading import read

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
    assert "delimiter" in read("id~name\n1~Ada\n2~Bo\n").warnings
    prose = "id note\n1 a, b\n2 a, b, c\n3 a, b, c, d\n4 a, b, c, d, e\n5 a\n"
    assert "delimiter" in read(prose).profile.failure


def test_settings_give_unusual_marks():
    assert read("a b\n1 ~x y~\n", delimiter="space", quote="~").bronze == [["1", "x y"]]
    assert read('a\tb\n"x\t"y" z\n', quote="").bronze == [['"x', '"y" z']]


def test_a_quirk_that_first_shows_late_in_the_file_is_still_read():
    rows = f"1,{'plain' * 40}\n" * 2000
    assert read(f'a,b\n{rows}2,"5\\" pipe"\n').bronze[-1] == ["2", '5" pipe']
    assert read(f'a, b\n{rows.replace(",", ", ")}2, "x"\n').bronze[-1] == ["2", "x"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_is_detected_with_or_without_its_mark(encoding, mark):
    result = read(f'{mark}"Stadt"\tn\r\n上海 Łódź 😀\t1\r\n'.encode(encoding))
    assert [result.headers, *result.bronze] == [["Stadt", "n"], ["上海 Łódź 😀", "1"]]
    assert not result.warnings


def test_windows_1252_is_found_even_in_the_last_row_and_is_warned_of():
    result = read(("a,b\n" + f"1,{'plain' * 40}\n" * 6000 + "2,5 € café").encode("cp1252"))
    assert result.bronze[-1] == ["2", "5 € café"]
    assert "encoding" in result.warnings


def test_one_stray_byte_does_not_garble_utf8():
    result = read("a,b\n1,Zürich\n".encode() + "2,Genève\n".encode("cp1252"))
    assert result.bronze == [["1", "Zürich"], ["2", "Genève"]]
    assert "encoding" in result.warnings


def test_another_code_page_is_suggested_and_the_setting_reads_it():
    data = ("город,n\n" + "Москва и Нижний Новгород,1\n" * 9).encode("cp1251")
    assert "looks more like" in read(data).warnings
    assert read(data, encoding="windows-1251").names == ["город", "n"]


def test_a_byte_order_mark_outranks_the_setting():
    assert read("\ufeffa,b\n1,é\n", encoding="windows-1252").bronze == [["1", "é"]]


def test_bytes_that_contradict_the_setting_fail_the_file():
    with pytest.raises(FileError, match="encoding"):
        read("a,b\n1,é\n".encode("cp1252"), encoding="utf-8")
