import csv
import io
from collections import Counter

import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.generation import generate
from lakedock.errors import InvalidError
from tests.support.contract_text import with_fields
from tests.support.layers import load_layers
from tests.support.random_contracts import PARTS, random_contract


def made(*fields, rest="", rows=30, **options):
    return generate(load_contract(with_fields(*fields, rest=rest)), rows, 1, **options)


@pytest.mark.parametrize(
    ("seed", "parts"), [(2, 4), pytest.param(1, len(PARTS), marks=pytest.mark.soak)]
)
def test_the_pipeline_passes_the_valid_rows_and_rejects_the_others(spark, tmp_path, seed, parts):
    contract = random_contract(seed, parts)
    data = generate(contract, 160, seed, invalid=0.5)
    text = io.StringIO()
    csv.writer(text).writerows([data.columns, *data.rows])

    layers = load_layers(spark, tmp_path, text.getvalue(), terms=contract)

    errors = {row: rules for (_, row), rules in layers.errors().items()}
    expected = {row: broken for row, broken in enumerate(data.broken, 2) if broken}
    assert errors.keys() == expected.keys()
    assert all(rule in errors[row] for row, rule in expected.items() if "the type of" not in rule)
    assert (data.caveats, layers.outcomes[0].failure, len(expected)) == ((), None, 80)


@pytest.mark.parametrize("seed", range(10, 20))
def test_every_rule_of_a_random_contract_is_met_and_broken(seed):
    contract = random_contract(seed)
    data = generate(contract, 60, seed, invalid=0.6)
    assert data.caveats == ()
    assert {rule.name for rule in contract.rules} <= set(data.broken)


def test_the_seed_decides_the_rows():
    contract = random_contract(1)
    assert generate(contract, 9, 1) == generate(contract, 9, 1) != generate(contract, 9, 2)


def test_repeated_values_are_weights():
    data = made(
        "name: id, type: int", "name: a, required: true, accepted_values: [x, x, x, x, y]", rows=200
    )
    counts = Counter(row[1] for row in data.rows)
    assert counts["x"] > 2 * counts["y"] > 0


def test_keys_use_up_a_small_range_and_then_say_so():
    fields = ("name: a, type: int, min: 1, max: 3", "name: b, accepted_values: [x, y]")
    assert len(set(made(*fields, rest="primary_key: [a, b]", rows=6).rows)) == 6
    with pytest.raises(InvalidError, match="After 6 rows, no other meets"):
        made(*fields, rest="primary_key: [a, b]", rows=7)


def test_foreign_keys_come_from_the_parent():
    field = "name: a, type: int, foreign_key: {contract: p, column: k}"
    data = made("name: id", field, invalid=0.5, parents={"a": ["7", "8"]})
    for (_, value), broken in zip(data.rows, data.broken, strict=True):
        assert (value in ("", "7", "8")) == (broken is None)
    assert "a_foreign_key" in data.broken


def test_generated_fields_are_left_out_and_rare_nulls_are_absent():
    rest = "quality: {dataset_rules: [null_ratio: {field: a, max: 0.01}]}"
    data = made("name: a", "name: b", "name: at, generated: true", rest=rest, rows=100)
    assert data.columns == ("a", "b")
    assert all(a for a, _ in data.rows)
    assert not all(b for _, b in data.rows)


CAVEATS = {
    "name: a, rules: [luhn_check(a)]": "Only the pipeline can judge the rule a_rule",
    "name: a, foreign_key: {contract: p, column: k}": "--parent p=FILE",
    "name: a, type: boolean": "some are duplicates",
    "name: a, required: true, rules: [{sql: a is null, severity: info}]": "which rejects nothing",
}


@pytest.mark.parametrize(("field", "caveat"), CAVEATS.items())
def test_what_cannot_be_promised_is_said(field, caveat):
    (said,) = made(field, rows=5).caveats
    assert caveat in said


def test_a_row_count_out_of_bounds_is_said():
    data = made("name: a", rest="quality: {dataset_rules: [row_count_between: {min: 50}]}")
    assert data.caveats[0].startswith("30 valid rows break row_count_between.")


def test_rules_that_contradict_each_other_are_named():
    with pytest.raises(InvalidError, match="No row was found that meets a_"):
        made("name: a, type: int, required: true, rules: [a > 5, a < 3]")


def test_a_contract_that_rejects_nothing_has_no_invalid_rows():
    with pytest.raises(InvalidError, match="No row was found that this contract rejects"):
        made("name: a, type: string", invalid=0.5)
