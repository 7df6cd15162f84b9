"""Following masked columns through a query, which needs no service."""

import pytest

from lakedock.contracts.expressions.terms import Kind
from lakedock.crypto import KEY_VARIABLE, Masking
from lakedock.sql.errors import MaskedColumnError, RefusedError
from lakedock.sql.lexer import tokenize
from lakedock.sql.parsing import parse_query
from lakedock.sql.personal.constants import spell
from lakedock.sql.personal.relations import Tracer
from lakedock.sql.personal.scopes import UNKNOWN, Column, Relation
from lakedock.sql.personal.values import CLEAR, Mask, Value
from lakedock.types import type_named
from tests.support.sql_cases import ORDINARY, fill

EMAIL = Value(frozenset({Mask("t", "email", Masking.ENCRYPT, KEY_VARIABLE)}))
COLUMNS = (*(Column(name, CLEAR) for name in ("id", "city", "amount")), Column("email", EMAIL))
QUERIES = {name: sql for name, (sql, _) in ORDINARY.items() if sql.startswith(("SELECT", "WITH"))}


def compared(sql):
    """The text of each constant that would be replaced by a token."""
    tokens = [token for token in tokenize(sql) if token.key != ";"]
    tracer = Tracer(
        tokens, lambda name, _: Relation(COLUMNS, True, name) if name[-1] == "t" else UNKNOWN
    )
    tracer.trace(parse_query(sql, tokens))
    return [sql[slice(*each.constant.span[:2])] for each in tracer.operations.lookups]


@pytest.mark.parametrize("sql", QUERIES.values(), ids=list(QUERIES))
def test_queries_of_other_columns_pass_unchanged(sql):
    assert compared(fill(sql, "t", "u")) == []


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT 'a' FROM t WHERE city = 'b' AND email = /* 'c' */ 'd' -- 'e'", ["'d'"]),
        (
            "SELECT 1 FROM t WHERE email IN (- 5, +.5, DATE\n'x', true)",
            ["- 5", "+.5", "DATE\n'x'", "true"],
        ),
        ("SELECT 1 FROM (t a JOIN u ON true) j WHERE j.email = 'a'", ["'a'"]),
        ("SELECT 1 FROM u JOIN t JOIN u v ON email = 'a' ON t.email = 'b'", ["'a'", "'b'"]),
        ("SELECT (SELECT 1 FROM (SELECT 1 AS email) WHERE email = 'a') FROM t", []),
        ("SELECT (SELECT 1 FROM (SELECT 1) WHERE email = 'a') FROM t", ["'a'"]),
        ("WITH t AS (SELECT city AS email FROM t) SELECT 1 FROM t WHERE email = 'a'", []),
        ("SELECT max_by(nullif(email, 'a'), id) = date('b') FROM t", ["'a'", "'b'"]),
        ("SELECT 1 FROM t WHERE coalesce(email, 'a') = 'b' OR contains(?, email)", ["'a'", "'b'"]),
        ("SELECT email AS e FROM t ORDER BY e = 'a'", ["'a'"]),
        ("SELECT 1 FROM t x(email, b, c, d) WHERE email = 'a' AND d = 'b'", ["'b'"]),
        ("SELECT 1 FROM (SELECT t.* AS (a, b, c, d) FROM t) WHERE d = 'a'", ["'a'"]),
        ("SELECT 1 FROM t, LATERAL (VALUES (1, email)) v(a, b) WHERE b = 'a'", ["'a'"]),
        ("SELECT 1 FROM t WHERE (id, email) IN (VALUES (1, 'a'), (2, 'b'))", ["'a'", "'b'"]),
        ("SELECT 1 FROM t WHERE email <> ALL (VALUES 'a')", ["'a'"]),
        ("SELECT 1 FROM t HAVING array_agg(email)[1] = 'a'", ["'a'"]),
        ("SELECT 1 FROM t WHERE if(id = 1, email, 'a') = 'b'", ["'a'", "'b'"]),
        ("SELECT filter(ARRAY[email], X -> x = 'a'), coalesce(email, 'b') FROM t", ["'a'"]),
        (
            "WITH RECURSIVE r(a, b) AS (SELECT email, NULL FROM t UNION ALL SELECT a, a FROM r) "
            "SELECT 1 FROM r WHERE b = 'a'",
            ["'a'"],
        ),
    ],
)
def test_only_the_constants_that_meet_a_token_are_replaced(sql, expected):
    assert compared(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT (SELECT 1 FROM u WHERE email = 'a') FROM t",
        "SELECT * FROM t, u ORDER BY 2",
        "SELECT * FROM u UNION ALL SELECT email FROM t",
        "SELECT * FROM t, UNNEST(ARRAY[email], amount) x(a, b, c)",
        "SELECT (ROW(email)).* FROM t",
        "SELECT json_object('a': email), 1 FROM t",
        "SELECT email AT TIME ZONE 'UTC' FROM t",
        "SELECT 1 FROM t WHERE email = CAST('abcd' AS varchar(3))",
        "SELECT 1 FROM t WHERE email = CAST(1.5 AS bigint)",
        "SELECT 1 FROM t WHERE email IN (VALUES 'a', 'b' ORDER BY 1 LIMIT 1)",
        "SELECT 1 FROM t WHERE any_match(ARRAY['a'], x -> x = email)",
        "SELECT sum(id) OVER (ORDER BY id ROWS length(email) PRECEDING) FROM t",
        "SELECT array_agg(DISTINCT email ORDER BY email) FROM t",
        "SELECT listagg(city) WITHIN GROUP (ORDER BY email) FROM t",
        "(SELECT email FROM t ORDER BY 1 LIMIT 1) UNION ALL SELECT email FROM t",
        "(SELECT email FROM t) ORDER BY email",
        "SELECT id, email FROM t ORDER BY 0x2",
        "SELECT 1 FROM t GROUP BY ROLLUP (id, lower(email))",
    ],
)
def test_what_cannot_be_followed_is_refused(sql):
    with pytest.raises(MaskedColumnError):
        compared(sql)


