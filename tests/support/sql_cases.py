"""SQL as data. `{mine}` is a table that the analyst may read, and `{theirs}` one they may not.

Both have the columns id, city, amount and day. `{theirs}` also has `secret_column`.
"""

# These run a query, so each of the three checks must stop them alone.
FORBIDDEN_QUERIES = {
    "plain": "SELECT * FROM gold.{theirs}",
    "count only": "SELECT count(*) FROM lake.bronze.{theirs}",
    "quarantine": "SELECT * FROM quarantine.{theirs}",
    "join": "SELECT * FROM gold.{mine} JOIN gold.{theirs} USING (id)",
    "comma join": "SELECT * FROM gold.{mine}, gold.{theirs}",
    "join in brackets": "SELECT * FROM (gold.{mine} a CROSS JOIN gold.{theirs} b)",
    "union": "SELECT id FROM gold.{mine} UNION ALL SELECT id FROM gold.{theirs}",
    "subquery in SELECT": "SELECT (SELECT max(id) FROM gold.{theirs})",
    "subquery in WHERE": "SELECT 1 FROM gold.{mine} WHERE id IN (SELECT id FROM gold.{theirs})",
    "subquery in HAVING": (
        "SELECT city FROM {mine} GROUP BY 1 HAVING max(id) > (SELECT min(id) FROM {theirs})"
    ),
    "subquery in ORDER BY": "SELECT id FROM {mine} ORDER BY id % (SELECT max(id) FROM {theirs})",
    "subquery in ON": (
        "SELECT 1 FROM {mine} a JOIN {mine} b ON a.id = (SELECT max(id) FROM gold.{theirs})"
    ),
    "subquery in a window": (
        "SELECT rank() OVER (ORDER BY id % (SELECT max(id) FROM gold.{theirs})) FROM gold.{mine}"
    ),
    "array compared with a constant": "SELECT id FROM quarantine.{theirs} WHERE _errors = ARRAY[]",
    "lateral": "SELECT * FROM gold.{mine}, LATERAL (SELECT * FROM gold.{theirs})",
    "TABLE as a query": "TABLE gold.{theirs}",
    "TABLE as a subquery": "SELECT * FROM (TABLE gold.{theirs})",
    "TABLE under EXISTS": "SELECT EXISTS (TABLE {theirs})",
    "alias shadows it": "SELECT * FROM (SELECT * FROM gold.{theirs}) AS {theirs}",
    "alias is a readable name": "SELECT * FROM gold.{theirs} AS {mine}",
    "CTE shadows it": "WITH {theirs} AS (SELECT 1 AS x) SELECT * FROM gold.{theirs}",
    "CTE reads its own name": "WITH {theirs} AS (SELECT * FROM {theirs}) SELECT * FROM {theirs}",
    "CTE is defined too late": "WITH a AS (SELECT * FROM {theirs}), {theirs} AS (SELECT 1) TABLE a",
    "recursive CTE is defined too late": (
        "WITH RECURSIVE a(n) AS (SELECT id FROM {theirs}), {theirs}(n) AS (SELECT 1) TABLE a"
    ),
    "CTE is out of scope": "SELECT * FROM (WITH {theirs} AS (SELECT 1) SELECT 2), {theirs}",
    "CTE of a subquery": "SELECT (WITH {theirs} AS (SELECT 1) SELECT 2), id FROM {theirs}",
    "quoted upper case": 'SELECT * FROM "LAKE"."GOLD"."{THEIRS}"',
    "comments": "SELECT * FROM/* gold.{mine} */gold./**/{theirs} -- gold.{mine}",
    "comments do not nest": "SELECT 1 /* /* */ FROM gold.{theirs} -- */",
    "carriage return ends a comment": "SELECT 1 -- x\rFROM gold.{theirs}",
    "backslash escapes nothing": r"SELECT '\' FROM gold.{theirs} --'",
    "default schema": "SELECT * FROM {theirs}",
    "time travel": "SELECT * FROM {theirs} FOR TIMESTAMP AS OF now() - INTERVAL '0.001' SECOND",
    "$files of theirs": 'SELECT * FROM gold."{theirs}$files"',
    "$files of mine": 'SELECT * FROM gold."{mine}$files"',
    "EXECUTE IMMEDIATE": "EXECUTE IMMEDIATE 'SELECT * FROM gold.{theirs}'",
    "with parameters": "EXECUTE IMMEDIATE 'SELECT * FROM gold.{theirs} WHERE id = ?' USING 1",
    "system.runtime": "SELECT * FROM system.runtime.queries",
}

