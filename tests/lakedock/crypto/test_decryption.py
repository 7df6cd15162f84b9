import base64

import pyarrow as pa
import pytest
from cryptography.fernet import Fernet

from lakedock.crypto import PersonalField, Protection
from lakedock.crypto.decryption import Opener
from lakedock.crypto.fernet import ColumnCipher, fernet_key

EMAIL = PersonalField("email", groups=("support", "hr"))
SALARY = PersonalField("salary", groups=("finance",))
NOBODYS = PersonalField("diagnosis")


def token(value, field=EMAIL, secret=b"secret"):
    return ColumnCipher(secret).encrypt(pa.array([value]), field.label, joinable=False)[0].as_py()


def relabelled(text, field):
    raw = base64.urlsafe_b64decode(text[4:])
    return "enc:" + base64.urlsafe_b64encode(raw[:1] + field.label + raw[9:]).decode()


@pytest.fixture
def opener():
    return Opener({EMAIL.label: [Fernet(fernet_key(b"secret"))]})


@pytest.mark.parametrize("length", [1, 16, 32])  # No padding, or one or two characters of it.
def test_tokens_open_wherever_a_query_put_them(opener, length):
    clear = "x" * length
    sealed = token(clear)
    shapes = [1, None, [sealed], {"k": [[sealed]], sealed: 2}, f"<{sealed}>, {sealed}{sealed}_a"]
    opened = [1, None, [clear], {"k": [[clear]], clear: 2}, f"<{clear}>, {clear}{clear}_a"]
    assert opener.open(shapes) == opened


SHUT = {
    "other groups": token("90000", SALARY),
    "no groups": token("flu", NOBODYS),
    "another key": token("ann", secret=b"other"),
    "label replaced": relabelled(token("90000", SALARY), EMAIL),
    "cut short": token("a long enough address@example.com")[:-20],
    "not a token": "enc:" + "g" * 120,
}


@pytest.mark.parametrize("text", SHUT.values(), ids=list(SHUT))
def test_other_tokens_stay_shut(opener, text):
    assert opener.open(text) == text
    assert not opener.used


def test_a_token_that_was_sent_as_a_value_opens_only_to_itself(opener):
    stolen = token("ann")
    assert opener.open(token(stolen)) == stolen


def test_a_map_loses_no_entry(opener):
    counts = {token("ann"): 1, token("ann"): 2}
    assert opener.open(counts) == counts


def test_the_order_of_groups_makes_no_difference():
    assert PersonalField("other", groups=("hr", "support", "hr")).label == EMAIL.label


RECORDS = {
    "all fields": ((EMAIL, SALARY), {"hr", "finance"}, True),
    "one field of two": ((EMAIL, SALARY), {"hr", "support"}, False),
    "a field that nobody reads": ((EMAIL, NOBODYS), {"hr"}, False),
    "the only field": ((EMAIL,), {"support"}, True),
    "no group": ((EMAIL,), set(), False),
}


@pytest.mark.parametrize(("fields", "groups", "opens"), RECORDS.values(), ids=list(RECORDS))
def test_a_damaged_record_opens_only_for_a_reader_of_every_field(fields, groups, opens):
    protection = Protection(fields)
    assert (protection.record_label in protection.labels_open_to(groups)) is opens
