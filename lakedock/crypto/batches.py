"""Encrypts a reader's batches, so that no personal value reaches staging in clear."""

import unicodedata
from collections.abc import Iterable, Iterator

import pyarrow as pa

from lakedock.crypto.fernet import ColumnCipher
from lakedock.crypto.keys import read_secret
from lakedock.crypto.protection import PersonalField, Protection
from lakedock.errors import FileError
from lakedock.names import SOURCE_INPUT


def check_personal_columns(columns: Iterable[tuple[str, str]], protection: Protection) -> None:
    """Fail a file whose (name, header) columns could carry a personal value past its mask.

    Call this before any other check of the columns. Its messages name only the contract's
    fields, because in a file without a header row the "headers" are personal values.
    """
    columns = list(columns)
    for field in protection.fields:
        named = [name for name, _ in columns if protection.field_for(name) is field]
        if not named and not field.generated:
            raise FileError(
                f"The file has no column {field.name}, which holds personal data. Under another "
                f"name it would not be masked, so give it the header {field.name}, or ask an admin "
                "to add an alias. Then upload the file again.",
                code="personal_column",
            )
        renamed = [
            name
            for name, header in columns
            if protection.field_for(name) is None
            and any(
                protection.field_for(original) is field
                for original in _original_names(name, header)
            )
        ]
        if renamed or len(named) > 1:
            raise FileError(
                f"The file has more than one column {field.name}, or an alias gives it another "
                "name. It holds personal data, so there must be exactly one. Remove the extra "
                "column, or ask an admin to remove the alias.",
                code="personal_column",
            )


class BatchEncryptor:
    """Replaces the personal columns and `_source_input` of each batch with tokens."""

    def __init__(self, protection: Protection) -> None:
        self.protection = protection
        self._cipher = ColumnCipher(read_secret(protection.key_variable))

    def covers(self, name: str) -> bool:
        return name == SOURCE_INPUT or self._field(name) is not None

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = []
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if name == SOURCE_INPUT:
                column = self._cipher.encrypt(column, self.protection.record_label, joinable=False)
            elif field := self._field(name):
                column = self._cipher.encrypt(column, field.label, joinable=field.joinable)
            columns.append(column)
        return pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    def _field(self, name: str) -> PersonalField | None:
        return None if name.startswith("_") else self.protection.field_for(name)


def _original_names(name: str, header: str) -> Iterator[str]:
    """Yield the names that a column would have without an alias or a duplicate's number."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", header)))
    yield letters
    base, _, number = name.rpartition("_")
    if number.isdigit() and not letters.endswith(number):
        yield base