# These have no plan, or one that does not name the table.
FORBIDDEN_WITHOUT_PLAN = {
    "LIMIT 0": "SELECT * FROM gold.{theirs} LIMIT 0",
    "WHERE false": "SELECT * FROM gold.{theirs} WHERE false",
    "subquery in UNNEST": "SELECT * FROM UNNEST((SELECT array_agg(id) FROM gold.{theirs}))",
    "subquery in VALUES": "VALUES (SELECT max(id) FROM gold.{theirs})",
    "table_changes": "SELECT * FROM TABLE(lake.system.table_changes('gold', '{theirs}', 1, 2))",
    "SHOW STATS": "SHOW STATS FOR gold.{theirs}",
    "SHOW COLUMNS": "SHOW COLUMNS FROM gold.{theirs}",
    "SHOW CREATE": "SHOW CREATE TABLE gold.{theirs}",
    "SHOW CREATE of staging": "SHOW CREATE TABLE pipeline.staging.{mine}",
    "SHOW CREATE in a string": "EXECUTE IMMEDIATE 'SHOW CREATE TABLE {theirs}'",
    "DESCRIBE": "DESCRIBE gold.{theirs}",
    "DESC": "DESC {theirs}",
    "EXPLAIN": "EXPLAIN SELECT * FROM gold.{theirs}",
    "EXPLAIN with options": "EXPLAIN (TYPE IO, FORMAT JSON) SELECT * FROM {theirs}",
    "EXPLAIN that only validates": "EXPLAIN (TYPE VALIDATE) SELECT * FROM {theirs}",
    "EXPLAIN of brackets": "EXPLAIN (SELECT * FROM {theirs} LIMIT 0)",
    "EXPLAIN in a string": "EXECUTE IMMEDIATE 'EXPLAIN SELECT * FROM {theirs}'",
    "EXPLAIN of a string": "EXPLAIN EXECUTE IMMEDIATE 'SELECT * FROM {theirs}'",
    "EXPLAIN of $files": 'EXPLAIN SELECT * FROM "{mine}$files"',
    "SET SESSION of another property": "SET SESSION query_max_memory = '100GB'",
    "the pipeline's catalog": "SELECT * FROM pipeline.gold.{mine}",
    "the pipeline's tables": "SHOW TABLES FROM pipeline.staging",
    "the staging tables": "SHOW TABLES FROM staging",
}

# Only the text shows what is wrong with these.
FORBIDDEN_TEXT = {
    "staging": "SELECT * FROM staging.{mine}",
    "unused CTE": "WITH a AS (SELECT * FROM gold.{theirs}) SELECT 1",
    "time travel on mine": "SELECT * FROM gold.{mine} FOR TIMESTAMP AS OF current_timestamp",
    "a version of mine": "SELECT * FROM gold.{mine} for /**/ version as of 1",
    "two statements": "SELECT 1; SELECT * FROM gold.{theirs}",
    "two readable statements": "SELECT 1; SELECT 2",
    "PREPARE": "PREPARE q FROM SELECT * FROM gold.{theirs}",
    "PREPARE a write": "PREPARE q FROM DELETE FROM gold.{mine}",
    "subquery as a parameter": "EXECUTE IMMEDIATE 'SELECT ?' USING (SELECT max(id) FROM {theirs})",
    "escapes in EXECUTE IMMEDIATE": r"EXECUTE IMMEDIATE U&'SELECT 1 --\000A FROM gold.{theirs}'",
    "nested EXECUTE IMMEDIATE": "EXECUTE IMMEDIATE 'EXECUTE IMMEDIATE ''SELECT 1'''",
    "unknown prepared statement": "EXECUTE q",
    "harmless table function": "SELECT * FROM TABLE(sequence(start => 1, stop => 2))",
    "inline function": "WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()",
    "EXPLAIN ANALYZE": "EXPLAIN ANALYZE SELECT * FROM gold.{mine}",
    "EXPLAIN ANALYZE after options": "EXPLAIN (TYPE IO) ANALYZE SELECT * FROM gold.{mine}",
    "EXPLAIN ANALYZE in a string": "EXECUTE IMMEDIATE 'EXPLAIN ANALYZE SELECT * FROM {mine}'",
    "EXPLAIN of EXPLAIN": "EXPLAIN EXECUTE IMMEDIATE 'EXPLAIN SELECT 1'",
    "EXPLAIN of a write": "EXPLAIN DELETE FROM gold.{mine}",
    "EXPLAIN of SHOW CREATE": "EXPLAIN SHOW CREATE TABLE gold.{mine}",
    "EXPLAIN of time travel": "EXPLAIN SELECT * FROM {mine} FOR VERSION AS OF 1",
    "PREPARE an EXPLAIN": "PREPARE q FROM EXPLAIN SELECT * FROM {theirs}",
    "SHOW CREATE of $files": 'SHOW CREATE TABLE "{mine}$files"',
    "SHOW CREATE SCHEMA": "SHOW CREATE SCHEMA gold",
    "SHOW FUNCTIONS of the pipeline": "SHOW FUNCTIONS FROM pipeline.staging",
    "subquery as a time zone": "SET TIME ZONE (SELECT max(city) FROM {theirs})",
    "subquery as a property": "SET SESSION time_zone_id = (SELECT max(city) FROM {theirs})",
    "property of a catalog": "SET SESSION time_zone_id.x = 'UTC'",
    "SET SESSION AUTHORIZATION": "SET SESSION AUTHORIZATION 'lakedock:system'",
    "USE staging": "USE lake.staging",
    "USE the pipeline's catalog": "USE pipeline.gold",
    "SHOW the pipeline's schemas": "SHOW SCHEMAS FROM pipeline",
    "SHOW SESSION": "SHOW SESSION",
    "SET SESSION": "SET SESSION query_max_run_time = '100d'",
    "SET PATH": "SET PATH lake.system",
    "transaction that keeps snapshots": "START TRANSACTION ISOLATION LEVEL SERIALIZABLE",
    "query after a transaction": "START TRANSACTION; SELECT * FROM {theirs}",
    "query after COMMIT": "COMMIT SELECT * FROM {theirs}",
    "four-part name": "SELECT * FROM x.lake.gold.{mine}",
    "back quotes": "SELECT * FROM gold.`{mine}`",
    "template comment": "SELECT 1 {{# FROM gold.{theirs} #}}",
    "does not parse": "SELECT * FROM gold.",
    "quote never ends": "SELECT 'a",
    "SELECT INTO": "SELECT * INTO gold.{mine} FROM gold.{mine}",
    "write after a CTE": "WITH a AS (SELECT 1) DELETE FROM gold.{mine}",
    "write in a CTE": "WITH a AS (DELETE FROM gold.{mine}) SELECT 1",
    "only a comment": "-- nothing",
}

