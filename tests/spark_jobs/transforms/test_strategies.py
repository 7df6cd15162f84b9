from dataclasses import replace
from datetime import date

import pytest

from spark_jobs.transforms import to_gold, validate
from tests.support.folder_files import contract, day
from tests.support.layers import tuples

WEEKS = ("id,team\n1,red\n2,red\n3,red\n", "id,team\n1,red\n2,blue\n")
GOLD = {
    "append": [(1, "red"), (2, "blue"), (2, "red"), (3, "red")],
    "merge": [(1, "red"), (2, "blue"), (3, "red")],
    "overwrite": [(1, "red"), (2, "blue")],
}


def keyed(*fields, strategy="merge", key=("id",), **more):
    return contract(*fields, primary_key=list(key), materialization={"strategy": strategy, **more})


@pytest.mark.parametrize("strategy", GOLD)
def test_gold_by_strategy(load, strategy):
    layers = load(*WEEKS, terms=keyed("id int", "team string", strategy=strategy))
    assert sorted(tuples(layers.gold)) == GOLD[strategy]
    assert [field.metadata["comment"] for field in layers.gold.schema] == ["id", "team"]


MADE_EQUAL = {
    "not by a mask": ({"pii": True, "masking": "redact"}, "1,a\n1,b\n", 2),
    "by a milestone": ({"milestone": True}, "1,a\n1,b\n", 1),
    "not by a hash": ({"pii": True, "masking": "hash"}, "1,a\n1, a\n1,b\n", 2),
}


@pytest.mark.parametrize("strategy", ["append", "overwrite"])
@pytest.mark.parametrize(("field", "rows", "count"), MADE_EQUAL.values(), ids=list(MADE_EQUAL))
def test_gold_of_one_file_repeats_no_row(load, strategy, field, rows, count):
    terms = keyed("id int", {"name": "value", "type": "string", **field}, strategy=strategy)
    layers = load(f"id,value\n{rows}", terms=terms)
    assert (layers.silver.count(), layers.gold.count()) == (2, count)


def test_merge_takes_the_last_row_before_duplicates_are_removed(load):
    terms = keyed("id int", "part string", "state string", key=("id", "part"))
    layers = load(
        "id,part,state\n1,a,open\n1,a,closed\n1,b,closed\n1,a,open\n,a,open\n", terms=terms
    )
    assert sorted(tuples(layers.gold)) == [(1, "a", "open"), (1, "b", "closed")]
    assert layers.errors() == {(1, 6): ["id_required"]}


PAID = contract(
    "id int", "state string", {"name": "paid", "type": "int", "milestone": True}, primary_key=["id"]
)


def test_a_milestone_keeps_its_first_value(load):
    layers = load(
        "id,state,paid\n1,a,\n1,b,10\n1,c,11\n2,a,\n3,open,\n3,closed,30\n3,open,\n",
        "id,state,paid\n1,d,\n2,b,20\n",
        "id,state,paid\n1,e,12\n2,c,\n4,a,40\n",
        terms=PAID,
    )
    last_file = [(1, "e", 10), (2, "c", 20), (4, "a", 40)]
    assert [row[2] for row in layers.rows()] == [None, 10, 10, None, None, 30, 10, 20, 10, 20, 40]
    assert sorted(tuples(layers.gold)) == sorted([*last_file, (3, "open", 30)])

    # As when the last file arrives: only its rows are judged, beside the silver that is there.
    is_last = "_file_id = 'f3'"
    earlier = layers.silver.where(f"NOT {is_last}")
    new = layers.plan.files[2:]
    with validate(
        layers.bronze.where(is_last), layers.plan, new, earlier_silver=earlier
    ) as validation:
        assert validation.silver.schema.names == layers.silver.schema.names
        assert sorted(tuples(validation.silver.select("id", "state", "paid"))) == last_file


ORDERS = contract(
    "id int",
    "status string",
    {"name": "shipped_at", "type": "timestamp", "milestone": True, "generated": True},
    {"name": "seen", "type": "date", "generated": True, "when": "status <> 'placed'"},
    primary_key=["id"],
    schema_policy={"evolution": "strict"},
)


def test_generated_fields_are_stamped_when_the_file_was_first_processed(load):
    layers = load(
        "id,status,shipped_at\n1,placed,sent by the vendor\n",
        "id,status\n1,shipped\n",
        "id,status\n1,delivered\n",
        terms=ORDERS,
    )
    assert layers.rows() == [
        (1, "placed", None, None),
        (1, "shipped", day(2), date(2024, 3, 2)),
        (1, "delivered", day(2), date(2024, 3, 3)),
    ]
    assert tuples(layers.gold) == [(1, "delivered", day(2), date(2024, 3, 3))]

    first, _, third = layers.plan.files
    plan = replace(layers.plan, files=(first, third))
    with validate(layers.bronze.where("_file_id <> 'f2'"), plan, plan.files) as validation:
        assert tuples(to_gold(validation.silver, plan)) == [
            (1, "delivered", None, date(2024, 3, 3))
        ]
