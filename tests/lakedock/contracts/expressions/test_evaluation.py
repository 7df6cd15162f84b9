"""Spark must run all that the loader takes without throwing, and Python must agree with it."""

from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random

from pyspark.sql import functions as F

from lakedock.contracts import NOW, load_contract
from lakedock.contracts.expressions.evaluation import can_evaluate, evaluate
from lakedock.contracts.expressions.functions import ALL
from lakedock.contracts.expressions.terms import Call, CannotEvaluateError, walk
from tests.support.contract_text import with_rules

CONDITIONS = r"""
i = n ; i <> 0 ; x < m ; m <= 1.5 ; x > 1e3 ; i >= '2' ; s < t ; i <=> n ; s is distinct from t
b and i > 0 ; b or x > 0 ; not b ; b is not true ; b = 'true' ; i between -1 and 7
i in (1, 7, null) ; s not in ('ab', '12') ; x in (0.1, 2) ; d in ('2024-02-29') ; u = 12 ; u = 'ab'
s like 'a_%' ; s not like '%\_%' ; s ilike 'AB%' ; s = 'it''s' ; s = '${env:HOME}' ; s = 'a\\b'
s rlike '^\d+$' ; s not rlike '(?i)^[a-c]{2}\z' ; s rlike '\Qa,\E' ; s rlike '^\p{L}+$'
case when i > 0 then s = 'ab' when b then false end ; case s when 'ab' then 1 else m end > 0
case when b then s > 5 end
if(b, i, x) > 1 ; coalesce(s, t, 'x') = 'ab' ; nullif(i, 0) is null ; isnotnull(ts)
greatest(i, x) > 2 ; least(d, e) = d
cast(s as int) > 5 ; s > 5 ; s::double = 1.5 ; cast(x as int) = 1 ; string(i) = '7' ; s >= d
cast(s as boolean) ; cast(b as int) = 1 ; to_date(s) is null ; cast(x as decimal(4,1)) > 1
length(s) = 2 ; length(i) = 1 ; lower(s) = s ; upper(s) = s ; initcap(s) = s ; trim(s) = s
ltrim(s) = rtrim(s) ; reverse(s) < s ; substring(s, i, 2) = 'ab' ; substr(s, -3) = s
left(s, n) = s ; right(s, i) = 'b' ; s || t = 'abab' ; concat_ws('-', s, t) = 'ab'
replace(s, t) = '' ; translate(s, 'a', 'b') = 'bb' ; instr(s, t) = 1 ; locate('b', s) = 2
contains(s, t) ; startswith(s, 'a') ; endswith(s, t) ; regexp_extract(s, '(\d)') = '1'
regexp_replace(s, '[^a-z]', '') = s ; split_part(s, ',', i) = 'a' ; split(s, ',')[i] = 'b'
size(split(s, ',')) = 3 ; array_contains(split(s, ','), 'b') ; luhn_check(s)
get_json_object(s, '$.a') = '1' ; trim(both 'a' from s) = t ; rtrim('b,', s) = 'a'
lpad(s, 3, '0') = '012' ; rpad(s, 2) = s ; substring_index(s, ',', 1) = 'a' ; ascii(s) > 96
octet_length(s) = 2 ; md5(s) > '8' ; regexp_count(s, ',') = 2 ; s rlike '^[\w-.]+$'
unix_timestamp(ts) > 1e9 ; trunc(d, 'month') = d
i + n > 0 ; n - i > 0 ; i * i > 100 ; n * n > 0 ; m / i > 0.3 ; x / x = 1 ; n % i = -1 ; -n > 0
x % 2 > 1 ; m * x > 1 ; x * 3 = 0.3 ; m * 3 = 0.3 ; abs(n) > 5 ; abs(i) > 5 ; abs(m) = m
round(x) = 2 ; round(m, 1) = 0.3 ; floor(x) = 1 ; ceil(m) = 1 ; sign(m) = -1 ; sqrt(x) > 1
pow(x, 2) > 2 ; exp(x) > 2 ; ln(x) > 0 ; log10(n) > 0 ; isnan(x) ; x < 1e300
year(d) = 2024 ; month(ts) = 2 ; extract(day from d) = 29 ; hour(ts) = 23 ; minute(ts) = 0
second(ts) = 59 ; quarter(d) = 1 ; weekofyear(d) = 52 ; dayofyear(d) = 60 ; dayofweek(d) = 1
weekday(d) = 6 ; datediff(e, d) > 30 ; e - d < 0 ; d + 1 = e ; date_sub(d, i) < e
add_months(d, i) > e ; last_day(d) = d ; months_between(d, e) > 1 ; date_trunc('day', ts) = ts
date_format(d, 'yyyy-MM') = '2024-02' ; to_date(s, 'dd/MM/yyyy') = d ; to_timestamp(s, 'HH:mm') < ts
ts > d ; d < '2024-02-29 12:00' ; ts - interval 1 hour < d ; d + interval '1 month' >= e
ts + interval 2 weeks > now() ; d <= current_date ; d > date '2024-01-01'
"""
TEXTS = [
    "ab",
    "Ab c",
    " ab",
    "12",
    "1.5",
    "a,b,",
    "a_b",
    "it's",
    "a\\b",
    "${env:HOME}",
    "2024-02-29",
    "é",
    "not valid",
]
DAYS = [
    date(2024, 2, 29),
    date(2024, 3, 1),
    date(2024, 1, 31),
    date(2023, 1, 1),
    date(9999, 12, 31),
]
VALUES = {
    "s string": TEXTS,
    "t string": ["ab", "b", "12"],
    "i int": [0, 1, -1, 2, 7, 2**31 - 1, -(2**31)],
    "n long": [0, 1, 7, -7, 2**63 - 1, -(2**63)],
    "x double": [0.0, 0.1, 1.5, 2.5, -2.0, 1e308],
    "m decimal(10,2)": [Decimal(m) for m in ("0", "0.10", "0.25", "1.50", "-99999999.99")],
    "b boolean": [True, False],
    "d date": DAYS,
    "e date": DAYS,
    "ts timestamp": [
        datetime(2024, 2, 29),
        datetime(2024, 2, 29, 23, 59, 59),
        datetime(1999, 1, 1, 5),
    ],
    "u string": TEXTS,
    f"{NOW} timestamp": [datetime(2024, 3, 1, 8)],
}


