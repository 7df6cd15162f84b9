"""Folders with no contract."""

from datetime import UTC, date, datetime

import pytest
from chispa import assert_df_equality

from spark_jobs.transforms import validate
from tests.support.folder_files import table
from tests.support.layers import tuples

LINEAGE = ["_file_id", "_source_file", "_ingested_at", "_ROW_ID"]

# As sent, silver's type, and silver's values.
COLUMNS = {
    "whole": (["0", "-9223372036854775808", " 7\xa0"], "bigint", [0, -(2**63), 7]),
    "fraction": (["1.50", "1e3", ".5"], "double", [1.5, 1000.0, 0.5]),
    "long_fraction": (
        ["0.30000000000000004", "2e23", "5e-324"],
        "double",
        [0.1 + 0.2, 2e23, 5e-324],
    ),
    "comma": (["12,5", "1.234,5", "7"], "double", [12.5, 1234.5, 7.0]),
    "spaces": (["1 234,5", "1\u202f000", "0,5"], "double", [1234.5, 1000.0, 0.5]),
    "grouped": (["1,234,567", "12", ""], "bigint", [1234567, 12, None]),
    "old": (
        ["0001-01-01", "1582-10-10", "9999-12-31"],
        "date",
        [date(1, 1, 1), date(1582, 10, 10), date(9999, 12, 31)],
    ),
    "dotted": (["10.10.1582", "1.2.0900", ""], "date", [date(1582, 10, 10), date(900, 2, 1), None]),
    "american": (
        ["1/31/2024", "02/03/2024", ""],
        "date",
        [date(2024, 1, 31), date(2024, 2, 3), None],
    ),
    "slashed": (
        ["2024/01/31", "2024/2/3", ""],
        "date",
        [date(2024, 1, 31), date(2024, 2, 3), None],
    ),
    "named": (
        ["31 Jan 2024", "3 SEPTEMBER 1500", ""],
        "date",
        [date(2024, 1, 31), date(1500, 9, 3), None],
    ),
    "codes": (["02134", "+5", "12D"], "string", ["02134", "+5", "12D"]),
    "words": (["NA", "null", "\u3000 a  b\t"], "string", ["NA", "null", "a  b"]),
    "blank": (["", " ", "\xa0"], "string", [None, None, None]),
}


def test_bronze_keeps_every_value_and_silver_types_it(load):
    layers = load(table(**{name: sent for name, (sent, _, _) in COLUMNS.items()}))
    bronze, silver = layers.bronze.toArrow().to_pydict(), layers.data.toArrow().to_pydict()
    types = dict(layers.data.dtypes)
    assert {name: (bronze[name], types[name], silver[name]) for name in COLUMNS} == COLUMNS
    assert layers.bronze.columns == ["n", *COLUMNS, *LINEAGE, "_error", "_source_input"]
    assert layers.silver.columns == ["n", *COLUMNS, *LINEAGE]


def test_each_file_is_read_in_its_own_spelling(load, spark):
    layers = load(
        table(day=["01/02/2024", "13/02/2024"], price=["1,5", "1.000,25"], size=["1", "1.50"]),
        table(day=["01/02/2024", "02/13/2024"], price=["1.5", "1,000.25"], size=["07", ""]),
        table(day=["", "2024-03-04"], price=["3", ""], size=["", "2"]),
    )
    expected = [
        (1, date(2024, 2, 1), 1.5, "1"),
        (2, date(2024, 2, 13), 1000.25, "1.50"),
        (1, date(2024, 1, 2), 1.5, "07"),
        (2, date(2024, 2, 13), 1000.25, None),
        (1, None, 3.0, None),
        (2, date(2024, 3, 4), None, "2"),
    ]
    frame = spark.createDataFrame(expected, "n long, day date, price double, size string")
    assert_df_equality(layers.data, frame, ignore_metadata=True, ignore_nullable=True)


def test_a_file_keeps_the_first_of_its_equal_rows_and_gold_one_of_all(load):
    layers = load("a,b\nx,1.5\n x ,1.50\ny,-0.0\ny,0.0\nz,\nz, \n", "a,b\nx,1.5\nw,2\n")
    kept = tuples(layers.silver.select("_file_id", "_ROW_ID").orderBy("_file_id", "_ROW_ID"))
    assert kept == [("f1", 2), ("f1", 4), ("f1", 6), ("f2", 2), ("f2", 3)]
    gold = sorted(tuples(layers.gold))
    assert repr(gold) == repr([("w", 2.0), ("x", 1.5), ("y", 0.0), ("z", None)])


