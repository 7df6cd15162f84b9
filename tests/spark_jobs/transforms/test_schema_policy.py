"""Each cell of the two schema-policy tables, and how a policy is arrived at."""

import pytest
from chispa import assert_df_equality

from lakedock.errors import FileError
from tests.support.folder_files import contract
from tests.support.layers import tuples

FIELDS = ("id int", {"name": "qty", "type": "int", "required": True}, "note string")
FIRST = "id,qty,note\n1,5,a\n"
NEW_COLUMN = "id,qty,note,extra\n2,6,b,x\n3,7,c,\n"
SECOND = {
    "new column": NEW_COLUMN,
    "missing column": "id,qty\n2,6\n",
    "missing required column": "id,note\n2,b\n",
    "outgrown": "id,qty,note\n2,6,b\n3,3000000000,c\n",
    "retyped": "id,qty,note\n2,six,b\n3,seven,c\n",
    "retyped to fractions": "id,qty,note\n2,6.5,b\n",
    "stray": "id,qty,note\n2,6,b\n3,seven,c\n",
}
AS_DECLARED = "id int, qty int, note string"
ONE = (1, 5, "a")
ADDED = (f"{AS_DECLARED}, extra string", [(*ONE, None), (2, 6, "b", "x"), (3, 7, "c", None)])
LONG = ("id int, qty long, note string", [ONE, (2, 6, "b"), (3, 3_000_000_000, "c")])
STRAY = (AS_DECLARED, [ONE, (2, 6, "b")], {3: ["qty_type"]}, "rejected 1 row")

# Silver's schema and rows, the second file's rejected rows, and words of its warning.
CELLS = {
    ("strict", "stray"): STRAY,
    ("compatible", "new column"): (*ADDED, {}, None),
    ("compatible", "missing column"): (AS_DECLARED, [ONE, (2, 6, None)], {}, None),
    ("compatible", "missing required column"): (
        AS_DECLARED,
        [ONE],
        {2: ["qty_required"]},
        "rejected",
    ),
    ("compatible", "outgrown"): (*LONG, {}, "row 3"),
    ("compatible", "retyped"): (AS_DECLARED, [ONE], {2: ["qty_type"], 3: ["qty_type"]}, "rejected"),
    ("compatible", "stray"): STRAY,
    ("allow", "new column"): (*ADDED, {}, None),
    ("allow", "missing column"): (AS_DECLARED, [ONE, (2, 6, None)], {}, "note"),
    ("allow", "missing required column"): (AS_DECLARED, [ONE, (2, None, "b")], {}, "qty"),
    ("allow", "outgrown"): (*LONG, {}, "row 3"),
    ("allow", "retyped"): (
        "id int, qty string, note string",
        [(1, "5", "a"), (2, "six", "b"), (3, "seven", "c")],
        {},
        "widens to string",
    ),
    ("allow", "retyped to fractions"): (
        "id int, qty double, note string",
        [(1, 5.0, "a"), (2, 6.5, "b")],
        {},
        "widens",
    ),
    ("allow", "stray"): STRAY,
}


@pytest.mark.parametrize(("evolution", "change"), CELLS)
def test_evolution(load, spark, evolution, change):
    schema, rows, rejected, warning = CELLS[evolution, change]
    terms = contract(*FIELDS, schema_policy={"evolution": evolution})
    layers = load(FIRST, SECOND[change], terms=terms)
    expected = spark.createDataFrame(rows, schema)
    assert_df_equality(layers.data, expected, ignore_metadata=True, ignore_nullable=True)
    assert [tally.rejected for tally in layers.outcomes] == [0, len(rejected)]
    if rejected:
        assert layers.errors() == {(2, row): rules for row, rules in rejected.items()}
    assert [warning in each for each in layers.warnings[1]] == ([True] if warning else [])


@pytest.mark.parametrize("change", [change for change in SECOND if change != "stray"])
def test_strict_evolution_fails_the_file(load, change):
    with pytest.raises(FileError, match="strict"):
        load(FIRST, SECOND[change], terms=contract(*FIELDS, schema_policy={"evolution": "strict"}))


def test_required_is_waived_only_for_the_file_that_lacks_the_column(load):
    layers = load("id,qty,note\n1,,a\n", SECOND["missing required column"], terms=contract(*FIELDS))
    assert layers.errors() == {(1, 2): ["qty_required"]}


def test_rules_and_strays_are_judged_as_before_once_a_column_is_text(load):
    qty = {"name": "qty", "type": "int", "max": 20, "rules": [{"not_null": True}]}
    layers = load("id,qty\n1,9\n2,100\n3,x\n", "id,qty\n4,six\n", terms=contract("id int", qty))
    assert layers.rows() == [(1, "9"), (4, "six")]
    assert layers.errors() == {(1, 3): ["qty_max"], (1, 4): ["qty_type"]}


DROPPED = ([(2, 6, "b"), (3, 7, "c")], {})
QUARANTINED = ([(3, 7, "c")], {(1, 2): ["extra"]})
SYSTEM = """
server:
  bronze: {schema_policy: {unknown_fields: allow}}
  silver: {schema_policy: {unknown_fields: drop}}
  gold: {schema_policy: {unknown_fields: quarantine, evolution: strict}}
"""
UNKNOWN_FIELDS = {
    "drop acts before strict": (
        {"schema_policy": {"unknown_fields": "drop", "evolution": "strict"}},
        DROPPED,
    ),
    "quarantine": ({"schema_policy": {"unknown_fields": "quarantine"}}, QUARANTINED),
    "the strictest layer's default": ({"system": SYSTEM}, QUARANTINED),
    "a contract overrides every layer": (
        {"system": SYSTEM, "server": {"schema_policy": {"unknown_fields": "drop"}}},
        DROPPED,
    ),
    "deprecated allow_schema_drift": ({"server": {"allow_schema_drift": False}}, QUARANTINED),
}


@pytest.mark.parametrize(("keys", "expected"), UNKNOWN_FIELDS.values(), ids=list(UNKNOWN_FIELDS))
def test_unknown_fields(load, keys, expected):
    layers = load(NEW_COLUMN, terms=contract(*FIELDS, **keys))
    assert (layers.rows(), layers.errors("column")) == expected
    assert layers.gold.columns == ["id", "qty", "note"]
    assert tuples(layers.bronze.select("extra")) == [("x",), ("",)]


@pytest.mark.parametrize(
    "keys",
    [
        {"server": {"schema_evolution": "strict"}},
        {"system": SYSTEM, "schema_policy": {"unknown_fields": "allow"}},
    ],
    ids=["deprecated schema_evolution", "a default that the contract leaves alone"],
)
def test_other_ways_to_strict(load, keys):
    with pytest.raises(FileError, match="Unexpected: extra"):
        load(NEW_COLUMN, terms=contract(*FIELDS, **keys))


def test_ingest_skips_rules_but_loses_no_value_or_row(load):
    terms = contract(
        "id int",
        {"name": "qty", "type": "int", "required": True, "max": 5},
        server={"mode": "ingest"},
        primary_key=["id"],
        materialization={"strategy": "merge"},
    )
    layers = load("id,qty\n1,\n2,9\n3,x\n,4\n", terms=terms)
    assert layers.rows() == [(1, None), (2, 9)]
    assert layers.errors() == {(1, 4): ["qty_type"], (1, 5): ["id_required"]}
