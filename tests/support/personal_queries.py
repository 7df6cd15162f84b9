"""Queries on personal fields, as data. `{t}` is a folder, or its twin that has no masks."""

CONTRACT = """
model:
  fields:
    - {name: id, type: long}
    - {name: city, type: string}
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: boss, type: string, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: contact, type: string, pii: true, masking: encrypt, security_groups: [Support, sales]}
    - {name: tax_id, type: string, pii: true, masking: hash, security_groups: [Support]}
    - {name: dob, type: date, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: pay, type: long, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: debt, type: 'decimal(12,8)', pii: true, masking: hash, security_groups: [Support]}
    - {name: seen, type: timestamp, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: vip, type: boolean, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: weight, type: double, pii: true, masking: encrypt, security_groups: [Support]}
    - {name: name, type: string, pii: true, masking: redact, security_groups: [Support]}
    - {name: login, type: string, pii: true, masking: partial, security_groups: [Support]}
    - {name: notes, type: string, pii: true, masking: nullify, security_groups: [Support]}
"""
ROWS = """\
id,city,email,boss,contact,tax_id,dob,pay,debt,seen,vip,weight,name,login,notes
1,Oslo,ann@x.org,,ann@x.org,T1,31/01/1990,"1,200.0",0,2024-01-05 10:00:00.50,yes,70.5,Ann,ann@a.no,a
2,Oslo, bob@x.org ,ann@x.org,,T2,01/02/1985,50,12.5,2024-01-05 12:00+02:00,no,70.50,Bob,bob@b.no,
3,Rome,o'neil@x.org,bob@x.org,,T2,31/01/1990,-7,0.00000001,2024-01-06 00:00,no,80,Cat,cat@a.no,
4,Rome,,ann@x.org,,,,,,,,,,,
5,Bern,åsa@x.org,ann@x.org,,T5,29/02/2000,50,3,2024-03-01 08:30,yes,60,Åsa,asa@b.no,b
6,Bern,ann@x.org,o'neil@x.org,,T1,31/01/1990,0,3.0,2024-03-01 08:30,yes,61,Ann,ann@a.no,
"""
# Each is saved over the folder and over its twin. `{v}` is the first, and `{vv}` the second.
VIEWS = (
    "SELECT id, email AS address, tax_id, dob, name FROM {t} WHERE email <> 'åsa@x.org'",
    "SELECT v.*, 'to: ' || address AS line FROM {v} v WHERE tax_id IN ('T1', 'T2') ORDER BY id",
)


def _where(conditions):
    return {name: f"SELECT id FROM {{t}} WHERE {each}" for name, each in conditions.items()}


