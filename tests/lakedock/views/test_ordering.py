import pytest

from lakedock.views import order_of
from registry_schema import View

RUN = {"version": 1, "columns": ["a", "n", "email"], "masks": {"email": {}}}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM t", []),
        ('SELECT * FROM t ORDER BY "N" DESC, 1 NULLS FIRST;', ["n desc", "a first"]),
        ("(SELECT t.* FROM t ORDER BY t.a LIMIT 5)", ["a"]),
        ("SELECT x.b AS a, count(*) AS n FROM t x ORDER BY count(*), x.b", ["n", "a"]),
        ("SELECT a, n FROM t UNION SELECT 1, 2 ORDER BY 2 DESC", ["n desc"]),
        ("SELECT * FROM t ORDER BY a, hidden, n", ["a"]),
        ("SELECT * FROM t ORDER BY a, email, n", ["a"]),
        ("SELECT u.a FROM t, u ORDER BY t.a", []),
        ("SELECT b = 'x' AS a FROM t ORDER BY b = 'y'", []),
        ("SELECT * FROM (SELECT * FROM t ORDER BY a)", []),
    ],
)
def test_rows_follow_the_keys_that_are_output_columns(sql, expected):
    keys = order_of(View(sql=sql, version=1, runs=[RUN]))
    assert [k.column + " desc" * k.descending + " first" * k.nulls_first for k in keys] == expected


def test_new_sql_does_not_order_the_tables_of_the_old():
    assert order_of(View(sql="SELECT * FROM t ORDER BY 1", version=2, runs=[RUN])) == ()
