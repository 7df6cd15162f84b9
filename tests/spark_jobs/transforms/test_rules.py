from dataclasses import replace
from pathlib import Path
from urllib.parse import urlparse

import pytest

from lakedock.contracts import Contract, Rule
from lakedock.errors import FileError
from lakedock.schema import plan_schema
from spark_jobs.transforms import check_rules, validate
from tests.support.folder_files import contract, table
from tests.support.layers import tuples

ORDERS = contract(
    {"name": "id", "type": "string", "required": True, "max_length": 3},
    {"name": "status", "type": "string", "nullable": False, "accepted_values": ["new", "sent"]},
    {
        "name": "qty",
        "type": "int",
        "min": 1,
        "max": 999,
        "rules": [
            {"name": "small", "sql": "qty < 100", "category": "accuracy", "severity": "warning"}
        ],
    },
    {"name": "day", "type": "date", "min": "2020-01-01"},
    "code string",
    "share double",
    quality={
        "row_rules": [
            {"name": "sent_on", "sql": "status <> 'sent' OR day IS NOT NULL"},
            {"name": "past", "sql": "day <= current_date()"},
            {"name": "odd", "sql": "qty <> 13", "severity": "info"},
            {"not_null": "code"},
            {"regex_match": {"field": "code", "pattern": "^[A-Z]+$"}},
            {"accepted_values": {"field": "code", "values": ["A", "B", "b"]}},
            {"range": {"field": "share", "min": 0, "max": 1}},
        ]
    },
)
ROWS = {
    "a,new,1,2020-01-01,A,0": [],
    "b,new,,,A,": [],
    "c,new,999,,A,1": [],
    "d,new,13,,A,": [],
    " ,new,1,,A,": ["id_required"],
    "long,new,1,,A,": ["id_max_length"],
    "e,,1,,A,": ["status_required"],
    "f,lost,0,,A,": ["status_accepted_values", "qty_min"],
    "g,new, 1000 ,,A,": ["qty_max", "small"],
    "h,new,1,2019-12-31,A,": ["day_min"],
    "i,sent,1,,A,": ["sent_on"],
    "j,new,1,2024-03-02,A,": ["past"],  # The day after the file was first processed.
    "k,new,1,,,": ["code_not_null"],
    "l,new,1,,b,": ["code_regex_match"],
    "m,new,x,,C,1.5": ["qty_type", "code_accepted_values", "share_range"],
}
TEXT = "id,status,qty,day,code,share\n" + "\n".join(ROWS) + "\n"


def test_a_rejected_row_carries_every_broken_rule_and_its_values_as_sent(load):
    layers = load(TEXT, terms=ORDERS)
    rejected = {row["_ROW_ID"]: row for row in layers.quarantine.collect()}
    assert {row: [e.rule for e in found["_errors"]] for row, found in rejected.items()} == {
        row: rules for row, rules in enumerate(ROWS.values(), 2) if rules
    }
    assert [row[0] for row in layers.rows()] == ["a", "b", "c", "d"]
    assert layers.quarantine.columns == [*layers.bronze.columns, "_errors"]

    too_many, large = rejected[10]["_errors"]
    assert rejected[10]["qty"] == " 1000 "
    assert (too_many.column, too_many.category) == ("qty", "correctness")
    assert "999" in too_many.message
    assert (large.category, "alone" in large.message) == ("accuracy", True)

    (outcome,) = layers.outcomes
    assert (outcome.rejected, outcome.failure) == (11, None)
    assert [(each.code, each.rows) for each in outcome.notices] == [
        ("rejected_rows", (6,)),
        ("rule_broken", (4,)),
        ("rule_broken", (5,)),
    ]
    summary, warning, info = (notice.text for notice in outcome.notices)
    assert summary.startswith("The contract rejected 11 rows (the first is row 6), by qty_type (1)")
    assert warning.startswith("The warning rule small is broken by 2 rows (the first is row 4).")
    assert info.startswith("The info rule odd is broken by 1 row (row 5).")


def with_sql(*expressions):
    """Past the check of the text that loading a contract makes."""
    rules = [Rule(f"r{n}", sql, (), None, "Broken.") for n, sql in enumerate(expressions)]
    return replace(contract("qty long", "note string"), rules=tuple(rules))


