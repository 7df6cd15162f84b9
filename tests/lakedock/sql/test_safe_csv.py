import csv
import io

import pytest

from lakedock.sql.safe_csv import csv_chunks, safe_cell


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-A1", "+4712345678"],
)
def test_a_formula_is_marked_as_text(text):
    assert safe_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    "value", [-5, -1.5, "-5", "-1,234.50", "-1e-3", "-Infinity", "-", "a=b", "", None]
)
def test_numbers_and_plain_text_are_left_alone(value):
    assert safe_cell(value) == value


def test_values_come_back_exactly_and_headers_are_guarded_too():
    rows = [[2**63 - 1, 0.1 + 0.2, 'a "b",\r\nc'], [None, True, [1, "é"]]]
    text = b"".join(csv_chunks(["=n", "x", "t"], [rows[:1], [], rows[1:]])).decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [
        ["'=n", "x", "t"],
        ["9223372036854775807", "0.30000000000000004", 'a "b",\r\nc'],
        ["", "true", '[1, "é"]'],
    ]


def test_the_byte_order_mark_comes_only_on_request():
    assert b"".join(csv_chunks(["a"], [], bom=True)) == b"\xef\xbb\xbfa\r\n"
