import pytest

from lakedock.contracts import load_contract
from tests.support.contract_text import problems_of, with_rules

REFUSED = {
    "i": "gives a number, and must give true or false",
    "i > 0; i < 5": "one condition",
    "i > 0, i < 5": "cannot be read",
    "i > 0) or (true": "cannot be read",
    "s = 'open": "cannot be read",
    "i > 0 as positive": "cannot be used",
    "drop table orders": "cannot be used",
    "show tables": "cannot be used",
    "select true": "cannot hold a query",
    "i in (select 1)": "cannot hold a query",
    "exists (select 1 from gold.pay)": "cannot hold a query",
    "i in (from gold.pay)": "cannot be used",
    "i in (table pay)": "cannot be",
    "i in pay": "cannot be used",
    "i = any (array(1))": "cannot be used",
    "count(*) > 0": "works on many rows",
    "i > avg(i)": "works on many rows",
    "row_number() over (order by i) = 1": "cannot use OVER",
    "length(s) filter (where b) > 0": "cannot be used",
    "explode(split(s, ',')) = 'a'": "explode is not among the functions",
    "reflect('java.lang.String', 'valueOf', i) = s": "reflect is not among",
    "JAVA_METHOD('java.lang.String', 'valueOf', i) = s": "java_method is not among",
    "`reflect`('java.lang.String', 'valueOf', i) = s": "reflect is not among",
    "lake.system.length(s) > 0": "cannot be used",
    "identifier('length')(s) > 0": "cannot be",
    "rand() < 0.5": "rand is not among",
    "input_file_name() = s": "not among",
    "current_user = s": "no field named current_user",
    "exists(split(s, ','), p -> p = 'a')": "cannot be",
    "lenght(s) > 1": "Did you mean length?",
    "orders.i > 0": "cannot be used",
    "i > :limit": "cannot be",
    "z > 0": "no field named z",
    "\"s\" = 'a'": "Write `s` for the column",
    "length(s, 1) > 0": "length takes 1",
    "d > 5": "cannot be compared",
    "b = 1": "cannot be compared",
    "u < v": "Give the fields that it compares a type",
    "i and b": "where a condition is needed",
    "i = 'one'": "'one' is not a number",
    "d > '2023-02-30'": "is not a date",
    "cast(d as int) > 0": "cannot be done",
    "s rlike t": "must be written out",
    "s rlike '[a'": "not a Java regular expression",
    "s rlike '(?P<a>x)'": "not a Java regular expression",
    "s rlike 'a{,2}'": "not a Java regular expression",
    "s rlike '\\p{Nope}'": "not a Java regular expression",
    "s like 'a\\b'": "backslash",
    "regexp_extract(s, 'a') = 'a'": "no group 1",
    "to_date(s, 'YYYY-ww') > d": "date format",
    "d + interval '1-2' year to month > e": "Write an interval",
    "not " * 60 + "b": "too deeply",
    "(" * 3000 + "b" + ")" * 3000: "cannot be read",
    "b" + " or b" * 5000: "longer than 20,000",
}


@pytest.mark.parametrize(("sql", "expected"), REFUSED.items(), ids=[sql[:40] for sql in REFUSED])
def test_only_one_condition_on_the_row_is_taken(sql, expected):
    (problem,) = problems_of(with_rules(sql))
    assert problem.startswith("Line 18: The rule cannot be used.")
    assert expected in problem


WRITTEN = {
    "I > 0 -- a comment": "(`i` > 0)",
    "s = 'it''s'": r"(`s` = 'it\'s')",
    's = "plain"': "(`s` = 'plain')",
    r"s rlike '^\d\.$'": r"regexp_like(`s`, '^\\d\\.$')",
    r"s rlike '^\\d$'": r"regexp_like(`s`, '^\\d$')",
    r"s rlike r'\n'": r"regexp_like(`s`, '\\n')",
    "s = '${env:HOME}'": r"(`s` = '$\u007Benv:HOME}')",
    "d >= '2024-01-31'": "(`d` >= DATE '2024-01-31')",
    "ts < '2024-01-31T12:00:00+02:00'": "(`ts` < TIMESTAMP '2024-01-31 10:00:00Z')",
    "d <= current_date()": "(`d` <= TRY_CAST(`_now` AS date))",
    "x > -1.5": "(`x` > -1.5)",
    r"s rlike '^[\w-.]+$'": r"regexp_like(`s`, '^[\\w-.]+$')",
    "s rlike '^(?iu)a'": "regexp_like(`s`, '^(?iu)a')",
    "position('@' in s) > 1": "(locate('@', `s`) > 1)",
    "position('@', s) > 1": "(locate('@', `s`) > 1)",
    "substring(s from 2 for 3) = t": "(substring(`s`, 2, 3) = `t`)",
    "trim(s) = t": "(trim(`s`) = `t`)",
    "trim(leading '0' from s) = t": "(ltrim('0', `s`) = `t`)",
    "trim('0', s) = t": "(trim('0', `s`) = `t`)",
    "s like any ('a%', 'b%')": "(like(`s`, 'a%') OR like(`s`, 'b%'))",
    "s not like all ('a%', 'b%')": "((NOT like(`s`, 'a%')) AND (NOT like(`s`, 'b%')))",
    "not s like all ('a%', 'b%')": "(NOT (like(`s`, 'a%') AND like(`s`, 'b%')))",
    "nvl2(s, b, true)": "if(isnotnull(`s`), `b`, true)",
    "date_part('YEAR', d) > 1": "(year(`d`) > 1)",
    "array_contains(array(1, 2), i)": "(`i` IN (1, 2))",
}


@pytest.mark.parametrize(("sql", "written"), WRITTEN.items())
def test_spark_gets_sql_that_is_written_anew(sql, written):
    assert load_contract(with_rules(sql)).rules[0].sql == written


@pytest.mark.parametrize("name", ["comment", "desc", "set", "use", "call", "show", "update"])
def test_a_field_may_be_named_like_a_statement(name):
    text = f"model: {{fields: [{{name: {name}, type: int, rules: [{name} is not null]}}]}}"
    assert load_contract(text).rules[0].sql == f"(NOT isnull(`{name}`))"


def test_a_long_list_of_alternatives_is_not_too_deep():
    (rule,) = load_contract(with_rules(" or ".join(f"i = {n}" for n in range(500)))).rules
    assert rule.sql.count(" OR ") == 499
