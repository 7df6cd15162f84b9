from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.folder_files import contract, folder_file, table

MISFIT = object()


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


# Each column's declared type, and what its values become.
COLUMNS = {
    "small": (
        "int",
        {"-2147483648": -(2**31), "5.00": 5, "0": 0},
        ["1.5", "007", "+5", "1e3", "1d"],
    ),
    "large": ("long", {"9223372036854775807": 2**63 - 1}, ["9223372036854775808", "1.23457E+15"]),
    "grouped": ("long", {"1,234,567": 1234567, "12": 12}, ["12,34", "x"]),
    "real": ("double", {"1.50": 1.5, "-1e-3": -0.001, "7": 7.0}, ["NaN", "Infinity", "1f", "0x10"]),
    "exact": (
        "double",
        {"0.30000000000000004": 0.1 + 0.2, "2e23": 2e23},
        ["9007199254740993", "1e400", "1e-400", "0.10000000000000000001"],
    ),
    "money": (
        "decimal(5,2)",
        {"999.99": Decimal("999.99"), "-0.5": Decimal("-0.5"), "1.2300": Decimal("1.23")},
        ["1000", "1.234", "1e1"],
    ),
    "share": ("decimal(2,2)", {"0.25": Decimal("0.25"), ".5": Decimal("0.5"), "0": 0}, ["1"]),
    "euros": ("decimal(8,2)", {"1.234,5": Decimal("1234.5"), "0,05": Decimal("0.05")}, ["1.5"]),
    "flag": ("boolean", {"TRUE": True, "no": False, "1": True, "F": False}, ["2", "maybe"]),
    "day": (
        "date",
        {"1582-10-10": date(1582, 10, 10), "2024-02-29 00:00:00": date(2024, 2, 29)},
        ["2023-02-29", "2024", "2024-01-05 xyz", "2024-01-05 10:00", "0000-01-01", "31.01.2024"],
    ),
    "named": ("date", {"3-Mar-2024": date(2024, 3, 3)}, ["31-Feb-2024", "x"]),
    "instant": (
        "timestamp",
        {
            "2024-01-31T10:00:00+02:00": at(2024, 1, 31, 8),
            "2024-01-31 10:00Z": at(2024, 1, 31, 10),
            "2024-01-31 23:30 -0130": at(2024, 2, 1, 1),
            "2024-01-31 10:00:01.123456000": at(2024, 1, 31, 10, 0, 1, 123456),
            "2024-01-31": at(2024, 1, 31),
            "0001-01-01 00:00:00 UTC": at(1, 1, 1),
        },
        ["2024-01-31 10:00:00.1234567", "2024-01-31 24:00", "10:00"],
    ),
    "edge": (
        "timestamp",
        {"9999-12-31 23:59:59.999999": datetime.max.replace(tzinfo=UTC)},
        ["0001-01-01T00:59:59.999999+01", "9999-12-31 23:00-01"],
    ),
    "clock": (
        "timestamp",
        {
            "1/31/2024 8:26": at(2024, 1, 31, 8, 26),
            "2/1/2024 12:05 AM": at(2024, 2, 1, 0, 5),
            "2/1/2024 12:05:09 pm": at(2024, 2, 1, 12, 5, 9),
            "2/1/2024 11:12PM": at(2024, 2, 1, 23, 12),
        },
        ["2/30/2024 8:26", "2/1/2024 13:00 PM"],
    ),
    "text": ("string", {"007": "007", " 1.50 ": "1.50"}, []),
}


def one_value_a_row():
    cases = [
        (name, sent, fitting.get(sent, MISFIT))
        for name, (_, fitting, misfits) in COLUMNS.items()
        for sent in (*fitting, *misfits)
    ]
    cells = {name: [sent if of == name else "" for of, sent, _ in cases] for name in COLUMNS}
    return cases, table(**cells)


@pytest.fixture
def far_from_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Auckland")
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.usefixtures("far_from_utc")
def test_a_value_is_read_exactly_or_rejects_its_row(load):
    cases, text = one_value_a_row()
    layers = load(text, terms=contract(*(f"{name} {of}" for name, (of, _, _) in COLUMNS.items())))
    kept = {row["n"]: row for row in layers.data.toArrow().to_pylist()}
    found = [
        (name, sent, kept[n][name] if n in kept else MISFIT)
        for n, (name, sent, _) in enumerate(cases, 1)
    ]
    assert found == cases
    assert layers.errors() == {
        (1, row): [f"{name}_type"]
        for row, (name, _, value) in enumerate(cases, 2)
        if value is MISFIT
    }


@pytest.mark.parametrize(
    "name", ["small", "large", "real", "exact", "money", "share", "flag", "instant", "clock"]
)
def test_the_survey_agrees_on_what_fits(name):
    declared, fitting, misfits = COLUMNS[name]
    terms = contract(f"value {declared}")
    for sent in (*fitting, *misfits):
        file = folder_file(table(value=[sent]), terms=terms, date_order="mdy", decimal=".")
        assert file.facts.declared["value"].retyped is (sent in misfits), sent


def test_clean_and_stray_files_in_other_spellings_share_a_column(load):
    layers = load(
        table(price=["1,5", "2"], day=["31.01.2024", ""]),
        table(price=["2.5", "x"], day=["1/31/2024", "x"]),
        terms=contract("price double", "day date"),
    )
    assert layers.rows() == [
        (1.5, date(2024, 1, 31), 1),
        (2.0, None, 2),
        (2.5, date(2024, 1, 31), 1),
    ]
    assert layers.errors() == {(2, 3): ["price_type", "day_type"]}


def test_cast_to_string_keeps_text_while_rules_see_numbers(load):
    terms = contract({"name": "qty", "type": "int", "max": 20}, server={"cast_to_string": True})
    layers = load(table(qty=[" 9", "100", "007"], price=["1.50", "2", "3"]), terms=terms)
    assert layers.rows() == [("9", "1", "1.50"), ("007", "3", "3")]
    assert layers.errors() == {(1, 3): ["qty_max"]}
    assert any("qty_type" in warning for warning in layers.warnings[0])
