"""Missing, changed and retired keys, and columns that would escape their masks."""

import pytest

from lakedock.errors import ConflictError, NotFoundError
from lakedock.intake.shred import shred
from lakedock.names import Layer
from lakedock.registry.db import transaction
from lakedock.sql.result_decryption import RejectDecryptor
from lakedock.storage import raw_store, warehouse_store
from lakedock.storage.catalog import find_table
from registry_schema import Status
from spark_jobs.verify import verify_folder
from tests.support.api import random_code
from tests.support.markers import in_objects
from tests.support.personal import stock_decrypt
from tests.support.pipeline import ACTOR, settings_with, values

FIELDS = """
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support]}
    - {name: tax_id, type: string, pii: true, masking: hash}
"""
FILE = "id,email,tax_id\n1,ann@example.com,T-1\n"


def objects_of(folder):
    schemas = (*Layer, "staging")
    return [key for schema in schemas for key in warehouse_store().list(f"{schema}/{folder.table}")]


@pytest.fixture
def own_key(monkeypatch):
    """The name of a key that only this process has."""
    name = random_code("key").upper()
    monkeypatch.setenv(f"LAKELOGIC_PII_KEY_{name}", "known here, but not to Spark")
    return name


@pytest.mark.parametrize("variable", ["LAKELOGIC_PII_KEY", "LAKELOGIC_PII_SALT"])
@pytest.mark.parametrize(("value", "why"), [("", "is not set"), ("another", "has changed")])
def test_a_missing_or_changed_secret_fails_the_file_and_writes_nothing(
    pipeline, monkeypatch, variable, value, why
):
    folder = pipeline.make_folder(FIELDS)
    monkeypatch.setenv(variable, value)
    file = pipeline.upload(folder, FILE)

    assert (file.status, file.error_code) == (Status.FAILED, "pii_key")
    assert file.error.startswith(f"{variable} {why}")
    assert objects_of(folder) == []


def test_a_contract_whose_key_is_missing_does_not_take_effect(pipeline):
    result = pipeline.set_contract(pipeline.make_folder(), "pii_key: absent" + FIELDS).result
    assert not result["applied"]
    assert result["problems"][0]["error"].startswith("LAKELOGIC_PII_KEY_ABSENT is not set")


def test_a_key_that_spark_lacks_fails_the_file_and_leaves_no_rows(pipeline, own_key):
    folder = pipeline.make_folder(f"pii_key: {own_key}{FIELDS}")
    file = pipeline.upload(folder, FILE)

    assert file.status is Status.FAILED
    assert f"{own_key} is not set on Spark's workers" in file.error
    assert values(Layer.BRONZE, folder, "email") == []


@pytest.fixture(scope="module")
def loaded(pipeline):
    folder = pipeline.make_folder(FIELDS)
    assert pipeline.upload(folder, FILE).status is Status.PROCESSED
    return folder


def test_a_rebuild_says_when_spark_lacks_the_new_key(pipeline, loaded, own_key):
    result = pipeline.set_contract(loaded, f"pii_key: {own_key}{FIELDS}").result
    assert not result["applied"]
    assert "not set on Spark's workers" in result["problems"][0]["error"]


def test_neither_a_header_nor_an_alias_gets_a_value_past_its_mask(pipeline, loaded):
    renamed = pipeline.upload(loaded, "id,contact,tax_id\n2,bob@example.com,T-2\n")
    doubled = pipeline.upload(loaded, "email,Email,tax_id\nbob@example.com,bob@example.com,T-2\n")
    assert {renamed.error_code, doubled.error_code} == {"personal_column"}
    for aliases in ({"email": "contact"}, {"email": "id", "id": "email"}):
        assert not pipeline.set_reading(loaded, aliases=aliases).result["applied"]

    assert pipeline.set_reading(loaded, aliases={"contact": "email"}).result["applied"]
    assert pipeline.fresh(renamed).status is Status.PROCESSED
    emails = {stock_decrypt(token) for (token,) in values(Layer.GOLD, loaded, "email")}
    assert emails == {"ann@example.com", "bob@example.com"}
    for layer in (*Layer, "staging"):
        assert in_objects(warehouse_store(), f"{layer}/{loaded.table}", "@example.com") == []


def test_a_vendors_report_opens_no_token_that_they_put_in_another_column(pipeline, loaded):
    token = values(Layer.GOLD, loaded, "email")[0][0]
    with transaction() as session:
        sent = RejectDecryptor(session, pipeline.fresh(loaded))
    assert sent.open("email", token) == stock_decrypt(token)
    assert sent.open("id", token) == token


def test_shredding_waits_for_work_and_then_retires_the_key_for_good(pipeline, own_key):
    contract = f"pii_key: {own_key}{FIELDS}"
    folder = pipeline.make_folder(contract)
    waiting = pipeline.receive(folder, "wrong,columns\n1,a\n")
    with pytest.raises(ConflictError, match=f"waiting or running in {folder.path}"):
        shred(own_key, actor=ACTOR)
    assert list(raw_store().list(folder.path)) == [waiting.key]

    pipeline.drain(folder)
    assert pipeline.fresh(waiting).error_code == "personal_column"
    assert shred(own_key.lower(), actor=ACTOR).originals == 1
    again = shred(f"LAKELOGIC_PII_KEY_{own_key}", actor=ACTOR)
    assert (again.folders, again.originals) == ([folder.path], 0)
    refused = pipeline.set_contract(pipeline.make_folder(), contract).result
    assert "was shredded" in refused["problems"][0]["error"]


@pytest.mark.parametrize("name", ["", "typo", "LAKELOGIC_PII_SALT"])
def test_only_a_key_in_use_can_be_shredded(loaded, name):
    with pytest.raises(NotFoundError, match="lakedock pii keys"):
        shred(name, actor=ACTOR)


@pytest.mark.parametrize("repeats", ["drop", "keep"])
def test_rows_that_look_alike_are_appended_to_a_large_gold_once(pipeline, repeats):
    folder = pipeline.make_folder("model: {fields: [{name: name, pii: true}]}")
    pipeline.set_reading(folder, repeats=repeats)
    pipeline.upload(folder, "name,paid\nAnn,50\nBob,50\n")
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        pipeline.upload(folder, "name,paid\nAnn,50\nCy,50\nCy,50\nDi,7\n")

    assert (
        find_table(Layer.GOLD, folder.table).current_snapshot().summary.operation.value == "append"
    )
    assert values(Layer.GOLD, folder, "paid").count((50,)) == {"drop": 3, "keep": 4}[repeats]
    assert verify_folder(folder) == []
