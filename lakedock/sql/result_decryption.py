"""Decrypts the personal values in a result that a user may read, and audits that it did."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from cryptography.fernet import Fernet
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Protection, SecretError
from lakedock.crypto.decryption import Opener
from lakedock.crypto.fernet import fernet_key
from lakedock.crypto.keys import read_secret
from lakedock.errors import NotFoundError
from lakedock.names import SOURCE_INPUT, FolderPath
from lakedock.registry import keys
from lakedock.registry.db import transaction
from lakedock.registry.folders import contract_of, find_folder
from registry_schema import Folder

AUDIT_ACTION = "pii:read"


class ResultDecryptor:
    """Decrypts the tokens in a result that this user's security groups may read.

    `tables` are the names, without schema, of the folders that the query reads, directly or through
    views. Make a new instance for each request, so that leaving a group applies at once.
    """

    def __init__(self, session: Session, actor: Actor, tables: Iterable[str]) -> None:
        self._actor = actor
        self._fields: dict[tuple[bytes, Fernet], set[str]] = defaultdict(set)
        self._audited: set[str] = set()
        by_variable: dict[str, Fernet | None] = {}
        for folder in _folders(session, tables) if actor.groups else ():
            protection = protection_of(contract_of(session, folder))
            if not (labels := protection.labels_open_to(actor.groups)):
                continue
            if protection.key_variable not in by_variable:
                by_variable[protection.key_variable] = _key_of(session, protection)
            if key := by_variable[protection.key_variable]:
                for label, fields in labels.items():
                    self._fields[label, key].update(f"{folder.table}.{name}" for name in fields)
        by_label = defaultdict(list)
        for label, key in self._fields:
            by_label[label].append(key)
        self._opener = Opener(by_label)

    def decrypt_rows(self, rows: Sequence[Sequence[object]]) -> Sequence[Sequence[object]]:
        """Return the rows as this user may see them, after auditing what was decrypted."""
        if not self._fields:
            return rows
        decrypted = [[self._opener.open(cell) for cell in row] for row in rows]
        fields = {field for used in self._opener.used for field in self._fields[used]}
        if not fields <= self._audited:
            _record(self._actor, fields)
            self._audited = fields
        return decrypted


class RejectDecryptor:
    """Decrypts a folder's rejected values, for the users who sent them."""

    def __init__(self, session: Session, folder: Folder) -> None:
        self._protection = protection = protection_of(contract_of(session, folder))
        self._table = folder.table
        self._decrypted: set[str] = set()
        key = _key_of(session, protection)
        labels = [protection.record_label, *(field.label for field in protection.fields)]
        self._opener = Opener({label: [key] for label in labels} if key else {})

    def open(self, column: str, value: str | None) -> str | None:
        # Only personal columns and the raw record are decrypted. A token in any other column was
        # sent by the vendor, and may hold somebody else's secret.
        if value is None or not (column == SOURCE_INPUT or self._protection.field_for(column)):
            return value
        if (clear := str(self._opener.open(value))) != value:
            self._decrypted.add(f"{self._table}.{column}")
        return clear

    def record(self, actor: Actor, **detail: object) -> None:
        """Audit the fields that were decrypted. Call this before any of their values is shown."""
        if self._decrypted:
            _record(actor, self._decrypted, **detail)


def _record(actor: Actor, fields: set[str], **detail: object) -> None:
    # The entry has its own transaction, so that a later failure cannot roll it back.
    with transaction() as session:
        audit.record(session, actor.email, AUDIT_ACTION, audit.OK, **detail, fields=sorted(fields))


def _folders(session: Session, tables: Iterable[str]) -> Iterator[Folder]:
    for table in sorted(set(tables)):
        if path := FolderPath.from_table(table):
            with suppress(NotFoundError):
                yield find_folder(session, path)


def _key_of(session: Session, protection: Protection) -> Fernet | None:
    if not protection or keys.is_retired(session, protection.key_variable):
        return None
    try:
        return Fernet(fernet_key(read_secret(protection.key_variable)))
    except SecretError:
        return None
