import pytest

from lakedock.schema import FolderSchema, admit, plan_schema
from lakedock.types import FileProfile
from tests.support.folder_files import contract, folder_file, folder_files, table

FOLDER_TYPES = {
    "whole numbers": ([["1"], ["2"]], "bigint"),
    "a fraction arrives": ([["1"], ["1.50"]], "double"),
    "a code arrives": ([["1"], ["007"]], "string"),
    "dates in two spellings": ([["2024-01-31"], ["31/01/2024"]], "date"),
    "a blank file has no say": ([[""], ["2024-01-31"], [" "]], "date"),
    "all blank": ([[""], [""]], "string"),
}


@pytest.mark.parametrize(("files", "expected"), FOLDER_TYPES.values(), ids=list(FOLDER_TYPES))
def test_column_has_the_narrowest_type_of_all_files_in_any_order(files, expected):
    texts = [table(value=values) for values in files]
    for order in (texts, texts[::-1]):
        assert plan_schema(folder_files(*order), None).columns[1].type == expected


def test_earliest_upload_gives_spelling_and_order():
    first, second = folder_files("ZIP Code,Town\n1,a\n", "TOWN,zipcode\nb,2\n")
    columns = plan_schema([second, first], None).columns
    assert [(c.name, c.comment) for c in columns] == [("zip_code", "ZIP Code"), ("town", "Town")]
    assert [c.name for c in plan_schema([second], None).columns] == ["town", "zipcode"]


def test_layout_stays_equal_while_older_rows_stay_valid():
    files = folder_files("a,b\n1,x\n", "b,a\n,2\ny,\n", "a,b\n1.5,z\n")
    assert plan_schema(files[:1], None) == plan_schema(files[:2], None) != plan_schema(files, None)


def test_contract_names_orders_and_describes_its_fields():
    described = {"name": "order_id", "description": "The number", "classification": "public"}
    terms = contract(described, "total decimal(10,2)")
    schema = plan_schema(folder_files("Note,Total,OrderID\nx,1.5,7\n", terms=terms), terms)
    assert [(c.name, c.type, c.comment) for c in schema.columns] == [
        ("order_id", "bigint", "OrderID: The number (public)"),
        ("total", "decimal(10,2)", "Total"),
        ("note", "string", "Note"),
    ]


DECLARED_TYPES = {
    "fits": ([["1", "x"]], ("int", "int")),
    "outgrown": ([["1"], ["2147483648"]], ("bigint", "bigint")),
    "the least int": ([["-2147483648"]], ("int", "int")),
    "beyond 64 bits is a stray": ([["1", "9223372036854775808"]], ("int", "int")),
    "fractions": ([["1"], ["1.5"]], ("double", "double")),
    "fractions beside a long id": ([["9007199254740993"], ["1.5"]], ("string", "bigint")),
    "text": ([["1"], ["x"]], ("string", "int")),
    "fractions and text": ([["1.5"], ["x"]], ("string", "double")),
}


@pytest.mark.parametrize(("files", "expected"), DECLARED_TYPES.values(), ids=list(DECLARED_TYPES))
def test_declared_int_widens_and_rules_still_see_a_number(files, expected):
    terms = contract("value int")
    schema = plan_schema(folder_files(*(table(value=each) for each in files), terms=terms), terms)
    assert (schema.columns[0].type, schema.columns[0].rule_type) == expected


def test_two_keys_never_share_a_name():
    files = folder_files("a_b,ab\n1,2\n", "ab,x\n1,2\n")
    for order in (files, folder_files("ab,x\n1,2\n", "a_b,ab\n1,2\n")):
        names = [column.name for column in plan_schema(order, contract()).columns]
        assert len(set(names)) == len(names) == 3


def test_facts_and_layout_survive_the_registry_and_hold_no_value():
    terms = contract("day date", "price double")
    file = folder_file(table(day=["31.01.1987", "secret"], price=["4711,5", "secret"]), terms=terms)
    stored = file.profile.model_dump_json()
    schema = plan_schema([file], terms)
    assert FileProfile.model_validate_json(stored) == file.profile
    assert FolderSchema.model_validate(schema.model_dump(mode="json")) == schema
    assert not any(value in stored for value in ("secret", "1987", "4711"))


@pytest.mark.parametrize("policy", [{"evolution": "strict"}, {"unknown_fields": "quarantine"}])
def test_contract_need_declare_only_a_ledgers_output(policy):
    terms = contract("pages int", schema_policy=policy)
    item = '"node": "a", "item": 0, "status": "completed", "concluded_at": "2026-03-01T10:00:00Z"'
    ledger = folder_file(
        f'{{{item}, "output": {{"pages": 3}}}}\n', terms=terms, name="a.ledger.jsonl"
    )
    assert admit(ledger, [], terms, entering=True) == []
    shown = [(column.name, column.type) for column in plan_schema([ledger], terms).silver_columns]
    assert shown[:3] == [("pages", "int"), ("node", "string"), ("item", "bigint")]
