import pytest

from lakedock.errors import FileError
from lakedock.readers import ReadingSettings
from lakedock.schema import admit
from lakedock.schema.wording import likely_renames
from tests.support.folder_files import contract, folder_files, table


def admitted(*texts, terms=None, entering=True, **reading):
    *others, new = folder_files(*texts, terms=terms)
    return [
        notice.text
        for notice in admit(new, others, terms, ReadingSettings(**reading), entering=entering)
    ]


def refusal(*texts, **options):
    with pytest.raises(FileError) as raised:
        admitted(*texts, **options)
    return raised.value


def test_order_case_and_punctuation_of_headers_are_no_difference():
    assert admitted("ZIP Code,Town\n1,a\n", "TOWN,zip-code\nb,2\n") == []


def test_other_columns_are_listed_with_likely_renames():
    error = refusal("id,quantity,customer,colour\n1,2,a,b\n", "id,qty,customers,size\n1,2,a,b\n")
    assert error.code == "other_columns"
    assert "Missing: quantity, customer, colour." in error.message
    assert "Unexpected: qty, customers, size." in error.message
    assert "Likely renamed: qty may be quantity, customers may be customer." in error.message


@pytest.mark.parametrize(
    "pair",
    ["amount amt", "zip zip_code", "order_no order_number", "birth_date date_of_birth",
     "colour color", "cust_id customer_id", "postcode postal_code"],
)  # fmt: skip
def test_another_spelling_of_a_name_is_a_likely_rename(pair):
    wanted, sent = pair.split()
    assert likely_renames([wanted], [sent]) == [(wanted, sent)]


@pytest.mark.parametrize(
    "pair",
    ["discount amount", "account amount", "first_name last_name", "address1 address2",
     "date duplicate", "no notes", "amount discount_amount", "count country", "ship ship_date"],
)  # fmt: skip
def test_a_name_with_another_meaning_is_not(pair):
    wanted, sent = pair.split()
    assert likely_renames([wanted], [sent]) == []


def test_an_optional_column_may_come_and_go_but_no_other():
    narrow, wide = "id,a\n1,x\n", "id,a,PromoCode\n1,x,y\n"
    optional = {"optional_columns": ["Promo code"]}
    assert "which file1.csv set. Unexpected: promocode." in refusal(narrow, wide).message
    assert admitted(narrow, wide, **optional) == admitted(narrow, wide, narrow, **optional) == []
    assert "Missing: a." in refusal(narrow, "id,promo_code\n1,y\n", **optional).message
    strict = contract(schema_policy={"evolution": "strict"})
    assert refusal(narrow, wide, terms=strict, **optional).code == "other_columns"


def test_file_that_is_already_in_is_not_compared():
    assert admitted("a,b\n1,x\n", "a,c\n1,x\n", entering=False) == []


WIDENINGS = {
    "to double": (["1"], ["2", "2.5", "3.5"], "bigint to double", 3),
    "a code": (["1"], ["2", "3", "007"], "bigint to string", 4),
    "a code past a fraction": (["1"], ["2.5", "007"], "bigint to string", 3),
}


@pytest.mark.parametrize(("old", "new", "change", "row"), WIDENINGS.values(), ids=list(WIDENINGS))
@pytest.mark.parametrize("entering", [True, False])
def test_widening_names_the_column_and_the_first_row(old, new, change, row, entering):
    assert admitted(table(value=old), table(value=new), entering=entering) == [
        f"Column value widens from {change} for the whole folder, "
        f"because of the value in row {row}."
    ]


@pytest.mark.parametrize(("old", "new"), [("1.5", "2"), ("x", "2"), ("", "2"), ("2", "")])
def test_no_warning_when_nothing_widens(old, new):
    assert admitted(table(value=[old]), table(value=[new])) == []


@pytest.mark.parametrize(
    ("typed", "open_value", "setting"),
    [("2024-01-31", "01/02/2024", "date_order"), ("5", "1,234", "decimal")],
)
def test_unsettled_values_fail_only_against_a_typed_column(typed, open_value, setting):
    error = refusal(table(value=[typed]), table(value=[open_value]))
    assert error.code == setting
    assert setting in error.message
    assert open_value not in error.message
    assert admitted(table(value=["text"]), table(value=[open_value])) == []


def test_under_a_contract_undeclared_columns_come_go_and_widen():
    terms = contract("id int")
    assert admitted("id,a,b\n1,1,x\n", "id,a,c\n1,07,z\n", terms=terms) == [
        "Columns of earlier files are missing, and null in its rows: b.",
        "Column a widens from bigint to string for the whole folder, "
        "because of the value in row 2.",
    ]


def test_strict_contract_with_no_model_keeps_the_first_columns():
    terms = contract(schema_policy={"evolution": "strict"})
    assert admitted("a,b\n1,x\n", "a,b\n2,y\n", terms=terms) == []
    assert refusal("a,b\n1,x\n", "a,c\n2,y\n", terms=terms).code == "other_columns"


def test_contract_applies_even_to_a_file_that_is_already_in():
    terms = contract("id int", schema_policy={"evolution": "strict"})
    assert "Unexpected: b." in refusal("id,b\n1,x\n", terms=terms, entering=False).message


def test_merge_needs_its_key_column_under_any_policy():
    terms = contract(
        "id int", "a string", primary_key=["id"], materialization={"strategy": "merge"}
    )
    assert "ident may be id" in refusal("ident,a\n1,x\n", terms=terms).message


def test_column_that_could_be_taken_for_a_field_is_refused():
    assert "line_1" in refusal("line1,line_1\n1,2\n", terms=contract("line_1 int")).message


def test_column_may_not_take_the_name_of_a_lineage_column():
    terms = contract("id int", lineage={"enabled": True, "source_column_name": "origin"})
    assert "origin" in refusal("id,origin\n1,x\n", terms=terms).message
