"""Reading in clear: which tokens a reader may open, and the audit entry when some were."""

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


class ClearReader:
    """Opens the tokens in a result that are meant for this user.

    `tables` are the names, without schema, of the folders that the query reads, directly or
    through views. Make a new one for each request, so that leaving a group counts at once.
    """

    def __init__(
        self, session: Session, actor: Actor, tables: Iterable[str], **detail: object
    ) -> None:
        self._actor = actor
        self._detail = detail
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

    def open_rows(self, rows: Sequence[Sequence[object]]) -> Sequence[Sequence[object]]:
        """The rows as this user sees them. What was opened is in the audit log on return."""
        if not self._fields:
            return rows
        opened = [[self._opener.open(cell) for cell in row] for row in rows]
        fields = {field for used in self._opener.used for field in self._fields[used]}
        if not fields <= self._audited:
            _record(self._actor, fields, self._detail)
            self._audited = fields
        return opened


class SentValues:
    """Opens a folder's rejected values, for those who sent them."""

    def __init__(self, session: Session, folder: Folder) -> None:
        self._protection = protection = protection_of(contract_of(session, folder))
        self._table = folder.table
        self._opened: set[str] = set()
        key = _key_of(session, protection)
        labels = [protection.record_label, *(field.label for field in protection.fields)]
        self._opener = Opener({label: [key] for label in labels} if key else {})

    def open(self, column: str, value: str | None) -> str | None:
        # In any other column a token is the vendor's own text, and may be somebody else's secret.
        if value is None or not (column == SOURCE_INPUT or self._protection.field_for(column)):
            return value
        if (clear := str(self._opener.open(value))) != value:
            self._opened.add(f"{self._table}.{column}")
        return clear

    def record(self, actor: Actor, **detail: object) -> None:
        """Put what was opened in the audit log. Call it before any of that is shown."""
        if self._opened:
            _record(actor, self._opened, detail)


def _record(actor: Actor, fields: set[str], detail: dict[str, object]) -> None:
    # A transaction of its own, so that no later failure can take the entry back.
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