def test_a_rule_that_throws_costs_only_its_row_and_quotes_nothing(load):
    terms = with_sql(
        "qty * qty > 0",
        "qty * qty BETWEEN 0 AND 100",  # Shares a subexpression with the one before.
        "CAST(note AS INT) > 0",
    )
    layers = load(table(qty=["3", "9000000000", "3"], note=["1", "1", "secret"]), terms=terms)
    assert layers.rows() == [(3, "1", 1)]
    messages = layers.errors("message")
    assert {row: len(found) for row, found in messages.items()} == {(1, 3): 2, (1, 4): 1}
    assert "r2 could not be worked out" in messages[1, 4][0]
    assert "secret" not in str(messages) + str(layers.outcomes)


def test_rules_that_spark_cannot_run_are_each_named(spark):
    unusable = ["qty + 1", "nothing(qty)", "other > 1", "max(qty) > 1", "note RLIKE '('"]
    terms = with_sql("qty > 0", *unusable)
    with pytest.raises(FileError) as raised:
        check_rules(spark, terms, plan_schema([], terms))
    assert raised.value.code == "bad_rule"
    assert [n for n in range(6) if f"The rule r{n} " in raised.value.message] == [1, 2, 3, 4, 5]
    assert "r1 gives bigint, and must give true or false" in raised.value.message
    check_rules(spark, ORDERS, plan_schema([], ORDERS))


def test_judging_blames_a_rule_that_cannot_run(load):
    with pytest.raises(FileError, match="The rule r0 cannot be run"):
        load(table(qty=["1"], note=["a"]), terms=with_sql("array_contains(qty, 1)"))


def test_twenty_rules_read_bronze_once(load):
    terms = with_sql(*(f"qty <> {number}" for number in range(20)))
    layers = load(table(qty=["7", "500"], note=["a", "b"]), terms=Contract(fields=terms.fields))
    plan = replace(layers.plan, contract=terms)
    with validate(layers.bronze, plan, plan.files) as validation:
        (source,) = layers.bronze.inputFiles()
        Path(urlparse(source).path).unlink()
        assert validation.outcomes["f1"].rejected == 1
        assert tuples(validation.silver.select("qty")) == [(500,)]
        assert tuples(validation.quarantine.select("qty")) == [("7",)]


def test_fail_on_quarantine_minds_every_rejected_row_but_those_that_are_not_data(load):
    terms = contract("item string", "qty int", quarantine={"fail_on_quarantine": True})
    start = "item,qty\na,1\nb,2\n"
    layers = load(start + "c,x\n", start + "c,3,surplus\n", start + "item,qty\nc,3\n", terms=terms)
    stray, damaged, repeated_header = layers.outcomes
    assert "1 row (row 4)" in stray.failure
    assert "1 row (row 4)" in damaged.failure
    assert (repeated_header.rejected, repeated_header.failure) == (1, None)


DATASET_RULES = [
    {"unique": "id"},
    {"null_ratio": {"field": "note", "max": 0.5}},
    {"row_count_between": {"min": 2, "max": 3}},
]
FILES = {
    "id,note\n1,a\n1,a\n,b\n,\n": [],  # An exact duplicate is removed, and nulls have no say.
    "id,note\n1,a\n1,b\n": ["id_unique: an earlier value comes again in 1 row"],
    "id,note\n1,a\n2,\n3,\n": ["note_null_ratio: note is blank in 2 of 3 rows"],
    "id,note\n1,a\n2,b\n3,\n4,\n": ["row_count_between: it has 4 rows"],
    "id,note\n": ["row_count_between: it has 0 rows"],
}


@pytest.mark.parametrize("fails", [False, True])
def test_dataset_rules_judge_each_file(load, fails):
    quality = {"dataset_rules": DATASET_RULES, "fail_pipeline_on_dataset_error": fails}
    layers = load(*FILES, terms=contract("id int", "note string", quality=quality))
    for outcome, findings in zip(layers.outcomes, FILES.values(), strict=True):
        failures = [outcome.failure] if outcome.failure else []
        warnings = [notice.text for notice in outcome.notices]
        told, untold = (failures, warnings) if fails else (warnings, failures)
        assert untold == []
        assert all(finding in each for finding, each in zip(findings, told, strict=True))


def test_accepted_values_of_an_untyped_field_are_numbers_unless_they_are_codes(load):
    lists = {"size": [1, 2.5], "zone": ["01", "02"]}
    terms = contract(*({"name": name, "accepted_values": each} for name, each in lists.items()))
    layers = load("size,zone\n1,01\n2.50,02\n3,01\n1,1\n", terms=terms)
    assert sorted(tuples(layers.silver.select("size", "zone"))) == [(1.0, "01"), (2.5, "02")]
