"""Runs the decryption recipes of docs/personal-data.md exactly as they are printed."""

import polars as pl
import pyarrow as pa
import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Masking, PersonalField, Protection
from lakedock.crypto.batches import BatchEncryptor
from tests.support.personal import documented_code

VALUES = ["zoë@example.com", "", None]
PYTHON, POLARS, PYSPARK = documented_code("python")


def tokens():
    encrypt = BatchEncryptor(Protection((PersonalField("email", Masking.ENCRYPT),)))
    return encrypt(pa.record_batch({"email": VALUES}))["email"].to_pylist()


def run(recipe, **names):
    exec(recipe, names)
    return names


@pytest.fixture
def own_key(monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "clé secrète")


def test_python(own_key):
    assert list(map(run(PYTHON)["decrypt"], tokens())) == VALUES


def test_polars(own_key):
    names = run(PYTHON + POLARS, frame=pl.DataFrame({"email": tokens()}))
    assert names["clear"]["email"].to_list() == VALUES


def test_pyspark(spark):
    frame = spark.createDataFrame([[token] for token in tokens()], "email string").coalesce(1)
    names = run(PYTHON + PYSPARK, frame=frame)
    assert [row.email for row in names["clear"].collect()] == VALUES


def test_the_example_contract_masks_what_the_log_line_says():
    [text] = documented_code("yaml")
    assert protection_of(load_contract(text)).describe() == (
        "Masking email (encrypt), phone (partial), tax_id (hash). "
        "Bronze and quarantine are encrypted under LAKELOGIC_PII_KEY_ACME."
    )
