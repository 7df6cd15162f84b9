import pytest

from lakedock.contracts import load_contract
from tests.support.contract_text import field_of, problems_of, with_fields

MILESTONE = "name: at, type: date, milestone: true"
RESOLVED = {
    "a snapshot under append": ("name: a", "materialization: {snapshot: true}", "append", "only"),
    "a key alone": ("name: a", "primary_key: id", "append", None),
    "merge_keys": (
        "name: a",
        "materialization: {strategy: merge, merge_keys: [id]}",
        "merge",
        None,
    ),
    "a milestone": (MILESTONE, "primary_key: id", "merge", None),
    "a milestone without a key": (MILESTONE, "", "append", "no effect without a primary_key"),
    "a milestone under overwrite": (
        MILESTONE,
        "primary_key: id\nmaterialization: {strategy: overwrite}",
        "merge",
        "imply merge",
    ),
}


@pytest.mark.parametrize(
    ("field", "rest", "strategy", "warning"), RESOLVED.values(), ids=list(RESOLVED)
)
def test_strategy(field, rest, strategy, warning):
    contract = load_contract(with_fields("name: id", field, rest=rest))
    assert (contract.strategy, contract.max_delete_ratio) == (strategy, None)
    assert bool(contract.milestones) == (field == MILESTONE and strategy == "merge")
    assert [warning in found.message for found in contract.warnings] == [True] * bool(warning)


def test_merge_by_default_does_not_stop_a_contract_without_a_key():
    contract = load_contract(with_fields("name: a"), "materialization: {silver: {strategy: merge}}")
    assert contract.strategy == "append"
    assert "no primary_key" in contract.warnings[0].message


MERGE = "primary_key: id\nmaterialization: {strategy: merge}"
SCD2 = "primary_key: id\nmaterialization: {strategy: scd2, scd2: {%s}}"
REFUSED = [
    ("name: id", "materialization: {strategy: merge}", "merge needs a key"),
    ("name: id", "materialization: {strategy: scd2}", "scd2 needs a key"),
    ("name: id", SCD2 % "timestamp_field: id", "type: date or timestamp"),
    ("name: id", SCD2 % "track_columns: [plan]", "no field named plan"),
    ("name: id", SCD2 % "version_column: is_current", "Give the column another name"),
    ("name: id", "materialization: {strategy: overwrite, max_delete_ratio: 20}", "from 0 to 1"),
    ("name: id", "primary_key: [id, _source_file]", "is a lineage column"),
    ("name: key", MERGE, "no field named id"),
    ("name: id, pii: true", MERGE, "masking: redact would make different keys equal"),
    ("name: id, pii: true, masking: nullify", MERGE, "Use hash or encrypt"),
    ("name: id, pii: true, masking: partial", MERGE, "Use hash or encrypt"),
]


@pytest.mark.parametrize(("field", "rest", "expected"), REFUSED)
def test_a_strategy_that_cannot_be_honoured_is_an_error(field, rest, expected):
    (problem,) = problems_of(with_fields(field, rest=rest))
    assert expected in problem


@pytest.mark.parametrize("name", ["paid_date", "paid_at", "paid_on"])
def test_a_generated_field_waits_for_the_status_in_its_name(name):
    contract = load_contract(
        with_fields(f"name: {name}, generated: true", "name: status, type: string")
    )
    assert field_of(contract, name).when == "(`status` = 'paid')"
    assert contract.notes[0].message == f"{name} is stamped when status = 'paid'."


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ("stamp", "name: status", "has no condition"),
        ("paid_at", "name: state", "has no condition"),
        ("paid_at", "name: status, accepted_values: [PAID]", "not an accepted value"),
    ],
)
def test_a_generated_field_that_would_stay_null_warns(name, other, expected):
    (warning,) = load_contract(with_fields(f"name: {name}, generated: true", other)).warnings
    assert expected in warning.message


def test_a_generated_field_is_never_required_of_a_file():
    contract = load_contract(with_fields("name: a, generated: true, required: true, when: 'true'"))
    assert (contract.rules, field_of(contract, "a").required) == ((), False)


def test_a_field_that_scd2_adds_is_not_asked_of_a_file():
    rest = SCD2 % "effective_from_field: valid_from"
    contract = load_contract(with_fields("name: id", "name: valid_from", rest=rest))
    assert [field.name for field in contract.fields] == ["id"]
    assert contract.history.columns == ("valid_from", "effective_to", "is_current")
