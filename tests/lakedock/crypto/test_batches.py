import pyarrow as pa
import pytest

from lakedock.crypto import Masking, PersonalField, Protection, SecretError
from lakedock.crypto.batches import BatchEncryptor, check_personal_columns
from lakedock.crypto.fernet import ColumnCipher
from lakedock.errors import FileError
from lakedock.readers.columns import name_columns

PROTECTION = Protection(
    (PersonalField("e_mail", Masking.ENCRYPT), PersonalField("phone", Masking.HASH)), "acme"
)
BATCH = pa.record_batch(
    {
        "id": ["1", "2", None],
        "email": ["a@x.org", "a@x.org", None],
        "phone": ["555", "555", None],
        "_ROW_ID": [2, 3, 4],
        "_error": [None, None, "Too many cells."],
        "_source_input": [None, None, "3,b@x.org,556,extra"],
    }
)


def test_only_personal_columns_and_the_source_input_are_encrypted(monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY_ACME", "secret")
    sealed = BatchEncryptor(PROTECTION)(BATCH)

    assert sealed.schema == BATCH.schema
    for name in ("id", "_ROW_ID", "_error"):
        assert sealed[name] == BATCH[name]
    for name in ("email", "phone", "_source_input"):
        assert ColumnCipher(b"secret").decrypt(sealed[name]) == BATCH[name]
    assert sealed["email"][0] == sealed["email"][1]
    assert sealed["phone"][0] != sealed["phone"][1]


def test_a_named_key_never_falls_back_to_the_default_one(monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "secret")
    monkeypatch.setenv("LAKELOGIC_PII_KEY_ACME", "")
    with pytest.raises(SecretError, match="LAKELOGIC_PII_KEY_ACME is not set"):
        BatchEncryptor(PROTECTION)


REFUSED = {
    "renamed": (["Contact", "phone"], {}),
    "values in place of a header": (["ann@x.org", "555"], {}),
    "a value joined to the header": (["email ann@x.org", "phone"], {}),
    "aliased away": (["email", "phone"], {"email": "contact"}),
    "swapped by aliases": (["Émail", "note", "phone"], {"email": "note", "note": "email"}),
    "twice": (["email", "EMAIL", "phone"], {}),
    "twice but for an underscore": (["email", "E-mail", "phone"], {}),
    "twice through an alias": (["email", "Contact", "phone"], {"Contact": "email"}),
}
ACCEPTED = {
    "another spelling": (["E-Mail", "PHONE"], {}),
    "aliased to the field": (["Contact", "phone"], {"Contact": "e_mail"}),
    "a numbered header of its own": (["email", "phone", "Phone 2"], {}),
    "from one personal field to another": (
        ["email", "phone"],
        {"email": "phone", "phone": "email"},
    ),
}


@pytest.mark.parametrize(("headers", "aliases"), REFUSED.values(), ids=list(REFUSED))
def test_columns_that_could_bypass_a_mask_fail_the_file(headers, aliases):
    with pytest.raises(FileError, match="column e_mail") as raised:
        check_personal_columns(name_columns(headers, aliases), PROTECTION)
    assert "ann" not in raised.value.message


@pytest.mark.parametrize(("headers", "aliases"), ACCEPTED.values(), ids=list(ACCEPTED))
def test_columns_that_are_masked_pass(headers, aliases):
    assert check_personal_columns(name_columns(headers, aliases), PROTECTION) is None


def test_a_generated_field_may_be_absent():
    protection = Protection((PersonalField("admitted_at", generated=True),))
    assert check_personal_columns(name_columns(["id"]), protection) is None