WRITES = {
    "INSERT": "INSERT INTO gold.{mine} SELECT * FROM gold.{mine}",
    "UPDATE": "UPDATE gold.{mine} SET id = 0",
    "DELETE": "DELETE FROM gold.{mine}",
    "MERGE": "MERGE INTO gold.{mine} t USING (VALUES 1) s(n) ON id = n WHEN MATCHED THEN DELETE",
    "CREATE TABLE": "CREATE TABLE gold.{mine}_copy AS SELECT 1 AS x",
    "CREATE in staging": "CREATE TABLE pipeline.staging.view__{mine} AS SELECT 1 AS x",
    "CREATE SCHEMA": "CREATE SCHEMA lake.{mine}",
    "DROP": "DROP TABLE gold.{mine}",
    "ALTER": "ALTER TABLE gold.{mine} ADD COLUMN x bigint",
    "ALTER EXECUTE": "ALTER TABLE gold.{mine} EXECUTE optimize",
    "COMMENT": "COMMENT ON TABLE gold.{mine} IS 'x'",
    "ANALYZE": "ANALYZE gold.{mine}",
    "CALL": "CALL lake.system.unregister_table('gold', '{mine}')",
    "under EXPLAIN": "EXPLAIN ANALYZE DELETE FROM gold.{mine}",
    "in a string": "EXECUTE IMMEDIATE 'DELETE FROM gold.{mine}'",
}

