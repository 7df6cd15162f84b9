import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lakedock.sql.checks import check_text, read_text
from lakedock.sql.errors import RefusedError, TooLongError, UnparsedError
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.trino import Context
from tests.support import sql_cases as cases

MINE, THEIRS = "acme__sales__orders", "acme_two__sales__orders"
ANALYST = Rights(frozenset({MINE}))
ADMIN = Rights(frozenset({MINE, THEIRS, "view__open"}), is_admin=True)
REFUSED = (
    cases.FORBIDDEN_QUERIES | cases.FORBIDDEN_WITHOUT_PLAN | cases.FORBIDDEN_TEXT | cases.WRITES
)


def check(sql, rights=ANALYST, **context):
    context = Context("a@example.com", **{"schema": "gold"} | context)
    statement = read_text(cases.fill(sql, MINE, THEIRS), context)
    check_text(statement, rights)
    return statement


@pytest.mark.parametrize("sql", REFUSED.values(), ids=list(REFUSED))
def test_forbidden_text_is_refused(sql):
    with pytest.raises(RefusedError):
        check(sql)


@pytest.mark.parametrize("sql", cases.FORBIDDEN_QUERIES.values(), ids=list(cases.FORBIDDEN_QUERIES))
def test_forbidden_queries_are_refused_for_their_table_and_not_by_accident(sql):
    with pytest.raises(RefusedError, match=r"may not read it|Only admins"):
        check(sql)


@pytest.mark.parametrize("case", cases.ORDINARY.values(), ids=list(cases.ORDINARY))
def test_ordinary_sql_passes(case):
    assert {name.table for name in check(case[0]).tables} <= {MINE}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM {mine} LIMIT ALL",
        "SELECT * FROM {mine} OFFSET ? LIMIT ?",
        "SELECT * FROM {mine} ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS WITH TIES",
        "SELECT t.* FROM {mine} t (a, b, c, d) WHERE a IS DISTINCT FROM ALL (SELECT 1)",
        "SELECT id FROM {mine} GROUP BY DISTINCT ROLLUP (id), CUBE (city)",
        "SELECT id FROM {mine} INTERSECT ALL (SELECT 1) EXCEPT DISTINCT (VALUES 2) ORDER BY 1",
        "SELECT trim(LEADING 'x' FROM city), substring(city FROM 1 FOR 2) FROM {mine}",
        "SELECT position('a' IN city), normalize(city, NFC), current_timestamp(3) FROM {mine}",
        "SELECT lag(id) IGNORE NULLS OVER (ORDER BY id GROUPS 1 PRECEDING) FROM {mine}",
        "SELECT array_agg(DISTINCT id ORDER BY id DESC NULLS FIRST) FROM {mine}",
        "SELECT CAST(day AS timestamp(6) with time zone), try_cast(id AS array(int)) FROM {mine}",
        "SELECT DECIMAL '1.5', REAL '1', UUID 'x', IPADDRESS '::1', TIME '01:02' FROM {mine}",
        "SELECT INTERVAL '1-2' YEAR TO MONTH, INTERVAL -'1' DAY, DOUBLE PRECISION '1' FROM {mine}",
        "SELECT json_query(city, 'lax $' WITH ARRAY WRAPPER NULL ON EMPTY) FROM {mine}",
        "SELECT json_object('a': id, KEY 'b' VALUE 2 ABSENT ON NULL), json_array(1) FROM {mine}",
        "SELECT json_exists(city, 'lax $.a') FROM {mine}",
        "SELECT json_value(city, 'lax $' RETURNING int DEFAULT 1 ON EMPTY) FROM {mine}",
        "SELECT listagg(city, ',' ON OVERFLOW TRUNCATE WITH COUNT) WITHIN GROUP (ORDER BY 1) "
        "FROM {mine}",
        "SELECT ROW(1, 2).* AS (a, b) FROM {mine}",
        "SELECT limit, max(offset) FROM {mine} GROUP BY limit, window ORDER BY offset LIMIT 1",
        "SELECT * FROM {mine} WHERE (id, 1) IN (VALUES (1, 2), (3, 4)) AND id IN (VALUES 1)",
        "SELECT * FROM {mine} MATCH_RECOGNIZE (MEASURES FINAL LAST(a.id) AS x, RUNNING count(*) "
        "AS y ALL ROWS PER MATCH WITH UNMATCHED ROWS PATTERN (a {{- b -}} PERMUTE(a, b)) "
        "SUBSET u = (a, b) DEFINE a AS true) m",
        "SELECT date, year, value, key, comment, filter, range, end_, start, rows FROM {mine}",
        "SELECT lock, qualify, pivot, xor, div, glob, rlike, ilike, semi, anti, apply FROM {mine}",
        "SELECT 1 FROM {mine} AS asof JOIN {mine} semi ON true JOIN {mine} final ON true",
        "SELECT \"a\n\"\"b\" FROM {mine} WHERE city LIKE 'a!%' ESCAPE '!'",
        "SELECT date_add('day', 1, day), date_format(day, '%Y'), approx_percentile(id, 2, 0.5), "
        "regexp_extract(city, 'a', 1), from_unixtime(1, 1, 0), max(id, 2), log(2, 8) FROM {mine}",
        "((SELECT id FROM {mine}) LIMIT 1)",
    ],
)
def test_rarer_syntax_passes_and_its_table_is_found(sql):
    assert check(sql).tables == {TableName("lake", "gold", MINE)}


