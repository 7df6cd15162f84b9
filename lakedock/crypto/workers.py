"""What Spark's Python workers run. Each call reads its secret from the worker's environment."""

import hashlib
import hmac

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.crypto.fernet import ColumnCipher
from lakedock.crypto.keys import SecretRef


def decrypt(key: SecretRef, tokens: pa.Array) -> pa.Array:
    return ColumnCipher(key.read_on_worker()).decrypt(tokens)


def encrypt(key: SecretRef, label: bytes, joinable: bool, values: pa.Array) -> pa.Array:
    return ColumnCipher(key.read_on_worker()).encrypt(values, label, joinable=joinable)


def hash_tokens(key: SecretRef, salt: SecretRef, tokens: pa.Array) -> pa.Array:
    return salted_hash(salt, decrypt(key, tokens))


def keyed_hash(key: SecretRef, values: pa.Array) -> pa.Array:
    derived = hmac.digest(key.read_on_worker(), b"lakedock row key", "sha256")
    hashes = [
        hashlib.blake2s(each, key=derived, digest_size=16).hexdigest()
        for each in values.cast(pa.large_binary()).to_pylist()
    ]
    return pa.array(hashes, pa.string())


def salted_hash(salt: SecretRef, values: pa.Array) -> pa.Array:
    prefix = salt.read_on_worker()
    distinct = pc.dictionary_encode(values.cast(pa.large_binary()))
    hashes = [hashlib.sha256(prefix + each).hexdigest() for each in distinct.dictionary.to_pylist()]
    return pa.array(hashes, pa.string()).take(distinct.indices)
