import pytest

from lakedock.contracts import load_contract
from tests.support.contract_text import (
    TYPED_FIELDS,
    field_of,
    problems_of,
    warnings_of,
    with_fields,
)

FROM_FIELDS = {
    "required: true": {"a_required": "a must have a value."},
    "nullable: false": {"a_required": "a must have a value."},
    "primary_key: true": {"a_required": "a must have a value."},
    "nullable: true": {},
    "type: int, min: 0, max: 9": {
        "a_min": "a must be at least 0.",
        "a_max": "a must be at most 9.",
    },
    "type: date, min: 2020-01-01": {"a_min": "a must be no earlier than 2020-01-01."},
    "type: string, max: 5": {"a_max": "a must be at most 5."},
    "type: varchar(3)": {"a_max_length": "the length of a must be at most 3."},
    "max_length: 3": {"a_max_length": "the length of a must be at most 3."},
    "accepted_values: [x, y, null]": {"a_accepted_values": "a must be one of: x, y."},
    "rules: [regex_match: {pattern: ^x}]": {"a_regex_match": "a must match the pattern ^x"},
    "rules: [not_null: true]": {"a_not_null": "a must have a value."},
    "rules: [a > 1, a < 5]": {
        "a_rule": "a must be more than 1.",
        "a_rule_2": "a must be less than 5.",
    },
}


@pytest.mark.parametrize(("keys", "messages"), FROM_FIELDS.items())
def test_a_fields_keys_become_rules(keys, messages):
    rules = load_contract(with_fields(f"name: a, {keys}")).rules
    assert {rule.name: rule.message for rule in rules} == messages
    assert all(rule.column == "a" and rule.is_required == ("_req" in rule.name) for rule in rules)


@pytest.mark.parametrize(
    ("values", "hints", "why"),
    [("[1, 1, 2]", ("1", "1", "2"), "repeats a value"), ("[1, two]", ("1",), "not of type int")],
)
def test_some_accepted_values_are_only_hints(values, hints, why):
    contract = load_contract(with_fields(f"name: a, type: int, accepted_values: {values}"))
    assert (contract.rules, field_of(contract, "a").hints.values) == ((), hints)
    assert why in contract.warnings[0].message


def quality(block):
    return f"{TYPED_FIELDS}quality: {{{block}}}"


ROW_RULES = {
    "not_null: s": ["s_not_null completeness error isnotnull(`s`)"],
    "not_null: [s, {field: t, severity: warn}]": [
        "s_not_null completeness error isnotnull(`s`)",
        "t_not_null completeness warning isnotnull(`t`)",
    ],
    "not_null: {columns: [s], severity: info}": ["s_not_null completeness info isnotnull(`s`)"],
    "accepted_values: {field: i, values: [1, 2]}": [
        "i_accepted_values consistency error (`i` IN (1, 2))"
    ],
    "{name: r, regex_match: {column: s, pattern: '\\d'}}": [
        "r correctness error regexp_like(`s`, '\\\\d')"
    ],
    "accepted_values: {b: [yes]}": ["b_accepted_values consistency error (`b` IN (true))"],
    "range: {field: x, min: 0, max: 1.5}": [
        "x_range correctness error ((`x` >= 0) AND (`x` <= 1.5))"
    ],
    "range: {field: i, min: 0, inclusive: false}": ["i_range correctness error (`i` > 0)"],
    "{name: A b, sql: b, category: Validity, severity: critical}": ["A b validity error `b`"],
}


@pytest.mark.parametrize(("rule", "expected"), ROW_RULES.items())
def test_shorthands_become_rules(rule, expected):
    rules = load_contract(quality(f"row_rules: [{rule}]")).rules
    assert [f"{r.name} {r.category} {r.severity} {r.sql}" for r in rules] == expected


MESSAGES = {
    "sql: i between 1 and 5": "i must be at least 1 and i must be at most 5.",
    "sql: e >= d": "e must be no earlier than d.",
    "sql: d <= current_date": "d must be no later than the time of upload.",
    "sql: s like '%@%'": "s must contain @.",
    "sql: i is null or i <> 0": "i must be other than 0.",
    "name: even, sql: i % 2 = 0": "The row must meet the rule even: i % 2 = 0.",
    "sql: i > 0, description: Order something": "Order something.",
}


