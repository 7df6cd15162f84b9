"""A view equals its query, and an edit says what it would break."""

from collections import Counter
from datetime import date, timedelta
from random import Random

import pytest

from lakedock.sql.lexer import quote_text
from lakedock.types.blanks import WHITE_SPACE
from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.views import SavedView

# A column of text takes one of these looks, each of which a file's column would be typed by.
LOOKS = (
    ("1", "2", " 3 ", "-0"),
    ("1.10", "1.1", "1e3"),
    ("2024-01-31", "1999-12-01\u00a0"),
    ("2024-01-31 10:00:00", "2024-01-31T10:00Z"),
    ("true", "false", ""),
    ("007", '="007"', "N/A", "null", " ", "\tå'b\n", "a\nb", "😀"),
)


def day(random):
    return date.min + timedelta(random.randrange(date.max.toordinal() - 1))


def moment(random):
    return f"{day(random)} {random.randrange(24)}:30:59.{random.randrange(10**6):06}"


VALUES = {
    "boolean": lambda r: r.choice(["true", "false"]),
    "integer": lambda r: r.choice([-(2**31), 0, r.randrange(2**31)]),
    "bigint": lambda r: r.choice([-(2**63), 2**53 + 1, r.randrange(2**63)]),
    "real": lambda r: r.choice(["NaN", "-0.0", "0.1", r.random()]),
    "double": lambda r: r.choice(["NaN", "-Infinity", "-0.0", "5e-324", r.uniform(-1e18, 1e18)]),
    "decimal(38, 10)": lambda r: f"{r.randrange(-(10**28), 10**28)}.{r.randrange(10**10)}",
    "decimal(4, 2)": lambda r: r.choice(["1.10", "0", "-99.99"]),
    "date": day,
    "timestamp(6)": moment,
    "timestamp(6) with time zone": lambda r: f"{moment(r)} UTC",
}


def random_query(random):
    columns = [
        *VALUES.items(),
        *(("varchar", lambda r, look=look: r.choice(look)) for look in LOOKS),
    ]
    random.shuffle(columns)

    def row():
        texts = (quote_text(str(make(random))) for _, make in columns)
        return f"({', '.join('NULL' if random.random() < 0.15 else text for text in texts)})"

    rows = random.choices([row() for _ in range(25)], k=40)
    casts = ", ".join(f"CAST(c{at} AS {type_}) AS c{at}" for at, (type_, _) in enumerate(columns))
    names = ", ".join(f"c{at}" for at in range(len(columns)))
    return f"SELECT {casts} FROM (VALUES {', '.join(rows)}) t({names})"


@pytest.fixture(scope="module")
def analyst(admin):
    return admin.make_user("analyst")


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.soak)])
@jobs_in_process()
def test_a_view_that_keeps_repeats_equals_its_query(analyst, seed):
    def result(sql):
        return checked(analyst.post("/api/query", json={"sql": sql}), 200)

    def cleaned(value):
        return (value.strip(WHITE_SPACE) or None) if isinstance(value, str) else value

    sql = random_query(Random(seed))
    view, asked = SavedView(analyst, sql, repeats="keep"), result(sql)
    expected = Counter(repr(list(map(cleaned, row))) for row in asked["rows"])
    assert max(expected.values()) > 1
    assert view.settle().get()["repeatsDropped"] == 0
    for layer in ("gold", "silver"):
        stored, width = result(f"SELECT * FROM {layer}.{view.table}"), len(asked["columns"])
        assert stored["columns"][:width] == asked["columns"]
        assert Counter(repr(row[:width]) for row in stored["rows"]) == expected


@jobs_in_process()
def test_an_edit_names_the_views_that_it_would_break_and_they_go_stale(analyst):
    first = SavedView(analyst, "SELECT * FROM (VALUES (2, 'b'), (10, 'a'), (10, 'a')) t(n, word)")
    copy = SavedView(
        analyst, f"SELECT {first.table}.* FROM lake.gold.{first.table} ORDER BY n DESC"
    )
    total = SavedView(
        analyst,
        f"SELECT sum(n) AS total, max(b.word) AS word FROM {copy.table}, "
        f"(SELECT max(word) AS word FROM bronze.\"{copy.table}\" WHERE _run_id <> '') b",
    ).settle()
    assert checked(analyst.get(f"{copy.url}/rows"), 200)["rows"] == [[10, "a"], [2, "b"]]

    def breaks(sql):
        return checked(analyst.patch(first.url, json={"sql": sql, "dryRun": True}), 200)["breaks"]

    assert breaks("SELECT 1.5 AS n, 1 AS word, 2 AS more") == []
    assert breaks("SELECT 'a' AS n, 'b' AS word") == [total.name]
    assert breaks("SELECT 1 AS n") == [total.name]
    assert len(first.builds()) == 1

    assert first.edit("SELECT 'a' AS word")["breaks"] == [copy.name]
    first.settle()
    copy.settle("failed")
    assert (total.get()["staleBecause"], total.rows()) == ([copy.name], [[12, "b"]])