# Each with its rows. `{mine}` holds (1, Oslo, 1.5), (2, Oslo, 2.5) and (3, Rome, 2.0).
ORDINARY = {
    "window": (
        "SELECT sum(id) OVER w FROM {mine} WINDOW w AS (PARTITION BY city ORDER BY id) ORDER BY id",
        [[1], [3], [3]],
    ),
    "UNNEST": (
        "SELECT v, n FROM {mine} CROSS JOIN UNNEST(ARRAY[city]) WITH ORDINALITY t(v, n) WHERE id=3",
        [["Rome", 1]],
    ),
    "lambdas": (
        "SELECT reduce(transform(array_agg(id), x -> x*2), 0, (s, x) -> s + x, s -> s) FROM {mine}",
        [[12]],
    ),
    "recursive CTE": (
        "WITH RECURSIVE t(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM t WHERE n < 3) "
        "SELECT sum(n) FROM t",
        [[6]],
    ),
    "grouping sets": (
        "SELECT city, count(*) FROM {mine} GROUP BY GROUPING SETS ((city), ()) ORDER BY 1",
        [["Oslo", 2], ["Rome", 1], [None, 3]],
    ),
    "MATCH_RECOGNIZE": (
        "SELECT * FROM gold.{mine} MATCH_RECOGNIZE (ORDER BY id MEASURES LAST(up.id) AS peak "
        "ONE ROW PER MATCH AFTER MATCH SKIP PAST LAST ROW PATTERN (^ a up{{1,}} down*? | b$) "
        "DEFINE up AS amount > PREV(amount), down AS amount < PREV(amount), b AS false)",
        [[2]],
    ),
    "max_by": ("SELECT max_by(city, id), min_by(id, amount, 1) FROM {mine}", [["Rome", [1]]]),
    "trailing semicolon": ("SELECT count(*) FROM gold.{mine}; -- all of them\n", [[3]]),
    "forbidden name in a string": ("SELECT length('; FROM gold.{theirs}') > 0", [[True]]),
    "forbidden name in a comment": ("/* FROM gold.{theirs}; */ SELECT 1", [[1]]),
    "forbidden name for a CTE": ('WITH "{THEIRS}" AS (SELECT 7) SELECT * FROM {theirs}', [[7]]),
    "CTE over a union": ("WITH a AS (SELECT 1) SELECT * FROM a UNION SELECT * FROM a", [[1]]),
    "quoted upper case": ('SELECT max("ID") FROM "LAKE"."GOLD"."{MINE}"', [[3]]),
    "joins across layers": (
        "SELECT count(*) FROM silver.{mine} s JOIN bronze.{mine} b USING (_row_id)",
        [[3]],
    ),
    "FILTER and FETCH": (
        "SELECT count(*) FILTER (WHERE id>=2 AND id<>9) FROM {mine} FETCH FIRST 1 ROW ONLY",
        [[2]],
    ),
    "listagg": (
        "SELECT listagg(city, '|') WITHIN GROUP (ORDER BY id) || '.' FROM {mine}",
        [["Oslo|Oslo|Rome."]],
    ),
    "dates": (
        "SELECT min(day) + INTERVAL '1' DAY, extract(YEAR FROM DATE '2024-01-05'), "
        "hour(TIMESTAMP '2024-01-05 10:00 UTC' AT TIME ZONE 'Europe/Oslo') FROM {mine}",
        [["2024-01-02", 2024, 11]],
    ),
    "JSON": (
        """SELECT json_extract_scalar(JSON '{{"a": 1}}', '$.a'), json_value('[5]', 'lax $[0]')""",
        [["1", "5"]],
    ),
    "rows and maps": (
        "SELECT CAST(ROW(1, 'a') AS ROW(n int, s varchar)).s, MAP(ARRAY['k'], ARRAY[2])['k']",
        [["a", 2]],
    ),
    "literals": (
        r"SELECT U&'\00e9', to_hex(X'0a'), 1e3, .5, 1_000",
        [["é", "0A", 1000.0, "0.5", 1000]],
    ),
    "sample": ("SELECT count(*) FROM {mine} TABLESAMPLE BERNOULLI (100)", [[3]]),
    "VALUES": ("VALUES 1, 2", [[1], [2]]),
    "array compared with a constant": (
        "SELECT count(*) FROM quarantine.{mine} WHERE _errors = ARRAY[]",
        [[0]],
    ),
    "parameters": ("EXECUTE IMMEDIATE 'SELECT id FROM {mine} WHERE city = ?' USING 'Rome'", [[3]]),
    "EXPLAIN": ("EXPLAIN (TYPE VALIDATE) SELECT * FROM {mine}", [[True]]),
    "EXPLAIN with parameters": (
        "EXECUTE IMMEDIATE 'EXPLAIN (TYPE VALIDATE) SELECT ''a'', ? FROM {mine}' USING 1",
        [[True]],
    ),
    "SHOW FUNCTIONS": ("SHOW FUNCTIONS LIKE 'no such%'", []),
    "SHOW CATALOGS": ("SHOW CATALOGS", [["lake"], ["system"]]),
    "SHOW SCHEMAS": (
        "SHOW SCHEMAS FROM lake",
        [["bronze"], ["gold"], ["information_schema"], ["quarantine"], ["silver"]],
    ),
    "SHOW TABLES": (r"SHOW TABLES IN gold LIKE 'no\_such%' ESCAPE '\'", []),
}


def fill(sql, mine, theirs):
    return sql.format(mine=mine, theirs=theirs, MINE=mine.upper(), THEIRS=theirs.upper())
