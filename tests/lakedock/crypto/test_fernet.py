import base64
import hashlib
import hmac

import pyarrow as pa
import pytest
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives import cmac, padding
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from hypothesis import given, settings
from hypothesis import strategies as st

from lakedock.crypto import PersonalField, SecretError
from lakedock.crypto.fernet import ColumnCipher

SECRET = b"correct horse"
STOCK = Fernet(base64.urlsafe_b64encode(hashlib.sha256(SECRET).digest()))
LABEL = PersonalField("email", groups=("hr",)).label
EDGES = [None, "", " ", "a", "\0", "\x10" * 16, "é" * 8, "long " * 4000] + [
    "x" * length for length in range(1, 70)
]


def encrypt(values, *, secret=SECRET, label=LABEL, joinable=True):
    cipher = ColumnCipher(secret)
    return cipher.encrypt(pa.array(values, pa.string()), label, joinable=joinable).to_pylist()


def decrypt(tokens, secret=SECRET):
    return ColumnCipher(secret).decrypt(pa.array(tokens, pa.string())).to_pylist()


def stock_decrypt(tokens):
    return [token and STOCK.decrypt(token.removeprefix("enc:")).decode() for token in tokens]


@pytest.mark.parametrize("joinable", [True, False])
@pytest.mark.parametrize("values", [EDGES, EDGES * 5, [], [None], [""]], ids=len)
def test_stock_fernet_and_our_own_code_decrypt_our_tokens(values, joinable):
    tokens = encrypt(values, joinable=joinable)
    assert all(token.startswith("enc:g") for token in tokens if token)
    assert stock_decrypt(tokens) == values
    assert decrypt(tokens) == values


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text(max_size=60)), st.booleans())
def test_any_text_comes_back(values, joinable):
    tokens = encrypt(values, joinable=joinable)
    assert stock_decrypt(tokens) == decrypt(tokens) == values


def test_tokens_of_stock_fernet_decrypt():
    values = [value for value in EDGES if value]
    assert decrypt(["enc:" + STOCK.encrypt(value.encode()).decode() for value in values]) == values


def test_a_slice_of_a_column_is_read_from_its_own_start():
    cipher = ColumnCipher(SECRET)
    tokens = cipher.encrypt(pa.array(["a", "b", None, "d"]).slice(1), LABEL, joinable=False)
    assert cipher.decrypt(tokens.slice(1)).to_pylist() == [None, "d"]


def test_a_joinable_token_does_not_depend_on_its_neighbours():
    value = "v" * 50
    assert encrypt([value])[0] == encrypt([f"{n:050}" for n in range(9)] + [value])[-1]


@pytest.mark.parametrize("secret", [b"key %d" % number for number in range(8)])
def test_a_joinable_iv_is_the_stock_cmac_of_the_label_and_the_padded_value(secret):
    """Stored tokens join with new ones only for as long as this holds."""
    key = hmac.digest(hashlib.sha256(secret).digest(), b"lakedock iv", "sha256")
    values = [value for value in EDGES if value]
    for value, token in zip(values, encrypt(values, secret=secret), strict=True):
        padder, mac = padding.PKCS7(128).padder(), cmac.CMAC(AES(key))
        mac.update(LABEL + bytes(8) + padder.update(value.encode()) + padder.finalize())
        assert base64.urlsafe_b64decode(token[4:])[9:25] == mac.finalize()


def test_other_groups_or_another_key_leave_no_likeness():
    def iv_and_blocks(**options):
        return base64.urlsafe_b64decode(encrypt(["ann"], **options)[0][4:])[9:-32]

    other_label = PersonalField("email", groups=("finance",)).label
    bodies = [iv_and_blocks(), iv_and_blocks(label=other_label), iv_and_blocks(secret=b"other")]
    assert len({body[:16] for body in bodies}) == len({body[16:] for body in bodies}) == 3


def test_other_tokens_differ_every_time():
    assert len({*encrypt(["a", "a"], joinable=False), *encrypt(["a"], joinable=False)}) == 3


@pytest.mark.parametrize("stored", ["ann@example.com", "x" * 104, "enc:" + "A" * 100])
def test_what_is_not_a_token_is_refused_without_being_quoted(stored):
    with pytest.raises(SecretError) as raised:
        decrypt([stored])
    assert stored not in str(raised.value)


@pytest.mark.parametrize("place", [10, 20, 40, 70])  # The label, the IV, the text and the MAC.
def test_one_altered_token_among_many_of_its_length_is_refused(place):
    tokens = encrypt([f"value {number}" for number in range(5)])
    tokens[3] = (
        tokens[3][:place] + ("B" if tokens[3][place] == "A" else "A") + tokens[3][place + 1 :]
    )
    with pytest.raises(SecretError):
        decrypt(tokens)


def test_another_key_is_refused():
    with pytest.raises(SecretError, match="does not open with this key"):
        decrypt(encrypt(["ann"]), secret=b"other")
