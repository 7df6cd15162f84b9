"""Turns the values that a query compares with masked columns into tokens."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
from cryptography.fernet import Fernet
from sqlalchemy.orm import Session

from lakedock.contracts.expressions.terms import Kind
from lakedock.contracts.literals import kind_of
from lakedock.crypto import SALT_VARIABLE, Masking, SecretError, workers
from lakedock.crypto.decryption import Opener
from lakedock.crypto.fernet import PREFIX, ColumnCipher, fernet_key
from lakedock.crypto.keys import SecretRef, read_secret
from lakedock.sql.personal.constants import Constant, spell
from lakedock.sql.personal.operations import Lookup, refusal
from lakedock.sql.personal.values import Mask
from lakedock.types import STRING, type_named
from registry_schema import PiiKey

# A sealed value is encrypted with its kind, so that a later build can spell it as the field then
# needs. Its IV is random, so it does not show which rows it matches.
SEALED_PREFIX = "sealed:"
SEALED = re.compile(rf"{SEALED_PREFIX}g[\w=-]{{90,}}")
_TOKEN = re.compile(rf"{PREFIX}g[\w=-]{{90,}}")
_HASH = re.compile("[0-9a-f]{64}")
_EXAMPLES = {
    Kind.TEXT: "text in single quotes",
    Kind.NUMBER: "a number such as 1234.5",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "a date such as 2025-01-31",
    Kind.TIMESTAMP: "a time such as 2025-01-31 14:30:00",
}


class Replacement(NamedTuple):
    constant: Constant
    token: str  # For Trino.
    sealed: str  # For SQL that is kept.


def replacements(
    session: Session,
    lookups: Sequence[Lookup],
    groups: Collection[str],
    author_groups: Collection[str],
    time_zone: str,
) -> Iterator[Replacement]:
    """`groups` are those of the user that the query runs as. An admin may edit another's view."""
    by_masks = defaultdict(list)
    for constant, masks, meets_constants in lookups:
        # A guess that became a hash could otherwise be tested against a hash of any other field.
        if meets_constants and is_stored_form(constant.text):
            raise refusal(
                masks,
                "a copied token or hash can be compared only with the column itself",
                "Put the column alone on one side of the comparison",
            )
        by_masks[masks].append(constant)
    for masks, constants in by_masks.items():
        # The masks match, so any of them has the key and label.
        mask = max(masks, key=lambda each: (each.folder, each.field))
        values = [constant for constant in constants if not _is_token(session, constant, mask)]
        if not values:
            continue
        _require_member(masks, groups)
        if not all(SEALED.fullmatch(constant.text) for constant in values):
            _require_member(masks, author_groups)
        yield from _replace(session, values, mask, masks, time_zone)


def is_stored_form(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text) or _HASH.fullmatch(text))


def seal(session: Session, values: Sequence[tuple[Kind, str]], mask: Mask) -> list[str]:
    cipher, label = ColumnCipher(_secret(session, mask.key, mask)), mask.personal_field.label
    sealed = cipher.encrypt(pa.array(map(json.dumps, values), pa.string()), label, joinable=False)
    return [SEALED_PREFIX + token.removeprefix(PREFIX) for token in sealed.to_pylist()]


def _replace(
    session: Session, constants: list[Constant], mask: Mask, masks: frozenset[Mask], zone: str
) -> Iterator[Replacement]:
    key, label = _secret(session, mask.key, mask), mask.personal_field.label
    opener = _opener(mask, key)
    values = [_unsealed(constant, mask, opener) for constant in constants]
    texts = pa.array([_spelt(kind, text, masks, zone) for kind, text in values], pa.string())
    if mask.masking is Masking.HASH:
        _secret(session, SALT_VARIABLE, mask)
        tokens = workers.salted_hash(SecretRef.of(SALT_VARIABLE), texts)
    else:
        tokens = ColumnCipher(key).encrypt(texts, label, joinable=True)
    sealed = seal(session, values, mask)
    for constant, token, kept in zip(constants, tokens.to_pylist(), sealed, strict=True):
        yield Replacement(
            constant, token, constant.text if SEALED.fullmatch(constant.text) else kept
        )


def _is_token(session: Session, constant: Constant, mask: Mask) -> bool:
    """Whether the constant was copied from this column. Comparing it then tests no guess."""
    if constant.kind is not Kind.TEXT:
        return False
    if mask.masking is Masking.HASH and _HASH.fullmatch(constant.text):
        return True
    if not _TOKEN.fullmatch(constant.text):
        return False
    opener = _opener(mask, _secret(session, mask.key, mask))
    if mask.masking is Masking.HASH or opener.open(constant.text) == constant.text:
        raise refusal(
            [mask],
            "a token of another key or other groups can never equal it",
            "Copy the token from this column",
        )
    return True


def _require_member(masks: frozenset[Mask], groups: Collection[str]) -> None:
    if closed := [mask for mask in masks if not mask.personal_field.opens_for(groups)]:
        raise refusal(
            closed,
            "only members of its security groups may compare it with a value",
            "Ask an admin to put you in one, or filter by another column",
        )


def _unsealed(constant: Constant, mask: Mask, opener: Opener) -> tuple[Kind, str]:
    if not SEALED.fullmatch(constant.text):
        return constant.kind, constant.text
    try:
        kind, text = json.loads(str(opener.open(constant.text.replace(SEALED_PREFIX, PREFIX, 1))))
        return Kind(kind), str(text)
    except (ValueError, TypeError):
        raise refusal(
            [mask],
            "a value that was sealed for another key or other groups cannot be compared with it",
            "Write the value again in place of the sealed text",
        ) from None


def _spelt(kind: Kind, text: str, masks: frozenset[Mask], time_zone: str) -> str:
    types = {type_named(mask.type) or STRING for mask in masks}
    spellings = {spell(kind, text, type_, time_zone) for type_ in types}
    if len(spellings) > 1 or (spelt := spellings.pop()) is None:
        wanted = " or ".join(sorted({_EXAMPLES[kind_of(type_)] for type_ in types}))
        raise refusal(masks, "a value must be of the field's own type", f"Write {wanted}")
    return spelt


def _opener(mask: Mask, key: bytes) -> Opener:
    return Opener({mask.personal_field.label: [Fernet(fernet_key(key))]})


def _secret(session: Session, variable: str, mask: Mask) -> bytes:
    """Raise unless it is the secret that the rows were masked with. Another would match nothing."""
    known = session.get(PiiKey, variable)
    if known and known.retired_at:
        reason = "it cannot be compared with a value now that its key is shredded"
        raise refusal([mask], reason, "Filter by another column")
    try:
        if known is None or known.fingerprint == SecretRef.of(variable).fingerprint:
            return read_secret(variable)
    except SecretError:
        pass
    reason = f"comparing it needs {variable}, which is missing or has changed"
    raise refusal([mask], reason, "Ask an admin to restore it for every service")
