import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lakedock.sql.lexer import quote_name, quote_text, redact, tokenize

REDACTED = {
    "text and numbers": (
        "SELECT a1 FROM t WHERE b = 'it''s' AND c IN (12, 1.5e-3, .5, 0x1F)",
        "SELECT a1 FROM t WHERE b = ? AND c IN (?, ?, ?, ?)",
    ),
    "other kinds of string": ("SELECT U&'a', X'0a', DATE '2001-02-03'", "SELECT ?, ?, DATE ?"),
    "comments": ("SELECT/* Ann Lee */a-- Ann Lee", "SELECT a"),
    "a value in double quotes": ('WHERE "Mail" = "Smith"', "WHERE ? = ?"),
    "parts of a dotted name": (
        'FROM "gold"."t" WHERE t."a" IN ("smith")',
        'FROM "gold"."t" WHERE t."a" IN (?)',
    ),
    "digits in double quotes": ('WHERE t."2024_sales" = "12"."34"', 'WHERE t."2024_sales" = ?.?'),
    "a quote that never ends": ("WHERE a = 'Ann Lee", "WHERE a = ?"),
    "curly quotes": ("WHERE a = ‘Ann Lee’", "WHERE a = ?"),
}


@pytest.mark.parametrize(("sql", "expected"), REDACTED.values(), ids=list(REDACTED))
def test_redaction_leaves_no_literal(sql, expected):
    assert redact(sql) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(alphabet="'\"\\-/*;\r\n aé"))
def test_any_quoted_text_is_one_token_with_that_value(text):
    assert [token.value for token in tokenize(f"{quote_text(text)} {quote_name(text)}")] == [
        text,
        text,
    ]