def test_a_stray_value_rejects_its_row_and_says_why(load):
    layers = load(
        table(qty=["1"], price=["$1.50"], day=["2024-01-31"]),
        table(
            qty=["2", "four", "3", "4"],
            price=["$2.00", "$1", "(n/a)", "$3"],
            day=["", "", "", "soon"],
        )
        + '"5","5","($1.25)","2024-02-01"\n',
    )
    assert [row[1:] for row in layers.rows()] == [
        (1, 1.5, date(2024, 1, 31)),
        (2, 2.0, None),
        (5, -1.25, date(2024, 2, 1)),
    ]
    assert layers.errors() == {(2, 3): ["qty_type"], (2, 4): ["price_type"], (2, 5): ["day_type"]}
    assert not any("contract" in warning for warning in layers.warnings[1])


def test_a_whole_number_that_the_folders_double_would_change_is_rejected(load):
    layers = load(table(value=["1.5"]), table(value=["2", "9007199254740993"]))
    assert (layers.rows(), layers.errors()) == ([(1, 1.5), (1, 2.0)], {(2, 3): ["value_type"]})


def test_settings_give_types_and_centuries_and_blanks_of_one_column(load):
    layers = load(
        table(at=["23.01.24 8:30", "31.12.50"], ok=["Y", "NA"], land=["NA", '="007"']),
        types={"at": "timestamp", "ok": "boolean"},
        first_year=1950,
        column_null_values={"ok": ["NA"]},
    )
    assert layers.rows() == [
        (1, datetime(2024, 1, 23, 8, 30, tzinfo=UTC), True, "NA"),
        (2, datetime(1950, 12, 31, tzinfo=UTC), None, "007"),
    ]


def test_kept_repeats_count_as_often_as_any_one_file_has_them(load):
    layers = load("a,b\nx,1\nx,1\ny,\n", "a,b\nx,1\ny,\ny,\ny,\n", repeats="keep")
    assert len(layers.rows()) == 7
    assert sorted(tuples(layers.gold)) == [("x", 1)] * 2 + [("y", None)] * 3


def test_null_words_stay_in_bronze(load):
    layers = load(table(value=["1", " N/A ", "-"]), null_values=["N/A", "-"])
    assert layers.rows() == [(1, 1), (2, None), (3, None)]
    assert tuples(layers.bronze.select("value")) == [("1",), (" N/A ",), ("-",)]


def test_records_that_were_set_aside_go_to_quarantine(load):
    layers = load("item,qty,note\na,1,x\nb,2,y,surplus\nc,3,z\nitem,qty,note\nd,4,w\n")
    assert layers.errors("category") == {(1, 3): ["damaged"], (1, 5): ["not_data"]}
    assert layers.quarantine.columns == [*layers.bronze.columns, "_errors"]
    assert layers.outcomes[0].rejected == 2
    assert [row[0] for row in layers.rows()] == ["a", "c", "d"]


def test_judging_needs_no_action(load):
    layers = load("a,b\n1,x\n2,y\n3,z,surplus\n")
    unreadable = layers.bronze.where("raise_error('ran') IS NULL")
    with validate(unreadable, layers.plan, layers.plan.files) as validation:
        assert validation.outcomes["f1"].rejected == 1


def test_any_header_names_a_column_and_becomes_its_comment(load):
    headers = [
        "2024 total",
        "Größe (cm)",
        "価格",
        "Цена",
        "select",
        "a.b",
        "ab",
        "it's `x`",
        "count",
    ]
    layers = load(",".join(headers) + "\n" + ",".join("v" * len(headers)) + "\n")
    for frame in (layers.bronze, layers.silver, layers.quarantine, layers.gold):
        assert [field.metadata["comment"] for field in frame.schema[: len(headers)]] == headers
    assert tuples(layers.gold) == [("v",) * len(headers)]


@pytest.mark.parametrize("fours", [75, pytest.param(500, marks=pytest.mark.soak)])
def test_up_to_two_thousand_columns(load, fours):
    header = ",".join(f"c{number}" for number in range(4 * fours))
    row = ",".join(["7", " x", "1.5", "2024-01-31"] * fours)
    layers = load(f"{header}\n{row}\n{row}\n")
    assert tuples(layers.gold) == [(7, "x", 1.5, date(2024, 1, 31)) * fours]