# A member gets the rows that the twin gives, and there are some.
EQUAL = _where(
    {
        "=": "email = 'ann@x.org'",
        "<>": "email <> 'ann@x.org'",
        "!= and NOT, reversed": "NOT 'bob@x.org' != (email)",
        "IN": "email IN ('o''neil@x.org', U&'\\00e5sa@x.org', NULL)",
        "NOT IN": "email NOT IN ('ann@x.org', 'nobody')",
        "a value IN columns": "'bob@x.org' IN (email, boss)",
        "IS DISTINCT FROM": "email IS DISTINCT FROM 'ann@x.org'",
        "IS NOT DISTINCT FROM": "'T2' IS NOT DISTINCT FROM tax_id",
        "hash = and <>": "tax_id = 'T1' OR (tax_id <> 'T2' AND city = 'Bern')",
        "hash IN and NOT IN": "tax_id IN ('T1', 'T2') AND tax_id NOT IN ('T1')",
        "date": "dob IN (DATE '1990-01-31', CAST('2000-2-29' AS date), date('1900-01-01'))",
        "whole numbers": "pay IN (1200, -7, 50.5, 0.0) OR pay = BIGINT '51'",
        "decimals": "debt IN (0, 12.50, 1e-8, DECIMAL '3.000000001')",
        "timestamps": "seen IN (TIMESTAMP '2024-01-05 10:00:00.5', DATE '2024-01-06')",
        "timestamp with a zone": "seen = TIMESTAMP '2024-01-05 11:00 Europe/Oslo'",
        "boolean": "vip = true",
        "null and blank": "email IS NULL OR coalesce(boss, '') = ''",
        "COALESCE": "coalesce(email, boss, 'none') = 'ann@x.org'",
        "COALESCE's default": "coalesce(tax_id, 'T5') = 'T5'",
        "NULLIF": "nullif(email, 'ann@x.org') IS NULL",
        "casts to text": "CAST(email AS varchar) = CAST('ann@x.org' AS varchar)",
        "rows": "(city, email) = ('Oslo', 'ann@x.org') OR ROW(tax_id, id) IN (('T2', 3))",
        "IN VALUES": "email IN (VALUES 'ann@x.org', 'bob@x.org')",
        "IN a subquery": "boss IN (SELECT email FROM {t} WHERE tax_id = 'T2')",
        "= ANY": "email = ANY (SELECT boss FROM {t})",
        "an array": "contains(ARRAY['ann@x.org', 'b'], email)",
        "a lambda": "any_match(ARRAY[email, boss], email -> email = 'bob@x.org')",
        "a lambda that hides the name": "any_match(ARRAY[city], email -> email LIKE 'O%')",
        "the domain of a partial mask": "login LIKE '%@a.no'",
    }
) | {
    "parameters": (
        "EXECUTE IMMEDIATE 'SELECT id, ? FROM {t} WHERE email = ? OR tax_id IN (?, ''T5'') "
        "OR dob = CAST(? AS date)' USING 'T2', 'o''neil@x.org', 'T1', '1985-02-01'"
    ),
    "CASE": "SELECT id, CASE email WHEN 'ann@x.org' THEN 'ann@x.org' ELSE boss END FROM {t}",
    "aliases": "SELECT city FROM (SELECT email AS city, city AS email FROM {t}) WHERE email='Oslo'",
    "a list of aliases": "SELECT a FROM (SELECT id, email FROM {t}) x(a, b) WHERE x.b='bob@x.org'",
    "CTEs and *": (
        "WITH a AS (TABLE gold.{t}), b AS (SELECT a.* FROM a) "
        "SELECT id, email FROM b WHERE \"EMAIL\" = 'ann@x.org'"
    ),
    "a qualified name": "SELECT id FROM lake.gold.{t} WHERE gold.{t}.email = 'ann@x.org'",
    "correlated": "SELECT id FROM {t} a WHERE EXISTS (SELECT 1 FROM {t} WHERE boss = a.email)",
    "join": "SELECT a.id, b.id FROM {t} a JOIN {t} b ON a.boss = b.email AND b.tax_id <> 'T1'",
    "USING": "SELECT a.id, b.id FROM {t} a JOIN {t} b USING (tax_id) WHERE tax_id = 'T2'",
    "grouping": "SELECT email, count(*) FROM {t} GROUP BY 1 HAVING email <> 'bob@x.org'",
    "counting": (
        "SELECT count(email), count(DISTINCT tax_id), count(name), count(DISTINCT debt), "
        "count(*) FILTER (WHERE dob = DATE '1990-01-31'), count_if(pay = 50) FROM {t}"
    ),
    "windows": (
        "SELECT id, lag(email) OVER (ORDER BY id), count(*) OVER (PARTITION BY tax_id) FROM {t}"
    ),
    "picking": "SELECT city, max_by(email, id), min_by(boss, -id) FROM {t} GROUP BY city",
    "UNION": "SELECT * FROM (SELECT email FROM {t} UNION SELECT boss FROM {t}) WHERE email <> 'b'",
    "UNION ALL with text": "SELECT email FROM {t} UNION ALL SELECT 'ann@x.org'",
    "EXCEPT": "SELECT email FROM {t} EXCEPT SELECT boss FROM {t}",
    "UNNEST": (
        "SELECT id, n FROM {t}, UNNEST(ARRAY[email, boss]) WITH ORDINALITY u(e, n) "
        "WHERE e = 'bob@x.org'"
    ),
    "carrying": (
        "SELECT city, array_join(array_agg('<' || email || '>' ORDER BY id), ' '), "
        "listagg(boss, ',') WITHIN GROUP (ORDER BY id) FROM {t} GROUP BY city"
    ),
    "an alias that hides the name": "SELECT id AS email FROM {t} ORDER BY email LIMIT 2",
    "silver": "SELECT _row_id FROM silver.{t} WHERE email = 'bob@x.org' AND tax_id = 'T2'",
    "bronze, as sent": "SELECT id FROM bronze.{t} WHERE email IN (' bob@x.org ') AND pay = '50'",
    "bronze against gold": "SELECT b.id, g.id FROM bronze.{t} b JOIN {t} g ON b.email = g.email",
    "view": "SELECT id, address FROM {v} WHERE address = 'ann@x.org' OR dob = DATE '1985-02-01'",
    "view on a view": "SELECT id, line FROM {vv} WHERE tax_id <> 'T1'",
    "a view's bronze": "SELECT id FROM bronze.{v} WHERE address NOT IN ('ann@x.org')",
}

