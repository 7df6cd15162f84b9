import pickle

import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.model import Personal
from tests.support.contract_text import field_of, problems_of, warnings_of, with_fields

TYPES = {
    "string": "string",
    "integer": "int",
    "long": "bigint",
    "BIGINT": "bigint",
    "float": "double",
    "'decimal(10, 2)'": "decimal(10,2)",
    "decimal(10,2)": "decimal(10,2)",  # YAML cuts this one in two.
    "decimal": "decimal(38,9)",
    "varchar(5)": "string",
    "bool": "boolean",
    "date": "date",
    "datetime": "timestamp",
}


@pytest.mark.parametrize(("written", "meant"), TYPES.items())
def test_types(written, meant):
    assert str(field_of(load_contract(with_fields(f"name: a, type: {written}")), "a").type) == meant


REFUSED = {
    "name: a, pii: true, maskng: hash": "a has an unknown key, maskng. Did you mean masking?",
    "name: a, pi: true": "Did you mean pii?",
    "name: a, enum: [x]": "Did you mean accepted_values?",
    "name: a, pii: true, masking: hsah": "Did you mean hash?",
    "name: a, pii: true, masking: tokenize": "tokenize needs a vault",
    "name: a, pii: ": "a.pii has no value",
    "name: a, masking: hash": "would mask nothing. Add pii: true",
    "name: a, pii: false, security_groups: [g]": "would mask nothing",
    "name: a, pii: true, masking: partial, masking_format: '***'": "has no token",
    "name: a, pii: true, masking: partial, masking_format: '{last10}'": "unknown token, {last10}",
    "name: a, pii: true, masking_format: '{last4}'": "needs masking: partial",
    "name: _source_file, pii: true": "lineage column, which cannot be masked",
    "name: a, type: strng": "Did you mean string?",
    "name: a, type: 'decimal(39,2)'": "up to 38 digits",
    "name: a, type: array<string>": "Use string",
    "name: a, classification: secret": "Use one of: public, internal",
    "type: int": "needs a name",
    "name: '#'": "needs a name",
    "name: a, type: int, min: one": "a.min must be a number",
    "name: a, type: date, max: 31/01/2024": "a date such as 2024-01-31",
    "name: a, type: boolean, min: 1": "no meaning for a boolean",
    "name: a, type: int, min: 5, max: 1": "no value could pass",
    "name: a, max_length: 1.5": "whole number",
    "name: a, accepted_values: []": "needs a list of values",
    "name: a, foreign_key: agents": "must be a block",
    "name: a, foreign_key: {contract: agents}": "a.foreign_key.column is missing",
    "name: a, rules: [{sql: a > 1, severty: info}]": "Did you mean severity?",
    "name: a, rules: [{sql: a > 1, severity: fatal}]": "cannot be fatal",
    "name: a, rules: [{sql: a > 1, category: not_data}]": "cannot be not_data",
    "name: a, when: a = 'x'": "needs generated: true",
    "name: a, type: int, generated: true": "Use timestamp or date",
    "name: a, generated: true, when: a is null": "also generated",
    "name: a, generated: true, primary_key: true": "cannot be generated",
}


@pytest.mark.parametrize(("field", "expected"), REFUSED.items())
def test_a_fault_in_a_field_is_an_error_on_its_line(field, expected):
    (problem,) = problems_of(with_fields("name: fine", field))
    assert problem.startswith("Line 4: ")
    assert expected in problem


def test_all_problems_come_at_once_in_order():
    rest = "materialization: {strategy: scd2}\nquality: {row_rules: [sql: quantty > 0]}"
    text = with_fields("name: quantity, type: nit", "name: Quantity", rest=rest)
    problems = problems_of(text)
    assert [problem.split(":")[0] for problem in problems] == [f"Line {n}" for n in (3, 4, 5, 6)]
    assert problems[-1].endswith("There is no field named quantty. Did you mean quantity?")


def test_columns_are_named_as_readers_name_them():
    rest = "primary_key: ZIP Code\nquality: {row_rules: ['`Net wt. (kg)` > 0 or ZIPCODE = 1']}"
    contract = load_contract(with_fields("name: ZIP Code", "name: Net wt. (kg)", rest=rest))
    assert contract.primary_key == ("zip_code",)
    assert contract.rules[-1].columns == ("net_wt_kg", "zip_code")


@pytest.mark.parametrize("flag", ["pii", "phi", "sensitive"])
def test_a_personal_field_is_redacted_by_default(flag):
    contract = load_contract(with_fields(f"name: a, {flag}: true, security_groups: [z, b, z]"))
    assert contract.personal_fields == {"a": Personal("redact", None, ("b", "z"))}


def test_the_domain_of_a_format_is_not_the_contracts():
    field = "name: a, pii: true, masking: partial, masking_format: '{first1}@{domain}'"
    rest = "info: {domain: sales, system: shop, table_name: '{silver_layer}_{domain}_{system}'}"
    contract = load_contract(with_fields(field, rest=rest + "\npii_key: acme"))
    assert contract.personal_fields["a"].format == "{first1}@{domain}"
    assert (contract.table_name, contract.pii_key) == ("silver_sales_shop", "ACME")


@pytest.mark.parametrize("block", ["modle: {fields: [F]}", "model: {feilds: [F]}", "fields: [F]"])
def test_a_typo_above_the_fields_cannot_switch_masking_off(block):
    (problem,) = problems_of(block.replace("F", "{name: email, pii: true}"))
    assert "email, which it marks as personal, would stay in clear" in problem


def test_each_key_that_is_not_run_is_named():
    rest = "source: {}\ntransformations: []\nlinks: []\nx-team: a\nqualty: {}"
    assert warnings_of(with_fields("name: a, extraction_task: ner, x-ui: b", rest=rest)) == [
        "Line 3: a.extraction_task is not run, so it has no effect.",
        "Line 3: a.x-ui is not run, so it has no effect.",
        "Line 4: source is not run, so it has no effect.",
        "Line 5: transformations is not run, so it has no effect.",
        "Line 6: links is not run, so it has no effect.",
        "Line 7: x-team is not run, so it has no effect.",
        "Line 8: qualty is not run, so it has no effect. Did you mean quality?",
    ]


def test_a_contract_without_a_model_has_the_fields_that_it_names():
    contract = load_contract("primary_key: [id]\nquality: {row_rules: [sql: total >= 0]}")
    assert [(field.name, field.type) for field in contract.fields] == [
        ("id", None),
        ("total", None),
    ]


def test_a_contract_can_be_pickled_and_hashed():
    contract = load_contract(with_fields("name: a, type: date, min: 2020-01-01, pii: true"))
    assert {pickle.loads(pickle.dumps(contract))} == {contract}
