"""What a contract says about its personal fields, and the labels that their tokens carry."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from lakedock.crypto.keys import SALT_VARIABLE, key_variable

REDACTED = "***REDACTED***"
FORMAT_TOKEN = re.compile(r"\{(first[1-9]|last[1-9]|domain)\}")


class Masking(StrEnum):
    REDACT = "redact"
    NULLIFY = "nullify"
    HASH = "hash"
    PARTIAL = "partial"
    ENCRYPT = "encrypt"

    @property
    def is_one_to_one(self) -> bool:
        """Whether two masked values are equal only if they were equal before."""
        return self in (Masking.HASH, Masking.ENCRYPT)


@dataclass(frozen=True)
class PersonalField:
    name: str
    masking: Masking = Masking.REDACT
    masking_format: str | None = None
    groups: tuple[str, ...] = ()
    generated: bool = False  # A file may lack a generated field.

    @property
    def label(self) -> bytes:
        return _label(sorted(set(self.groups)))

    @property
    def joinable(self) -> bool:
        return self.masking is Masking.ENCRYPT

    def opens_for(self, groups: Iterable[str]) -> bool:
        return share_a_group(self.groups, groups)


@dataclass(frozen=True)
class Protection:
    """A contract's personal fields and its `pii_key`. It is false if there are none."""

    fields: tuple[PersonalField, ...] = ()
    key_name: str | None = None

    def __bool__(self) -> bool:
        return bool(self.fields)

    @property
    def key_variable(self) -> str:
        return key_variable(self.key_name)

    @property
    def variables(self) -> tuple[str, ...]:
        """The environment variables that a load needs. Bronze always needs the key."""
        if any(field.masking is Masking.HASH for field in self.fields):
            return (self.key_variable, SALT_VARIABLE)
        return (self.key_variable,) if self.fields else ()

    @property
    def record_label(self) -> bytes:
        """The label of `_source_input`, which holds all the fields at once.

        If the fields have different groups, it differs from every field's label. Otherwise
        someone who may read one field could read the others in `_source_input`.
        """
        audiences = sorted({tuple(sorted(set(field.groups))) for field in self.fields})
        return _label(audiences[0] if len(audiences) == 1 else audiences)

    def field_for(self, column: str) -> PersonalField | None:
        """Find the field that a column holds, ignoring underscores and letter case."""
        return next((field for field in self.fields if _key(field.name) == _key(column)), None)

    def labels_open_to(self, groups: Iterable[str]) -> dict[bytes, list[str]]:
        """The labels that a member of `groups` may open, each with the fields that carry it."""
        groups = set(groups)
        readable = [field for field in self.fields if field.opens_for(groups)]
        labels: dict[bytes, list[str]] = {}
        for field in readable:
            labels.setdefault(field.label, []).append(field.name)
        if readable and len(readable) == len(self.fields):
            labels[self.record_label] = [field.name for field in readable]
        return labels

    def describe(self) -> str:
        """One line for a run's log."""
        if not self.fields:
            return "No personal fields to mask."
        masked = ", ".join(f"{field.name} ({field.masking})" for field in self.fields)
        return f"Masking {masked}. Bronze and quarantine are encrypted under {self.key_variable}."


def share_a_group(first: Iterable[str], second: Iterable[str]) -> bool:
    """Letter case does not matter here. Labels keep it, so that stored tokens still open."""
    return not set(map(str.casefold, first)).isdisjoint(map(str.casefold, second))


def _key(name: str) -> str:
    return name.replace("_", "").lower()


def _label(groups: object) -> bytes:
    digest = hashlib.sha256(json.dumps(groups).encode()).digest()
    # Some Fernet libraries read the timestamp as a signed number.
    return bytes([digest[0] & 0x7F]) + digest[1:8]