# A member is refused each of these, with a message that has these words.
REFUSED = {
    "work on its mask": _where(
        {
            "LIKE": "email LIKE 'ann%'",
            "lower": "lower(email) = 'ann@x.org'",
            "length": "length(tax_id) > 2",
            "a cast": "CAST(dob AS date) = DATE '1990-01-31'",
            "a cast that cuts": "CAST(email AS varchar(3)) = 'ann'",
            "arithmetic": "pay + 1 = 51",
            "as a condition": "vip",
            "in a lambda": "any_match(ARRAY[email], x -> x LIKE 'a%')",
            "in a map": "map(ARRAY[email], ARRAY[1])['ann@x.org'] = 1",
            "a row's field": "CAST(ROW(email) AS ROW(e varchar)).e = 'ann@x.org'",
            "the hidden part of a mask": "login LIKE 'ann%'",
        }
    )
    | {
        "sum": "SELECT sum(pay) FROM {t}",
        "EXPLAIN": "EXPLAIN SELECT id FROM {t} WHERE email LIKE 'ann%'",
        "PREPARE": "PREPARE q FROM SELECT substr(email, 1, 3) FROM {t}",
        "through * and aliases": "SELECT upper(c) FROM (SELECT * FROM {v}) x(a, b, c, d, e)",
        "lateral": "SELECT n FROM {t}, LATERAL (SELECT length(email) AS n)",
    },
    "no order": {
        "min": "SELECT min(dob) FROM {t}",
        "max_by": "SELECT max_by(id, pay) FROM {t}",
        "<": "SELECT id FROM {t} WHERE dob < DATE '1990-01-01'",
        "BETWEEN": "SELECT id FROM {t} WHERE pay BETWEEN 1 AND 99",
        "> ALL": "SELECT id FROM {t} WHERE 'b' > ALL (SELECT email FROM {t})",
        "rows": "SELECT id FROM {t} WHERE (id, email) > (1, 'a')",
        "ORDER BY": "SELECT id FROM {t} ORDER BY email",
        "ORDER BY an alias": "SELECT email AS id FROM {t} ORDER BY id",
        "ORDER BY a position in *": "SELECT * FROM {t} ORDER BY 3",
        "ORDER BY after UNION": "SELECT email FROM {t} UNION SELECT boss FROM {t} ORDER BY 1",
        "ORDER BY a redacted field": "SELECT id FROM {t} ORDER BY name LIMIT 1",
        "a window": "SELECT rank() OVER (ORDER BY pay) FROM {t}",
        "a named window": "SELECT rank() OVER w FROM {t} WINDOW w AS (ORDER BY pay)",
        "an aggregate's order": "SELECT array_agg(id ORDER BY email) FROM {t}",
        "array_sort": "SELECT array_sort(array_agg(email)) FROM {t}",
        "a view on a view": "SELECT max(dob) FROM {vv}",
        "MATCH_RECOGNIZE": (
            "SELECT * FROM {t} MATCH_RECOGNIZE (ORDER BY id MEASURES last(up.id) AS n "
            "PATTERN (up) DEFINE up AS up.pay > prev(up.pay))"
        ),
    },
    "value in clear": _where(
        {
            "a clear column": "email = city",
            "an expression": "email = lower('ANN@x.org')",
            "joined text": "email || '!' = 'ann@x.org!'",
            "mixed by COALESCE": "coalesce(email, city) = 'Rome'",
            "NULLIF that could show a hash": "nullif('T1', tax_id) IS NULL",
        }
    )
    | {
        "a named value": "SELECT id FROM {t} JOIN (VALUES 'ann@x.org') v(e) ON email = e",
        "after UNION ALL": (
            "SELECT * FROM (SELECT email FROM {t} UNION ALL SELECT 'b') WHERE email = 'b'"
        ),
        "USING": "SELECT 1 FROM {t} JOIN (SELECT city AS email FROM {t}) USING (email)",
        "INTERSECT": "SELECT email FROM {t} INTERSECT SELECT 'ann@x.org'",
        "a view's joined text": "SELECT id FROM {vv} WHERE line = 'to: ann@x.org'",
    },
    "mixed with other values": {
        "UNION with text": "SELECT email FROM {t} UNION SELECT 'ann@x.org'",
        "GROUP BY": "SELECT count(*) FROM {t} GROUP BY coalesce(email, 'ann@x.org')",
    },
    "masked in different ways": {
        "other groups": "SELECT id FROM {t} WHERE email = contact",
        "hash and token": "SELECT id FROM {t} WHERE tax_id IN (SELECT email FROM {t})",
        "UNION": "SELECT email FROM {t} UNION SELECT contact FROM {t}",
    },
    "different types": {
        "date and timestamp": "SELECT id FROM {t} WHERE dob = seen",
        "bronze against gold": "SELECT 1 FROM bronze.{t} b JOIN {t} g ON b.dob = g.dob",
    },
    "only with the column itself": {
        "a guess against a hash": f"SELECT '1' IN (tax_id, '{'a' * 64}') FROM {{t}}",
        "through COALESCE": f"SELECT coalesce(tax_id, '1') = '{'a' * 64}' FROM {{t}}",
    },
    "own type": _where({"a date": "dob = '31/01/1990'", "a number for text": "tax_id = 1"}),
    "1.5 would not match 1.50": _where({"double": "weight = 70.5"}),
    "different tokens": {
        "bronze =": "SELECT id FROM bronze.{t} WHERE tax_id = 'T1'",
        "bronze DISTINCT": "SELECT DISTINCT name FROM bronze.{t}",
        "bronze against gold": "SELECT 1 FROM bronze.{t} b JOIN {t} g ON b.tax_id = g.tax_id",
        "_source_input": "SELECT 1 FROM bronze.{t} WHERE _source_input = 'x'",
    },
    "the same mask": {
        "redacted =": "SELECT id FROM {t} WHERE name = 'Ann'",
        "partial <>": "SELECT id FROM {t} WHERE lower(login) <> 'ann@a.no'",
        "join": "SELECT 1 FROM {t} a JOIN {v} b ON a.name = b.name",
        "a piece of a mask": "SELECT id FROM {t} WHERE split_part(login, '@', 1) = 'ann'",
        "count(DISTINCT)": "SELECT count(DISTINCT login) FROM {t}",
        "DISTINCT that is not shown": "SELECT count(*) FROM (SELECT DISTINCT name FROM {t})",
    },
    "null whether or not": {"count": "SELECT count(notes) FROM {t}"},
}
