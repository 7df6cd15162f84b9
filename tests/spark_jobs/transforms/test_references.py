import pytest

from lakedock.errors import FileError
from spark_jobs.transforms import Parent
from tests.support.folder_files import contract, table


def refers(name, declared, parent, column="id", **more):
    return {
        "name": name,
        "type": declared,
        "foreign_key": {"contract": parent, "column": column, **more},
    }


def test_a_value_must_be_in_the_parent(load, spark):
    rows = [(1, "7", 2.0), (1, "007", None), (None, None, None)]
    agents = spark.createDataFrame(rows, "agent_id long, code string, grade double")
    terms = contract(
        refers("agent", "int", "agents", "AgentID"),
        refers("code", "long", "agents", "code"),
        refers("grade", "long", "agents", "grade", severity="warning"),
        refers("shop", "string", "shops"),
    )
    text = table(
        agent=["1", "2", "x", "", "", "", ""],
        code=["7", "", "", "8", "", "", ""],
        grade=["2", "", "", "", "3", "", ""],
        shop=["", "", "", "", "", "a parent with no rows", ""],
    )
    layers = load(text, terms=terms, parents={"agents": Parent(agents)})
    assert [row[-1] for row in layers.rows()] == [1, 5, 7]
    assert layers.errors() == {
        (1, 3): ["agent_foreign_key"],
        (1, 4): ["agent_type"],
        (1, 5): ["code_foreign_key"],
        (1, 7): ["shop_foreign_key"],
    }
    assert "grade_foreign_key is broken by 1 row (row 6)" in layers.warnings[0][-1]


def personal(name, masking):
    return {"name": name, "type": "string", "pii": True, "masking": masking}


def test_a_personal_key_is_compared_in_the_form_that_the_parent_holds(load):
    people = contract(personal("hashed", "hash"), personal("sealed", "encrypt"), "clear string")
    gold = load("hashed,sealed,clear\nann,ann,ann\n", terms=people).gold
    terms = contract(
        refers("a", "string", "people", "hashed"),
        {**refers("b", "string", "people", "sealed"), **personal("b", "hash")},
        {**refers("c", "string", "people", "clear"), **personal("c", "redact")},
    )
    layers = load(
        "a,b,c\nann, ann ,ann\nbo,bo,bo\n", terms=terms, parents={"people": Parent(gold, people)}
    )
    assert layers.errors("column") == {(1, 3): ["a", "b", "c"]}


@pytest.mark.parametrize(("column", "reason"), [("id", "masked"), ("other", "no such column")])
def test_a_parent_that_cannot_answer_fails_the_file(load, spark, column, reason):
    parent = Parent(spark.createDataFrame([], "id string"), contract(personal("id", "redact")))
    with pytest.raises(FileError, match=reason):
        load(
            "a,b\nx,1\n", terms=contract(refers("a", "string", "p", column)), parents={"p": parent}
        )
