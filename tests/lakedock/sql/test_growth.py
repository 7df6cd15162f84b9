"""Queries that would build a huge value in one row, and ordinary ones that look like them."""

import pytest

from lakedock.sql import growth
from lakedock.sql.errors import UnparsedError, ValueTooLargeError
from lakedock.sql.statements import parse
from lakedock.sql.trino import Context

MANY = "sequence(1, 10000)"
DAYS = "sequence(DATE '2000-01-01', current_date, INTERVAL '1' DAY)"
DOUBLINGS = "".join(f", t{n + 1} AS (SELECT a || a AS a FROM t{n})" for n in range(12))

HUGE = {
    "texts within arrays": f"SELECT cardinality(transform({MANY}, x -> transform({MANY}, "
    "y -> concat(email, cast(x+y AS varchar))))) FROM t",
    "lengths from the data": "SELECT transform(sequence(1, n), x -> sequence(1, n)) FROM t",
    "lengths from arithmetic": "SELECT transform(sequence(1, 100*100), x -> sequence(0, 0x2000))",
    "a length in a string": "SELECT lpad('', CAST('2000000000' AS int), 'x')",
    "a quoted name": "SELECT \"RPAD\"(a, 2000000000, 'x') FROM t",
    "a power": "SELECT lpad(a, CAST(power(2, 30) AS int), 'x') FROM t",
    "repeats": "SELECT repeat(repeat(repeat(a, 1000), 1000), 1000) FROM t",
    "padding in a lambda": f"SELECT transform({MANY}, x -> lpad(a, 100000, 'x')) FROM t",
    "combinations": f"SELECT transform({MANY}, x -> combinations(sequence(1, 40), 3))",
    "ngrams": f"SELECT ngrams({MANY}, 5000)",
    "a separator": f"SELECT array_join({MANY}, lpad('', 100000, 'x'))",
    "a format's width": "SELECT format('%2000000000s', a) FROM t",
    "a wide char": f"SELECT transform({MANY}, x -> CAST(a AS char(65536))) FROM t",
    "replacing": "SELECT replace(lpad('', 100000, 'a'), 'a', lpad('', 100000, 'b'))",
    "replacing again": "SELECT " + "replace(" * 9 + "a" + ", 'a', 'aaaaaaaaaa')" * 9 + " FROM t",
    "doubling in reduce": "SELECT reduce(sequence(1, 40), ARRAY[1], (s, x) -> s || s, s -> 1)",
    "adding in reduce": f"SELECT reduce({MANY}, ARRAY[1], (s, x) -> s || {MANY}, s -> 1)",
    "doubling in WITH": f"WITH t0 AS (SELECT {MANY} AS a){DOUBLINGS} SELECT 1 FROM t12",
    "recursion": f"WITH RECURSIVE r(a) AS (SELECT {MANY} UNION ALL SELECT a || a FROM r) TABLE r",
    "a subquery's column": f"SELECT transform(a, x -> a) FROM (SELECT {MANY} AS a)",
    "a renamed column": f"SELECT transform(b, x -> b) FROM (VALUES {MANY}) AS v(b)",
    "an unnested length": "SELECT lpad('', n, 'x') FROM UNNEST(ARRAY[2000000000]) AS u(n)",
    "zip_with": f"SELECT zip_with({MANY}, {MANY}, (x, y) -> {MANY})",
    "in a condition": f"SELECT 1 FROM t WHERE contains(flatten(repeat({MANY}, 10000)), n)",
    "explained": f"EXPLAIN SELECT repeat({MANY}, 10000)",
    "a parameter": "EXECUTE IMMEDIATE 'SELECT ?, lpad(?, ?, ''x'')' USING (1), 'a', 2000000000",
}
ORDINARY = {
    "a date spine": f"SELECT d, count(id) FROM UNNEST({DAYS}) AS s(d) LEFT JOIN t ON d = day "
    "GROUP BY d",
    "a spine from the data": "SELECT d FROM (SELECT min(day) AS a, max(day) AS b FROM t), "
    "UNNEST(sequence(a, b)) AS s(d)",
    "a labelled spine": f"SELECT transform({DAYS}, d -> format_datetime(d, 'EEEE d MMMM yyyy'))",
    "hours of days": f"SELECT flatten(transform({DAYS}, d -> transform(sequence(0, 23), "
    "h -> date_add('hour', h, CAST(d AS timestamp)))))",
    "days of months": "SELECT transform(sequence(a, b, INTERVAL '1' MONTH), "
    "m -> sequence(m, last_day_of_month(m))) FROM t",
    "events by day": f"SELECT transform({DAYS}, d -> filter(events, e -> e.day = d)) FROM t",
    "many rows": f"SELECT a * b FROM UNNEST({MANY}) AS x(a), UNNEST({MANY}) AS y(b)",
    "a sliding window": f"SELECT transform({MANY}, i -> sequence(i - 3, i + 3))",
    "running sums": "SELECT transform(sequence(1, cardinality(a)), "
    "i -> reduce(slice(a, 1, i), 0, (s, x) -> s + x, s -> s)) FROM t",
    "pairs": "SELECT transform(a, x -> transform(a, y -> x || y)), combinations(a, 3) FROM t",
    "letters": "SELECT transform(sequence(1, length(a)), i -> substr(a, i, 1)) FROM t",
    "a search": f"SELECT transform({MANY}, x -> contains({MANY}, x))",
    "padding": "SELECT lpad(CAST(id AS varchar), 10, '0'), rpad(a, max(length(a)) OVER (), ' ') "
    "FROM t",
    "a bar": "SELECT rpad('', n * 10000 / total, '#'), array_join(repeat('*', n), '') FROM t",
    "escapes": "SELECT " + "replace(" * 20 + "a" + ", '&', '&amp;')" * 20 + " FROM t",
    "replacing in reduce": "SELECT reduce(ps, a, (s, p) -> replace(s, p[1], p[2]), s -> s) FROM t",
    "joining in reduce": f"SELECT reduce({MANY}, '', (s, x) -> s || ',' || a, s -> s) FROM t",
    "a capped length": "SELECT transform(sequence(1, n), x -> sequence(1, least(x, 100))) FROM t",
    "a path": "WITH RECURSIVE r(id, p) AS (SELECT 1, ARRAY[1] UNION ALL "
    "SELECT t.id, p || t.id FROM r JOIN t ON parent = r.id) TABLE r",
    "a long condition": "SELECT 1 FROM t WHERE " + " OR ".join(f"n = {n}" for n in range(1100)),
    "a long union": " UNION ALL ".join(["SELECT 1"] * 1100),
    "parameters": "EXECUTE IMMEDIATE 'SELECT lpad(a, ?, ''0'') FROM t WHERE n = ? LIMIT ?' "
    "USING 8, 9000000000, 5",
    "wrong arguments": "SELECT repeat(1), lpad(), sequence(1), transform(x -> x), reduce(a), zip()",
}


def check(sql):
    return growth.check(parse(sql, Context("", schema="gold")))


@pytest.mark.parametrize("sql", HUGE.values(), ids=list(HUGE))
def test_a_huge_value_is_refused(sql):
    with pytest.raises(ValueTooLargeError, match="UNNEST"):
        check(sql)


@pytest.mark.parametrize("sql", ORDINARY.values(), ids=list(ORDINARY))
def test_an_ordinary_query_passes(sql):
    assert check(sql) > 0


def test_a_size_that_the_data_decides_is_more_suspect_than_a_date_spine():
    assert check("SELECT lpad(a, n, 'x') FROM t") > 1000 * check(ORDINARY["a date spine"])


def test_nested_reductions_cannot_keep_the_check_busy():
    with pytest.raises(UnparsedError, match="too deeply"):
        check("SELECT " + "reduce(a, 0, (s, x) -> " * 12 + "1" + ", s -> s)" * 12)
