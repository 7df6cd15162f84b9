"""Fernet tokens, a whole Arrow column at a time.

A token is `enc:` and the URL-safe Base64 of: version, label, IV, AES-128-CBC blocks, HMAC.
The label sits where Fernet keeps a time. Values with the same number of blocks form a matrix,
one row each, so that AES and Base64 each take one call for all of them.
"""

import hashlib
import os
from collections.abc import Callable
from hmac import compare_digest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pybase64
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from lakedock.crypto.keys import SecretError

PREFIX = "enc:"
LABEL = slice(1, 9)

_VERSION = b"\x80"
_BLOCK = 16
_IV_AT = 9
_BLOCKS_AT = _IV_AT + _BLOCK
_MAC = 32
_CMAC_POLYNOMIAL = 2**128 + 0x87
_PADDINGS = [bytes([n]) * n for n in range(_BLOCK + 1)]

Matrix = NDArray[np.uint8]


def fernet_key(secret: bytes) -> bytes:
    """Derive the key in the form that the standard `Fernet` class takes."""
    return pybase64.urlsafe_b64encode(hashlib.sha256(secret).digest())


class ColumnCipher:
    """Encrypts and decrypts string columns. Null stays null, and an empty cell stays empty."""

    def __init__(self, secret: bytes) -> None:
        key = hashlib.sha256(secret).digest()
        self._signer = hmac.HMAC(key[:16], hashes.SHA256())
        self._aes = algorithms.AES(key[16:])
        derive = hmac.HMAC(key, hashes.SHA256())
        derive.update(b"lakedock iv")
        self._iv_aes = algorithms.AES(derive.finalize())

    def encrypt(self, values: pa.Array, label: bytes, *, joinable: bool) -> pa.Array:
        """Joinable tokens are equal for equal values and labels. Others get a random IV."""
        if joinable:
            distinct = pc.dictionary_encode(values)
            return self._encrypt(distinct.dictionary, label, joinable).take(distinct.indices)
        return self._encrypt(values, label, joinable)

    def decrypt(self, tokens: pa.Array) -> pa.Array:
        """Authenticate and decrypt every token of a column. One that fails raises SecretError."""
        tokens = tokens.cast(pa.large_binary())
        return _by_size(tokens, _lengths(tokens), self._decrypt_matrix)

    def _encrypt(self, values: pa.Array, label: bytes, joinable: bool) -> pa.Array:
        values = values.cast(pa.large_binary())
        lengths = _lengths(values)
        padding = _BLOCK - lengths % _BLOCK
        paddings = pa.array(_PADDINGS, values.type)
        padded = pc.binary_join_element_wise(values, paddings.take(padding), paddings[0])
        sizes = np.where(lengths > 0, lengths + padding, 0)
        return _by_size(padded, sizes, lambda plain: self._encrypt_matrix(plain, label, joinable))

    def _encrypt_matrix(self, plain: Matrix, label: bytes, joinable: bool) -> pa.Array:
        count, size = plain.shape
        signed = _BLOCKS_AT + size
        padding = _base64_padding(signed)
        # Three bytes before each token become the four characters where its prefix goes.
        framed = np.zeros((count, 3 + signed + _MAC + padding), np.uint8)
        raw = framed[:, 3:]
        raw[:, :_IV_AT] = _bytes(_VERSION + label)
        if joinable:
            # The IV depends on the label, so equal values of different groups look unrelated.
            labels = np.tile(_bytes(label.ljust(_BLOCK, b"\0")), (count, 1))
            ivs = _cmacs(self._iv_aes, np.hstack([labels, plain]))
        else:
            ivs = _bytes(os.urandom(count * _BLOCK)).reshape(count, _BLOCK)
        raw[:, _IV_AT:_BLOCKS_AT] = ivs
        _encrypt_cbc(self._aes, plain, ivs, raw[:, _BLOCKS_AT:signed])
        raw[:, signed : signed + _MAC] = _macs(self._signer, raw[:, :signed])

        text = _bytes(pybase64.urlsafe_b64encode(framed.data)).reshape(count, -1).copy()
        text[:, : len(PREFIX)] = _bytes(PREFIX.encode())
        text[:, text.shape[1] - padding :] = ord("=")
        return _strings(text, np.full(count, text.shape[1]))

    def _decrypt_matrix(self, text: Matrix) -> pa.Array:
        count, width = text.shape
        size = ((width - len(PREFIX)) // 4 * 3 - _BLOCKS_AT - _MAC) // _BLOCK * _BLOCK
        if size <= 0 or width % 4 or (text[:, : len(PREFIX)] != _bytes(PREFIX.encode())).any():
            raise _unreadable()
        signed = _BLOCKS_AT + size
        encoded = text[:, len(PREFIX) :].copy()
        encoded[:, encoded.shape[1] - _base64_padding(signed) :] = ord("A")
        try:
            raw = _bytes(pybase64.b64decode(encoded.data, b"-_", validate=True)).reshape(count, -1)
        except ValueError:
            raise _unreadable() from None
        macs = _macs(self._signer, raw[:, :signed])
        if not compare_digest(macs.tobytes(), raw[:, signed : signed + _MAC].tobytes()):
            raise _unreadable()

        block_cipher = Cipher(self._aes, modes.ECB()).decryptor()
        mixed = _bytes(block_cipher.update(raw[:, _BLOCKS_AT:signed].tobytes()))
        plain = mixed.reshape(count, size) ^ raw[:, _IV_AT : signed - _BLOCK]
        padding = plain[:, -1].astype(np.int64)
        if padding.min() < 1 or padding.max() > _BLOCK:
            raise _unreadable()
        lengths = size - padding
        return _strings(plain[np.arange(size) < lengths[:, None]], lengths)


def _by_size(
    cells: pa.Array, sizes: NDArray[np.int64], convert: Callable[[Matrix], pa.Array]
) -> pa.Array:
    """Convert the cells of each size as one matrix. Those of size 0 are empty or null."""
    parts = [pa.array(["", None], pa.string())]
    positions = cells.is_null().to_numpy(zero_copy_only=False).astype(np.int64)
    done = len(parts[0])
    order = np.argsort(sizes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if len(rows) and (size := int(sizes[rows[0]])):
            data = np.frombuffer(cells.take(rows).buffers()[2], np.uint8, len(rows) * size)
            parts.append(convert(data.reshape(len(rows), size)))
            positions[rows] = np.arange(done, done + len(rows))
            done += len(rows)
    return pa.concat_arrays(parts).take(positions)


def _encrypt_cbc(aes: algorithms.AES, plain: Matrix, ivs: Matrix, out: Matrix) -> None:
    """Encrypt each row: block by block across all rows, or row by row if they are few."""
    count, size = plain.shape
    if count < size // _BLOCK:
        for row in range(count):
            cbc = Cipher(aes, modes.CBC(ivs[row].tobytes())).encryptor()
            out[row] = _bytes(cbc.update(plain[row].tobytes()))
        return
    block_cipher, previous = Cipher(aes, modes.ECB()).encryptor(), ivs
    for at in range(0, size, _BLOCK):
        mixed = plain[:, at : at + _BLOCK] ^ previous
        previous = _bytes(block_cipher.update(mixed.tobytes())).reshape(count, _BLOCK)
        out[:, at : at + _BLOCK] = previous


def _cmacs(aes: algorithms.AES, rows: Matrix) -> Matrix:
    """Compute AES-CMAC (RFC 4493) for rows of whole blocks. An HMAC would need a call per row."""
    encrypted_zero = int.from_bytes(Cipher(aes, modes.ECB()).encryptor().update(bytes(_BLOCK)))
    subkey = (encrypted_zero << 1) ^ (encrypted_zero >> 127) * _CMAC_POLYNOMIAL
    blocks = rows.copy()
    blocks[:, -_BLOCK:] ^= _bytes(subkey.to_bytes(_BLOCK))
    _encrypt_cbc(aes, blocks, np.zeros((len(rows), _BLOCK), np.uint8), blocks)
    return blocks[:, -_BLOCK:]


def _macs(keyed: hmac.HMAC, rows: Matrix) -> Matrix:
    macs = []
    for row in rows.view(f"V{rows.shape[1]}")[:, 0].tolist():
        mac = keyed.copy()
        mac.update(row)
        macs.append(mac.finalize())
    return _bytes(b"".join(macs)).reshape(-1, _MAC)


def _base64_padding(signed: int) -> int:
    """Count the zero bytes that align the next row for Base64. Each is later replaced by `=`."""
    return -(signed + _MAC) % 3


def _lengths(cells: pa.Array) -> NDArray[np.int64]:
    return np.asarray(pc.binary_length(cells).fill_null(0), np.int64)


def _bytes(data: bytes) -> Matrix:
    return np.frombuffer(data, np.uint8)


def _strings(data: Matrix, lengths: NDArray[np.int64]) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pa.StringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pa.py_buffer(data))


def _unreadable() -> SecretError:
    return SecretError(
        "A stored personal value does not open with this key. An admin must restore the key "
        "that the folder was loaded with or, if the table was altered, reprocess its files."
    )
