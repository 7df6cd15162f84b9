from datetime import date

import pytest

from tests.support.folder_files import contract, table
from tests.support.type_cases import CASES

MISFIT = object()


def one_value_a_row(with_misfits):
    cases = [
        (name, sent, fitting.get(sent, MISFIT))
        for name, (_, fitting, misfits) in CASES.items()
        for sent in ((*fitting, *misfits) if with_misfits else fitting)
    ]
    cells = {name: [f" {sent} " if of == name else "" for of, sent, _ in cases] for name in CASES}
    return cases, table(**cells)


@pytest.fixture
def far_from_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Auckland")
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.usefixtures("far_from_utc")
@pytest.mark.parametrize("with_misfits", [True, False], ids=["checked", "known to fit"])
def test_a_value_is_read_exactly_or_rejects_its_row(load, with_misfits):
    cases, text = one_value_a_row(with_misfits)
    layers = load(text, terms=contract(*(f"{name} {of}" for name, (of, _, _) in CASES.items())))
    kept = {row["n"]: row for row in layers.data.toArrow().to_pylist()}
    found = [
        (name, sent, kept[n][name] if n in kept else MISFIT)
        for n, (name, sent, _) in enumerate(cases, 1)
    ]
    assert found == cases
    assert with_misfits or all(
        each.all_fit for each in layers.plan.files[0].profile.declared.values()
    )
    assert layers.errors() == {
        (1, row): [f"{name}_type"]
        for row, (name, _, value) in enumerate(cases, 2)
        if value is MISFIT
    }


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
