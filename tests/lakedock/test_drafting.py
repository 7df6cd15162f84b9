from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.name_hints import personal_meaning
from lakedock.drafting import extend_contract, infer_from_file
from lakedock.ingest import ingest
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderColumn
from spark_jobs import apply_contract
from tests.support.contract_text import field_of, with_fields

REAL = Path(__file__).parents[3] / "shared" / "inputs" / "real"


def inferred(tmp_path, header, rows):
    path = tmp_path / "Orders 2024.csv"
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return load_contract(infer_from_file(path))


def test_a_draft_is_as_strict_as_the_file_allows(tmp_path):
    rows = [
        f"{n},{'NO' if n % 2 else 'null'},{n - 5}.5,2024-01-02T03:04:05Z,True,"
        f"a{n}@example.com,{'x' * (n % 2)}"
        for n in range(50)
    ]
    contract = inferred(tmp_path, "Order ID,Answer,Net: kg,At,Paid,Sent to,Note", rows)
    types = [str(field.type) for field in contract.fields]
    assert types == ["bigint", "string", "double", "timestamp", "boolean", "string", "string"]
    assert [field.name for field in contract.fields if not field.required] == ["note"]
    assert (contract.dataset, contract.primary_key) == ("orders_2024", ("order_id",))
    assert (contract.policy.evolution, contract.warnings) == ("strict", ())
    assert field_of(contract, "answer").hints.values == ("NO", "null")
    assert field_of(contract, "net_kg").description == "Net: kg"
    assert [field.hints.minimum for field in contract.fields[:3]] == ["0", None, None]
    assert list(contract.personal_fields) == ["sent_to"]


def test_a_draft_holds_no_value_of_a_personal_field(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("n,Last name\n" + "1,Marker\n2,Other\n" * 50)
    assert "Marker" not in infer_from_file(path)


def test_one_impossible_day_leaves_a_column_as_text(tmp_path):
    contract = inferred(tmp_path, "id,at", ["1,2024-01-31 10:00", "1,2023-02-30 10:00"])
    assert (str(field_of(contract, "at").type), contract.primary_key) == ("string", ())


def test_a_file_without_rows_requires_nothing(tmp_path):
    contract = inferred(tmp_path, "id,total", [])
    assert (len(contract.fields), contract.rules) == (2, ())


@pytest.mark.parametrize(
    ("name", "is_personal"),
    [
        *((name, True) for name in ("email", "firstname", "home_phone_2", "dob", "ssn", "iban")),
        *((name, False) for name in ("email_sent_at", "hotel", "product_name", "zip", "ship")),
    ],
)
def test_personal_fields_are_guessed_from_whole_words(name, is_personal):
    assert bool(personal_meaning(name)) is is_personal


def test_a_draft_for_a_folder_keeps_masked_what_is_masked():
    field = (
        "name: note, pii: true, masking: partial, masking_format: '{last2}', security_groups: [g]"
    )
    current = load_contract(text := with_fields(field, rest="pii_key: acme"))
    columns = [
        FolderColumn(key=name, name=name, header=name, type=kind, rule_type=kind, comment=name)
        for name, kind in (("note", "string"), ("email", "string"), ("total", "decimal(9,2)"))
    ]
    draft = load_contract(extend_contract(text, current, columns))
    assert draft.personal_fields.keys() == {"note", "email"}
    assert (draft.personal_fields["note"], draft.pii_key) == (
        current.personal_fields["note"],
        "ACME",
    )
    assert str(field_of(draft, "total").type) == "decimal(9,2)"


KEYED = """
primary_key: [email]  # It looks personal.
materialization: {strategy: merge}
schema_policy: {unknown_fields: allow}
model:
  fields:
    - {name: Email}
    - {name: price, type: decimal(9,2), min: 0.50}
    - {name: code, accepted_values: [007, NO, 12:30, "a, b", 'null']}
quality:
  row_rules: [{name: cheap, sql: "price < 100"}]
  dataset_rules: [{unique: email}]
"""


def test_a_draft_for_a_folder_keeps_the_key_and_the_rules_in_effect():
    types = {"email": "string", "price": "decimal(9,2)", "code": "string", "n": "bigint"}
    columns = [
        FolderColumn(key=name, name=name, header=name, type=kind, rule_type=kind, comment=name)
        for name, kind in types.items()
    ]
    current = load_contract(KEYED)
    draft = load_contract(text := extend_contract(KEYED, current, columns))

    assert {field.name: str(field.type) for field in draft.fields} == types
    assert (draft.primary_key, draft.strategy, draft.policy) == (
        ("email",),
        "merge",
        current.policy,
    )
    assert [rule.message for rule in draft.rules] == [rule.message for rule in current.rules]
    assert draft.dataset_rules == current.dataset_rules
    assert len(draft.rules) == 4
    assert extend_contract(commented := f"{text}# Mine", draft, columns) == commented


@pytest.mark.skipif(not REAL.is_dir(), reason="needs ../shared/inputs")
@pytest.mark.parametrize(
    "name",
    [
        "metro_area_counties.xlsx",
        "online_retail_one_day.csv",
        pytest.param("hospital_general_information.csv", marks=pytest.mark.soak),
    ],
)
def test_a_real_file_passes_its_draft(spark, tmp_path, name):
    contract = load_contract(infer_from_file(REAL / name))
    with ingest(REAL / name, name, ReadingSettings()) as table:
        records = pa.Table.from_batches(table.batches())
        columns = [column.name for column in table.profile().columns]
    rows = records.filter(records["_error"].is_null()).select(columns)
    pq.write_table(rows, tmp_path / "rows.parquet")

    _, rejected = apply_contract(spark.read.parquet(str(tmp_path)), contract)

    assert len(rows) > 1000
    assert len(contract.rules) > 5
    assert rejected.count() == 0
