"""Histories, and keys that leave. File N is first processed late on day N of March 2024."""

import pytest

from spark_jobs.transforms.changes import to_changes
from tests.support.folder_files import contract
from tests.support.layers import tuples

NOW = "9999-12-31"


def keyed(*fields, strategy="scd2", key=None, **more):
    materialization = {"strategy": strategy, **more}
    return contract(key or "id int", *fields, primary_key=["id"], materialization=materialization)


def versions(layers, *names):
    rows = tuples(layers.gold.select(*names, "effective_from", "effective_to", "is_current"))
    assert all(is_current == (str(end.date()) == NOW) for *_, end, is_current in rows)
    return sorted((*values, str(start.date()), str(end.date())) for *values, start, end, _ in rows)


def test_a_version_lasts_until_a_tracked_column_changes(load):
    names = {"track_columns": ["plan"], "surrogate_key": "_sk", "version_column": "Version"}
    layers = load(
        "id,plan,note\n1,gold,a\n2,basic,a\n",
        "id,plan,note\n1,gold,b\n2,plus,a\n2,gold,a\n",
        "id,plan,note\n2,basic,c\n",
        terms=keyed("plan string", "note string", scd2=names),
    )
    assert versions(layers, "id", "version", "plan", "note") == [
        (1, 1, "gold", "b", "2024-03-01", NOW),
        (2, 1, "basic", "a", "2024-03-01", "2024-03-02"),
        (2, 2, "gold", "a", "2024-03-02", "2024-03-03"),
        (2, 3, "basic", "c", "2024-03-03", NOW),
    ]
    assert len(set(tuples(layers.gold.select("_sk")))) == 4
    assert layers.warnings[1] == [
        "2 rows differ although they have the same id, in 1 group (the first begins in row 3). "
        "The last of each counts."
    ]


def test_rows_with_their_own_times_slot_in_and_can_retract_their_key(load):
    terms = keyed(
        "plan string", "at date", scd2={"timestamp_field": "at"}, delete_when="plan = 'gone'"
    )
    layers = load(
        "id,plan,at\n1,plus,2023-05-01\n1,gone,2023-07-01\n",
        "id,plan,at\n1,basic,2023-01-01\n1,basic,2023-02-01\n1,plus,2023-09-01\n2,gone,2023-01-01\n",
        terms=terms,
    )
    assert versions(layers, "plan") == [
        ("basic", "2023-01-01", "2023-05-01"),
        ("plus", "2023-05-01", "2023-07-01"),
        ("plus", "2023-09-01", NOW),
    ]


def test_a_key_that_returns_with_its_old_time_holds_from_its_return(load):
    terms = keyed("at date", scd2={"timestamp_field": "at"}, snapshot=True)
    both, one = "id,at\n1,2023-01-01\n2,2023-01-01\n", "id,at\n2,2023-01-01\n"
    assert versions(load(both, one, both, both, terms=terms), "id") == [
        (1, "2023-01-01", "2024-03-02"),
        (1, "2024-03-03", NOW),
        (2, "2023-01-01", NOW),
    ]


@pytest.mark.parametrize("masking", ["redact", "nullify", "partial", "hash"])
def test_a_mask_hides_no_change_and_invents_none(load, masking):
    terms = keyed({"name": "name", "pii": True, "masking": masking})
    layers = load("id,name\n1,Ann\n2,Bob\n", "id,name\n2,Bob\n1,Aln\n", terms=terms)
    assert [row[0] for row in versions(layers, "id")] == [1, 1, 2]
    assert tuples(to_changes(layers.silver, None, layers.plan).where("place = 1")) == [
        (1, "changed", 3, 0, 2)
    ]


# Member 2 has a bad cell twice, 3 a damaged record, and 4 leaves. Member 5 never has a good row.
ROSTERS = (
    "id,age\n1,10\n2,20\n3,30\n4,40\n6,60\n7,70\n",
    "id,age\n1,11\n2,x\n3,30\n5,x\n6,60\n7,70\n",
    "id,age\n1,11\n 2 ,y\n3,3,1\n5,x\n6,60\n7,70\n",
)
KEYS = {
    "plain": "id int",
    "hashed": {"name": "id", "type": "int", "pii": True, "masking": "hash"},
    "encrypted": {"name": "id", "type": "string", "pii": True, "masking": "encrypt"},
}


@pytest.mark.parametrize(
    ("strategy", "key"), [("overwrite", "plain"), ("merge", "hashed"), ("scd2", "encrypted")]
)
def test_a_key_whose_row_was_rejected_has_not_left(load, strategy, key):
    layers = load(*ROSTERS, terms=keyed("age int", strategy=strategy, key=KEYS[key], snapshot=True))
    gold = layers.gold.where("is_current") if strategy == "scd2" else layers.gold
    assert sorted(tuples(gold.select("age"))) == [(11,), (20,), (30,), (60,), (70,)]


def test_a_damaged_records_key_is_found_past_a_quoted_comma(load):
    first, rest = "name,id\n", "Bo,2\nCy,3\nDi,4\n"
    terms = keyed("name string", strategy="overwrite")
    layers = load(f'{first}"Lee, Ann",1\n{rest}', f'{first}{rest}"Lee, Ann",1,x\n', terms=terms)
    assert (1, "Lee, Ann") in tuples(layers.gold)


def test_a_row_retracts_its_key_under_merge(load):
    terms = keyed("state string", strategy="merge", delete_when="state = 'void'")
    layers = load("id,state\n1,paid\n2,paid\n3,void\n", "id,state\n1,void\n3,paid\n", terms=terms)
    assert sorted(tuples(layers.gold)) == [(2, "paid"), (3, "paid")]