@pytest.mark.parametrize(("rule", "message"), MESSAGES.items())
def test_a_message_is_the_description_or_else_the_rule_in_words(rule, message):
    assert load_contract(quality(f"row_rules: [{{{rule}}}]")).rules[0].message == message


def test_foreign_keys_on_a_field_and_as_a_rule():
    rule = "quality: {row_rules: [referential_integrity: {field: a, contract: q, column: k}]}"
    field = "name: a, foreign_key: {contract: p, column: Agent ID, severity: warning}"
    keys = load_contract(with_fields(field, rest=rule)).foreign_keys
    assert [(k.name, k.column, k.contract, k.parent_column, k.severity) for k in keys] == [
        ("a_foreign_key", "a", "p", "agent_id", "warning"),
        ("a_foreign_key_2", "a", "q", "k", "error"),
    ]


DATASET_RULES = {
    "unique: s": ("s_unique", ("s",), None, None, True),
    "unique: [s, i]": ("s_i_unique", ("s", "i"), None, None, True),
    "unique: {field: s, severity: warning}": ("s_unique", ("s",), None, None, False),
    "{unique: {columns: [s]}, name: once}": ("once", ("s",), None, None, True),
    "null_ratio: {field: s, max: 0}": ("s_null_ratio", ("s",), None, 0, True),
    "null_ratio: {field: s, threshold: 5}": ("s_null_ratio", ("s",), None, 0.05, True),
    "row_count_between: {min: 1, max: 9}": ("row_count_between", (), 1, 9, True),
}


@pytest.mark.parametrize(("rule", "expected"), DATASET_RULES.items())
def test_dataset_rules(rule, expected):
    text = quality(f"fail_pipeline_on_dataset_error: true, dataset_rules: [{rule}]")
    (found,) = load_contract(text).dataset_rules
    assert (found.name, found.columns, found.minimum, found.maximum, found.fails_file) == expected


def test_a_unique_field_only_warns_by_default():
    (rule,) = load_contract(with_fields("name: a, unique: true")).dataset_rules
    assert (rule.kind, rule.columns, rule.fails_file) == ("unique", ("a",), False)


def test_keys_stay_required_when_required_is_not_enforced():
    rest = "primary_key: id\nquality: {enforce_required: false}"
    contract = load_contract(with_fields("name: id", "name: a, required: true", rest=rest))
    assert [rule.name for rule in contract.rules] == ["id_required"]


REFUSED = {
    "row_rules: [not_null: z]": "no field named z. Add it to model.fields.",
    "row_rules: [not_nul: s]": "checks nothing. Did you mean not_null?",
    "row_rules: [unique: s]": "Move it to quality.dataset_rules",
    "row_rules: [range: {field: i}]": "needs a min, a max or both",
    "row_rules: [range: i]": "must be a block",
    "row_rules: [accepted_values: {field: i, values: [a]}]": "'a' is not a number",
    "row_rules: [regex_match: {field: s, pattern: '('}]": "not a Java regular expression",
    "row_rules: [regex_match: {pattern: a}]": "field is missing",
    "dataset_rules: [unique: z]": "no field named z",
    "dataset_rules: [uniqe: s]": "Did you mean unique?",
    "dataset_rules: [null_ratio: {field: s}]": "max is missing",
    "dataset_rules: [row_count_between: {min: 2, max: 1}]": "no file could pass",
}


@pytest.mark.parametrize(("block", "expected"), REFUSED.items())
def test_a_rule_that_cannot_be_honoured_is_an_error(block, expected):
    (problem,) = problems_of(quality(block))
    assert expected in problem


@pytest.mark.parametrize(
    "block",
    [
        "dataset_rules: [{name: n, sql: SELECT 1, must_be_less_than: 2}]",
        "row_rules: [lifecycle_window: {event_ts: ts}]",
        "row_rules: [referential_integrity: {field: s, reference: link, key: k}]",
        "row_rules: [not_null: _lakelogic_source]",
    ],
)
def test_a_rule_that_is_not_run_says_so(block):
    (warning,) = warnings_of(quality(block))
    assert "is not run" in warning
