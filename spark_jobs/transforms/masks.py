"""Columns that decrypt and mask personal fields.

No secret is ever part of a plan: the Arrow UDFs carry a variable's name and a fingerprint, and
read the value on the worker. Spark runs a UDF for every row even inside `when`, so rows that
need no work are passed to it as nulls.
"""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
from pyspark.errors import PythonException
from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.crypto import (
    FORMAT_TOKEN,
    REDACTED,
    SALT_VARIABLE,
    Masking,
    PersonalField,
    Protection,
    workers,
)
from lakedock.crypto.keys import SecretError, SecretRef

_ADDRESS = r"\A[^@\s]+@[^@\s]+\z"
_FEWEST_DIGITS = 7
_WORKERS_ERROR = re.compile(
    rf"^\s*{re.escape(SecretError.__module__)}\.{SecretError.__name__}: (.+)$", re.MULTILINE
)


def decrypt(tokens: Column, protection: Protection) -> Column:
    """The text as it was sent, from a personal column of bronze or from `_source_input`."""
    return _on_workers(partial(workers.decrypt, SecretRef.of(protection.key_variable)), tokens)


def seal(text: Column, column: str, protection: Protection) -> Column:
    """A personal column as bronze and quarantine hold it, for rows that no reader encrypted."""
    field = _field(protection, column)
    key = SecretRef.of(protection.key_variable)
    return _on_workers(partial(workers.encrypt, key, field.label, field.joinable), text)


def mask(
    value: Column, column: str, protection: Protection, sent: tuple[Column, Column] | None = None
) -> Column:
    """What silver holds for a cleaned, typed `value`. It is always text, and null stays null.

    `sent` is the row's decrypted text and its bronze token. Where cleaning changed nothing, an
    `encrypt` field keeps that token, which saves encrypting it again.
    """
    field, text = _field(protection, column), value.cast("string")
    match field.masking:
        case Masking.REDACT:
            return F.when(text.isNotNull(), F.lit(REDACTED))
        case Masking.NULLIFY:
            return F.lit(None).cast("string")
        case Masking.HASH:
            return _on_workers(partial(workers.salted_hash, SecretRef.of(SALT_VARIABLE)), text)
        case Masking.PARTIAL if field.masking_format:
            return _formatted(text, field.masking_format)
        case Masking.PARTIAL:
            return _partial(text)
        case Masking.ENCRYPT if sent is not None:
            sent_text, token = sent
            unchanged = text.eqNullSafe(sent_text) & text.isNotNull()
            return F.when(unchanged, token).otherwise(
                seal(F.when(~unchanged, text), column, protection)
            )
        case Masking.ENCRYPT:
            return seal(text, column, protection)


def mask_as_sent(token: Column, column: str, protection: Protection) -> Column | None:
    """`mask` straight from the bronze token, for text that cleaning is known to leave as it is.

    It saves a trip to Python's workers. None if this field's mask has no such shortcut.
    """
    token = F.when(token != "", token)
    match _field(protection, column).masking:
        case Masking.ENCRYPT:
            return token
        case Masking.HASH:
            secrets = SecretRef.of(protection.key_variable), SecretRef.of(SALT_VARIABLE)
            return _on_workers(partial(workers.hash_tokens, *secrets), token)
        case _:
            return None


def keyed_hash(text: Column, protection: Protection) -> Column:
    """32 hex digits that nobody can work out, or test a guess against, without the key."""
    return _on_workers(partial(workers.keyed_hash, SecretRef.of(protection.key_variable)), text)


def in_parents_form(value: Column, column: str, parent: Protection) -> Column | None:
    """A clear `value` as a parent's gold holds it in `column`: clear, hashed or encrypted.

    None if the parent's mask cannot tell values apart, so that no comparison is possible.
    """
    field = parent.field_for(column)
    if field is None:
        return value
    if field.masking.is_one_to_one:
        return mask(value, column, parent)
    return None


def secret_error_in(error: BaseException) -> SecretError | None:
    """A worker's refusal of its key or salt, if that is why a Spark job failed."""
    # Only a worker's traceback is searched, since other errors can quote a vendor's text.
    found = _WORKERS_ERROR.search(str(error)) if isinstance(error, PythonException) else None
    return SecretError(found[1]) if found else None


def _field(protection: Protection, column: str) -> PersonalField:
    if (field := protection.field_for(column)) is None:
        raise KeyError(f"{column} is not a personal field")
    return field


def _on_workers(work: partial[pa.Array], text: Column) -> Column:
    def personal_data(values: pa.Array) -> pa.Array:
        return work(values)

    # PySpark 4.1 has this function, but its type stubs do not.
    udf: Callable[[Column], Column] = F.arrow_udf(personal_data, "string")  # type: ignore[attr-defined]
    return udf(text)


def _partial(text: Column) -> Column:
    length = F.length(text)
    first = F.substring(text, 1, 1)
    digits = F.regexp_replace(text, "[^0-9]+", "")
    # A name of one letter would be shown whole.
    initial = F.when(F.instr(text, "@") > 2, first).otherwise(F.lit(""))
    address = F.concat(initial, F.lit("***@"), F.substring_index(text, "@", -1))
    number = F.concat(F.lit("***-***-"), F.substring(digits, -4, 4))
    ends = F.concat(first, F.repeat(F.lit("*"), length - 2), F.substring(text, -1, 1))
    # The cheap test of each pair comes first, and spares most values a regular expression.
    return (
        F.when(text.contains("@") & text.rlike(_ADDRESS), address)
        .when((length >= _FEWEST_DIGITS) & (F.length(digits) >= _FEWEST_DIGITS), number)
        .when(length > 2, ends)
        .otherwise(_stars(text))
    )


def _formatted(text: Column, masking_format: str) -> Column:
    domain = F.when(text.contains("@"), F.substring_index(text, "@", -1)).otherwise(F.lit(""))
    pieces, first, last = [], 0, 0
    for place, part in enumerate(FORMAT_TOKEN.split(masking_format)):
        if place % 2 == 0:
            pieces.append(F.lit(part))
        elif part == "domain":
            pieces.append(domain)
        elif part.startswith("first"):
            first = max(first, count := int(part[-1]))
            pieces.append(F.substring(text, 1, count))
        else:
            last = max(last, count := int(part[-1]))
            pieces.append(F.right(text, F.lit(count)))
    from_end = F.lit(last)
    if "{domain}" in masking_format:
        # Whoever sees a domain knows of the @ before it.
        from_end = F.greatest(from_end, F.when(text.contains("@"), F.length(domain) + 1))
    hides_something = F.length(text) > from_end + first
    return F.when(hides_something, F.concat(*pieces)).otherwise(_stars(text))


def _stars(text: Column) -> Column:
    return F.repeat(F.lit("*"), F.length(text))