def conditions():
    written = [sql.strip() for sql in CONDITIONS.strip().replace("\n", " ; ").split(" ; ")]
    return dict(zip(written, load_contract(with_rules(*written)).rules, strict=True))


def test_the_conditions_use_every_function():
    terms = (part for rule in conditions().values() for part in walk(rule.term))
    assert {term.function for term in terms if isinstance(term, Call)} == ALL.keys()


def test_python_and_spark_agree_on_odd_values(spark):
    random, rules = Random(7), conditions()
    rows = [
        {column.split()[0]: random.choice([*values, None]) for column, values in VALUES.items()}
        for _ in range(200)
    ]
    zoned = [
        [v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in row.values()]
        for row in rows
    ]
    frame = spark.createDataFrame(zoned, ", ".join(VALUES))
    answers = frame.select(F.array(*(F.expr(rule.sql) for rule in rules.values()))).collect()

    differences, judged = {}, set()
    for row, (in_spark,) in zip(rows, answers, strict=True):
        for (sql, rule), expected in zip(rules.items(), in_spark, strict=True):
            try:
                answer = evaluate(rule.term, row)
            except CannotEvaluateError:
                continue
            judged.add(sql)
            if answer is not expected:
                differences[sql] = expected, [row[name] for name in rule.columns]
    assert differences == {}
    assert judged >= {sql for sql, rule in rules.items() if can_evaluate(rule.term)}
