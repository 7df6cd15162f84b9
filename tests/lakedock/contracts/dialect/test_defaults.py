import pytest

from lakedock.contracts import load_contract, system_text
from lakedock.contracts.model import Lineage, Policy
from lakedock.errors import InvalidError
from lakedock.settings import get_settings
from tests.support.contract_text import problems_of, warnings_of, with_fields

SYSTEM = """
domain: hr
server:
  bronze: {mode: ingest, cast_to_string: true, schema_policy: {evolution: append}}
  silver: {schema_policy: {unknown_fields: quarantine}}
  gold: {schema_policy: {evolution: strict, unknown_fields: drop}}
materialization: {silver: {strategy: overwrite, max_delete_ratio: 0.2}}
lineage: {enabled: true, capture_run_id: false}
quarantine: {fail_on_quarantine: true}
"""


def load(rest="", system=None):
    return load_contract(with_fields("name: id, required: true", rest=rest), system)


def test_the_shipped_defaults_allow_everything_and_warn_of_nothing():
    contract = load()
    assert (contract.policy, contract.lineage, contract.warnings) == (Policy(), Lineage(), ())
    assert (contract.strategy, len(contract.rules)) == ("append", 1)


def test_the_strictest_setting_of_the_three_layers_holds():
    contract = load(system=SYSTEM)
    assert contract.policy == Policy("quarantine", "strict", False, True)
    assert (contract.strategy, contract.max_delete_ratio, contract.domain) == (
        "overwrite",
        0.2,
        "hr",
    )
    assert len(contract.rules) == 1


OVERRIDES = {
    "schema_policy: {evolution: allow}": Policy("quarantine", "allow", False, True),
    "server: {schema_policy: {unknown_fields: allow}}": Policy("allow", "strict", False, True),
    "server: {gold: {schema_policy: {evolution: overwrite}}}": Policy(
        "quarantine", "compatible", False, True
    ),
    "server: {cast_to_string: true}": Policy("quarantine", "strict", True, True),
    "quarantine: {fail_on_quarantine: false}": Policy("quarantine", "strict", False, False),
}


@pytest.mark.parametrize(("own", "policy"), OVERRIDES.items())
def test_a_contract_overrides_defaults_one_by_one(own, policy):
    assert load(own, SYSTEM).policy == policy


@pytest.mark.parametrize(
    ("layer", "is_text"), [("bronze", False), ("silver", True), ("gold", False)]
)
def test_only_silver_decides_on_text(layer, is_text):
    contract = load(system=f"server: {{{layer}: {{cast_to_string: true}}}}")
    assert contract.policy.cast_to_string is is_text
    assert bool(contract.warnings) == (layer == "gold")


DEPRECATED = {
    "schema_evolution: merge": (Policy(evolution="compatible"), "schema_policy.evolution"),
    "allow_schema_drift: false": (Policy("quarantine"), "schema_policy.unknown_fields"),
    "allow_schema_drift: true": (Policy(), "schema_policy.unknown_fields"),
    "schema_evolution: strict, schema_policy: {evolution: allow}": (Policy(), "is deprecated"),
}


@pytest.mark.parametrize(("keys", "expected"), DEPRECATED.items())
def test_deprecated_keys_work_and_name_the_new_key(keys, expected):
    for contract in load(f"server: {{{keys}}}"), load(system=f"server: {{gold: {{{keys}}}}}"):
        assert contract.policy == expected[0]
        assert expected[1] in contract.warnings[0].message


def test_ingest_skips_every_rule_but_that_of_a_merge_key():
    fields = ("name: id", "name: a, required: true, unique: true")
    rest = "server: {mode: ingest}\nprimary_key: id\nmaterialization: {strategy: merge}"
    contract = load_contract(with_fields(*fields, rest=rest))
    assert ([rule.name for rule in contract.rules], contract.dataset_rules) == (["id_required"], ())
    assert "rules are not run" in contract.warnings[0].message


@pytest.mark.parametrize("system", ["a: 1\na: 2", "\nserver: {gold: {mode: check}}", "\n\t"])
def test_a_fault_in_the_defaults_is_not_put_on_a_line_of_the_contract(system):
    (problem,) = problems_of(with_fields("name: a"), system)
    assert problem.startswith("_system.yaml")
    assert "line 2" in problem.lower()


def test_an_operator_can_name_other_defaults(tmp_path, monkeypatch):
    path = tmp_path / "mine.yaml"
    monkeypatch.setenv("LAKEDOCK_SYSTEM_FILE", str(path))
    get_settings.cache_clear()
    try:
        with pytest.raises(InvalidError, match="LAKEDOCK_SYSTEM_FILE"):
            system_text()
        path.write_text(SYSTEM)
        assert load().strategy == "overwrite"
    finally:
        get_settings.cache_clear()


def test_lineage_has_every_column_by_default():
    names = "source processed_at run_id contract_name domain system created_at created_by"
    columns = load("lineage: {enabled: true}").lineage.columns
    assert [name for _, name in columns] == [f"_lakelogic_{name}" for name in names.split()]


def test_lineage_keys_override_defaults_one_by_one():
    own = (
        "lineage: {capture_domain: false, system_column_name: _sys,"
        " source_column_name: _source_file,"
        " preserve_upstream: [_lakelogic_run_id], upstream_prefix: _up, created_by_override: etl,"
        " run_id_source: pipeline_run_id}"
    )
    lineage = load(own, SYSTEM).lineage
    columns = dict(lineage.columns)
    assert columns["system"] == "_sys"
    assert not {"run_id", "domain", "source_path"} & columns.keys()
    assert lineage.upstream == (("lakelogic_run_id", "_up_lakelogic_run_id"),)
    assert (lineage.created_by_override, lineage.run_id_source) == ("etl", "pipeline_run_id")


@pytest.mark.parametrize("name", ["_file_id", "_pos", "_lakelogic_source", "a b"])
def test_a_lineage_column_needs_a_name_of_its_own(name):
    assert name in problems_of(f"lineage: {{enabled: true, run_id_column_name: {name}}}")[0]


def test_a_field_named_like_a_lineage_column_is_not_data():
    fields = ("name: _lakelogic_source, required: true", "name: _row_id", "name: batch", "name: a")
    text = with_fields(*fields, rest="lineage: {enabled: true, run_id_column_name: batch}")
    contract = load_contract(text)
    assert ([field.name for field in contract.fields], contract.rules) == (["a"], ())
    assert len(warnings_of(text)) == 3
