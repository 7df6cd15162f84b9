"""Gold has the rows that it would have unmasked, and silver shows nobody which are equal."""

from collections import Counter
from dataclasses import replace

import pytest

from spark_jobs.transforms import to_gold, validate
from tests.support.folder_files import contract
from tests.support.layers import tuples

# Ann and Al are alike under every mask that hides anything. Each file has a repeat of its own.
FILES = (
    "id,name,pay,paid\n1,Ann,1.5,50\n1,Aln,1.5,50\n1,Ann,1.50,50\n2,,0.0,50\n2,Cy,0.0,50\n",
    "id,name,pay,paid\n1,Ann,1.500,50\n1,Ayn,1.5,50\n1,Ayn,1.5,50\n2,Cy,-0.0,50\n3,Cy,2.5,7\n",
)
STRATEGIES = {
    "append": ({}, "drop", {(1, 50): 3, (2, 50): 2, (3, 7): 1}),
    "append, keeping repeats": ({}, "keep", {(1, 50): 5, (2, 50): 2, (3, 7): 1}),
    "overwrite": (
        {"materialization": {"strategy": "overwrite"}},
        "drop",
        {(1, 50): 2, (2, 50): 1, (3, 7): 1},
    ),
    "merge": (
        {"materialization": {"strategy": "merge"}, "primary_key": ["id"]},
        "drop",
        {(1, 50): 1, (2, 50): 1, (3, 7): 1},
    ),
}


def terms(masking, **keys):
    mask = {"pii": True, "masking": masking} if masking else {}
    personal = ({"name": "name", "type": "string"} | mask, {"name": "pay", "type": "double"} | mask)
    return contract("id long", *personal, "paid long", **keys)


@pytest.mark.parametrize("masking", [None, "redact", "nullify", "partial", "hash", "encrypt"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_gold_has_the_same_rows_under_every_mask(load, masking, strategy):
    keys, repeats, expected = STRATEGIES[strategy]
    gold = load(*FILES, terms=terms(masking, **keys), repeats=repeats).gold
    assert gold.columns == ["id", "name", "pay", "paid"]
    assert Counter(tuples(gold.select("id", "paid"))) == expected


@pytest.fixture
def names_only(load):
    return load(
        "name\nAnn\nBob\n", "name\nAnn\nCy\n", terms=contract({"name": "name", "pii": True})
    )


def test_no_two_stored_keys_are_equal_even_for_a_row_that_was_sent_again(names_only):
    keys = [key for (key,) in tuples(names_only.silver.select("_row_key"))]
    assert len({key[:15] for key in keys}) == len({key[15:] for key in keys}) == 4
    assert tuples(names_only.gold) == [("***REDACTED***",)] * 3


def test_without_the_folders_salt_the_keys_say_nothing(names_only):
    assert to_gold(names_only.silver, replace(names_only.plan, salt="a guess")).count() == 4


def test_the_keys_depend_on_the_personal_data_key(load, names_only):
    other = contract({"name": "name", "pii": True}, pii_key="test_other")
    theirs = load("name\nAnn\nBob\n", "name\nAnn\nCy\n", terms=other)
    keys = [set(tuples(each.silver.select("_row_key"))) for each in (names_only, theirs)]
    assert keys[0].isdisjoint(keys[1])


def test_a_folder_that_was_frozen_before_rows_had_keys_needs_none(names_only):
    plan = replace(names_only.plan, salt=None)
    with validate(names_only.bronze, plan, plan.files) as validation:
        assert "_row_key" not in validation.silver.columns
        assert to_gold(validation.silver, plan).count() == 1