def test_long_chains_are_followed():
    assert len(compared("SELECT 1 FROM t WHERE " + " OR ".join(["email = 'a'"] * 2000))) == 2000
    assert len(compared(" UNION ".join(["SELECT email FROM t WHERE email = 'a'"] * 600))) == 600


def test_a_query_that_doubles_at_each_step_ends():
    def doubling(items):
        steps = "".join(f", c{n + 1} AS (SELECT {items} FROM c{n})" for n in range(60))
        return f"WITH c0 AS (SELECT email AS e FROM t){steps} TABLE c60"

    assert compared(doubling("ROW(e, e) AS e")) == []
    with pytest.raises(RefusedError, match="Select fewer"):
        compared(doubling("*, *"))


@pytest.mark.parametrize(
    ("kind", "text", "type_", "spelt"),
    [
        (Kind.TEXT, " a ", "string", " a "),
        (Kind.NUMBER, "1", "string", None),
        (Kind.NUMBER, "+5.00", "long", "5"),
        (Kind.NUMBER, "-0.0", "long", "0"),
        (Kind.NUMBER, "5.5", "long", "5.5"),
        (Kind.TEXT, "1e2", "decimal(10,2)", "100.00"),
        (Kind.NUMBER, "9" * 38, "decimal(38,0)", "9" * 38),
        (Kind.TEXT, "five", "long", None),
        (Kind.TEXT, "yes", "boolean", "true"),
        (Kind.DATE, "0990-1-5", "date", "0990-01-05"),
        (Kind.TIMESTAMP, "2024-01-05 10:00", "date", None),
        (Kind.TEXT, "2024-01-05 10:00", "timestamp", "2024-01-05 10:00:00"),
        (Kind.TIMESTAMP, "2024-07-05 10:00:10.120000000", "timestamp", "2024-07-05 08:00:10.12"),
        (Kind.TIMESTAMP, "2024-01-05 10:00 -01:30", "timestamp", "2024-01-05 11:30:00"),
        (Kind.TIMESTAMP, "2024-01-05 10:00 Mars/Base", "timestamp", None),
        (Kind.DATE, "2024-01-05", "timestamp", "2024-01-04 23:00:00"),
    ],
)
def test_a_constant_is_spelt_as_the_pipeline_spells_the_value(kind, text, type_, spelt):
    assert spell(kind, text, type_named(type_), "Europe/Oslo") == spelt
