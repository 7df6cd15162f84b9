import pickle
from contextlib import suppress
from random import Random

import pytest
import yaml

from lakedock.contracts import ContractError, load_contract
from tests.support.contract_text import field_of, problems_of, with_fields

LAUGHS = "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
REFUSED = {
    "empty": ("", "A contract is a block of keys"),
    "a list": ("- a\n- b", "A contract is a block of keys"),
    "oversized": ("# " + "x" * 2**20, "larger than 1 MB"),
    "oversized in bytes only": ("# " + "é" * 600_000, "larger than 1 MB"),
    "many aliases": (LAUGHS, "With its aliases expanded"),
    "a long value many times": (f"a: &a {'x' * 500_000}\nb: [*a, *a, *a, *a]", "aliases expanded"),
    "an alias of itself": ("a: &a [*a]", "Line 1: *a needs an anchor"),
    "deep": ("a: " + "[" * 50 + "]" * 50, "nested more than 32"),
    "a tab": ("model:\n\tfields: []", "Line 2: This is not valid YAML"),
    "an open quote": ("dataset: 'a\nversion: 1\n", "starts on line 1"),
    "a control character": ("dataset: \x01", "not text"),
    "half a character": ("dataset: \ud800", "not text"),
    "a repeated key": ("dataset: a\ndataset: b", "Line 2: dataset is already set on line 1"),
    "two documents": ("dataset: a\n---\ndataset: b", "Line 2: A second document"),
    "a tag": ("dataset: !!python/name:os.getcwd a", "Line 1: Remove the tag"),
    "a block for a key": ("dataset: {{a}}", "A key must be a word"),
    "merging a word": ("info: {<<: a}", "<< takes the alias of a block"),
    "another standard": ("apiVersion: v3\nkind: DataContract", "This is an ODCS contract"),
}


@pytest.mark.parametrize(("text", "expected"), REFUSED.values(), ids=list(REFUSED))
def test_unusable_yaml_is_refused(text, expected):
    assert expected in problems_of(text)[0]


@pytest.mark.parametrize("word", ["yes", "on", "1", "y", "'true'", "no"])
def test_only_true_and_false_are_booleans(word):
    assert problems_of(with_fields(f"name: a, pii: {word}")) == [
        "Line 3: a.pii must be true or false, without quotes."
    ]


def test_values_keep_their_spelling():
    values = "[NO, on, 007, 1.50, 12:30, 2024-01-01]"
    contract = load_contract(with_fields(f"name: no, type: string, accepted_values: {values}"))
    assert field_of(contract, "no").hints.values == (
        "NO",
        "on",
        "007",
        "1.50",
        "12:30",
        "2024-01-01",
    )


def test_anchors_merge_and_own_keys_win():
    anchors = "x-secret: &secret {type: string, pii: true, masking: hash}\n"
    text = with_fields("<<: *secret, name: a", "name: b, masking: encrypt, <<: [*secret]")
    personal = load_contract(anchors + text).personal_fields
    assert [field.masking for field in personal.values()] == ["hash", "encrypt"]


def test_a_refusal_survives_pickling():
    with pytest.raises(ContractError) as refusal:
        load_contract("a: 1\na: 2")
    assert pickle.loads(pickle.dumps(refusal.value)).problems == refusal.value.problems


EVERYTHING = """
version: 1
info: {title: T, domain: d, table_name: "{domain}_t"}
primary_key: [id]
pii_key: k
materialization: {strategy: merge, max_delete_ratio: 0.5, merge_keys: [id]}
schema_policy: {evolution: strict}
server: {mode: validate, allow_schema_drift: true, gold: {schema_policy: {unknown_fields: drop}}}
quarantine: {fail_on_quarantine: true}
lineage: {enabled: true, preserve_upstream: [_a], source_column_name: _s, upstream_prefix: _u}
model:
  fields:
    - {name: id, type: int, min: 1, max: 9, accepted_values: [1, 2], unique: true}
    - {name: status, type: string, max_length: 4, rules: [{name: r, sql: id > 0}, not_null: true]}
    - {name: p, pii: true, masking: partial, masking_format: "{last1}", security_groups: [g]}
    - {name: f, type: date, min: 2020-01-01, foreign_key: {contract: c, column: k}}
    - {name: sent_at, type: timestamp, generated: true, milestone: true, when: id = 1}
quality:
  row_rules:
    - not_null: {fields: [id, {field: p}]}
    - accepted_values: {field: id, values: [1]}
    - regex_match: {field: p, pattern: a}
    - range: {field: status, min: 1, max: 2, inclusive: false}
    - referential_integrity: {field: id, contract: c, column: k}
  dataset_rules:
    - unique: {columns: [id, f]}
    - null_ratio: {field: p, max: 0.1}
    - row_count_between: {min: 1, max: 2}
"""
ODD = [None, "", "x", -1, 1e300, True, [], {}, [None], [[1]], {"a": {}}, "2020-01-01", "date", "_a"]


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def test_any_value_anywhere_loads_or_is_refused_in_words():
    tree, random, loaded = yaml.safe_load(EVERYTHING), Random(1), 0
    for parent, key in list(places(tree)):
        kept = parent[key]
        for parent[key] in random.sample(ODD, 3):
            with suppress(ContractError):
                loaded += bool(load_contract(yaml.dump(tree, Dumper=yaml.CSafeDumper), "{}"))
        parent[key] = kept
    assert loaded > 50