ADMIN_CASES = {
    'SELECT * FROM "{mine}$snapshots"': True,
    "SELECT * FROM {mine} FOR VERSION AS OF 12": True,
    "SELECT * FROM {mine} FOR TIMESTAMP AS OF (current_timestamp - INTERVAL '1' DAY) AS t": True,
    "SELECT * FROM view__open": True,
    "SELECT * FROM view__blocked": False,
    'SELECT * FROM "view__blocked$files"': False,
    "SELECT * FROM staging.{mine}": False,
    "SELECT * FROM pipeline.gold.{mine}": False,
    "SELECT * FROM system.runtime.queries": False,
    "DELETE FROM {mine}": False,
}


@pytest.mark.parametrize(("sql", "allowed"), ADMIN_CASES.items())
def test_admins_may_read_history_and_no_more(sql, allowed):
    if allowed:
        assert check(sql, ADMIN).is_query
    else:
        with pytest.raises(RefusedError):
            check(sql, ADMIN)


@pytest.mark.parametrize("sql", ["EXECUTE q", "DESCRIBE OUTPUT q", "DESCRIBE INPUT q"])
def test_a_prepared_statement_is_checked_and_goes_on_alone(sql):
    prepared = {"q": f"SELECT * FROM {MINE}", "other": f"SELECT * FROM {THEIRS}"}
    assert check(sql, prepared=prepared).prepared == {"q": prepared["q"]}
    with pytest.raises(RefusedError, match="may not read"):
        check(sql, prepared={"q": prepared["other"]})


@pytest.mark.parametrize("context", [{"catalog": "pipeline"}, {"schema": "staging"}])
def test_names_are_resolved_against_the_session(context):
    with pytest.raises(RefusedError, match="may not read"):
        check("SELECT * FROM {mine}", **context)


def test_a_table_needs_a_schema_if_the_session_has_none():
    with pytest.raises(RefusedError, match="which schema"):
        check("SELECT * FROM {mine}", schema=None)


def test_the_text_goes_on_unchanged_up_to_its_last_token():
    assert (
        check("-- hi\nselect  ';' /* a */ AS x ; -- bye").text == "-- hi\nselect  ';' /* a */ AS x"
    )


def test_a_syntax_error_gives_its_place():
    with pytest.raises(UnparsedError) as caught:
        check("SELECT 1\nFROM {mine}\n  WHERE id = = 2")
    assert caught.value.line == 3


def test_text_has_a_size_limit_in_headers_too():
    long = "SELECT 1" + " " * 200_000
    with pytest.raises(TooLongError):
        check(long)
    with pytest.raises(TooLongError):
        check("EXECUTE q", prepared={"q": long})


@pytest.mark.parametrize("opening", ["(", "ARRAY[", "CAST(", "(SELECT "])
def test_deep_nesting_is_refused_cleanly(opening):
    with pytest.raises(RefusedError):
        check("SELECT " + opening * 5000)


def test_text_that_makes_the_parser_backtrack_for_ever_is_cut_short():
    with pytest.raises(UnparsedError, match="nested too deeply"):
        check("SELECT " + "ARRAY[" * 24 + "1" + "]" * 24)


def test_a_long_ordinary_query_is_within_the_parsers_budget():
    joins = "".join(f" CROSS JOIN {MINE} a{n} JOIN {MINE} b{n} ON true" for n in range(30))
    nested = "coalesce(CAST(ARRAY[" * 4 + "id" + "][1] AS bigint), 0)" * 4
    assert check(f"SELECT {nested} FROM {MINE}{joins} WHERE id IN ({'1,' * 2000}2)").is_query


def test_parsing_logs_no_literal(caplog):
    with caplog.at_level(logging.DEBUG):
        check("SELECT json_extract(city, '$[[secret') FROM {mine}")
    assert "secret" not in caplog.text


WORDS = (
    "SELECT FROM WITH AS TABLE VALUES JOIN ON WHERE IN UNNEST LATERAL SHOW TABLES COLUMNS DESCRIBE "
    "USE EXECUTE IMMEDIATE USING PREPARE LIKE ( ) , . ; * ? 1 'a' \"b\" a gold {mine} {theirs}"
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12))
def test_any_text_is_refused_or_names_only_readable_tables(words):
    try:
        statement = check(" ".join(words))
    except RefusedError:
        return
    assert {name.table for name in statement.tables} <= {MINE}
