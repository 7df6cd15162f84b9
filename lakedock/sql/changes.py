"""What a file changed. The registry points at silver's rows, which are then read as the user."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.contracts import Contract, Strategy
from lakedock.contracts.comparing import compared_columns, lossy_columns
from lakedock.errors import ConflictError, TooLargeError
from lakedock.names import CATALOG, FILE_ID, ROW_ID, Layer
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.sql.lexer import quote_name, quote_text
from lakedock.sql.queries import Purpose, Query
from lakedock.sql.results import gather
from lakedock.sql.settled import require_settled_silver
from registry_schema import File, FileChanges, Status
from registry_schema.changes import ChangeKind

Values = dict[str, Any]  # By column.


class Pointer(NamedTuple):
    kind: str
    row: int | None
    old_file: str | None
    old_row: int | None


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    key: Values
    row: int | None  # In this file. A key that it lacks has none.
    old_file: str | None  # Not always the file before, whose row may have been rejected.
    old_row: int | None
    old: Values | None
    new: Values | None
    differs: list[str]  # The columns whose values differ as this user sees them.
    under_mask: bool  # The real values differ only where the masks look alike.


@dataclass(frozen=True)
class Comparison:
    """A file against the one before it."""

    file: File
    against: File | None
    contract: Contract
    columns: list[str]
    counts: Mapping[str, int]
    pointers: list[Pointer]

    @classmethod
    def of(cls, session: Session, file: File) -> Self:
        contract = folders.contract_of(session, file.folder)
        if contract is None or not contract.has_comparable_key:
            raise ConflictError(_why_no_key(contract), code="no_key")
        if file.status is not Status.PROCESSED:
            raise ConflictError(
                f"This file is {file.status}. Only a processed file has changes to show.",
                code="wrong_status",
            )
        if (recorded := session.get(FileChanges, file.id)) is None:
            raise ConflictError(
                "This file has not been compared with the one before it yet. That happens when "
                "the folder next loads a file, or when this one is run again.",
                code="not_compared",
            )
        return cls(
            file,
            session.get(File, recorded.against_id) if recorded.against_id else None,
            contract,
            [column.name for column in folders.columns_of(file.folder)],
            recorded.counts,
            [Pointer(*each) for each in recorded.rows],
        )

    @property
    def masked(self) -> list[str]:
        return lossy_columns(self.contract)

    @property
    def keeps_absent_keys(self) -> bool:
        """Whether a key that the file lacks stays in gold."""
        return not (self.contract.snapshot or self.contract.strategy is Strategy.OVERWRITE)

    def listed(self, kind: str | None = None) -> list[Pointer]:
        return [each for each in self.pointers if kind in (None, each.kind)]

    def is_capped(self, kind: str | None = None) -> bool:
        return len(self.listed(kind)) < (self.counts[kind] if kind else sum(self.counts.values()))

    def read(self, actor: Actor, pointers: Sequence[Pointer]) -> list[Change]:
        if not pointers:
            return []
        with transaction() as session:
            require_settled_silver(session, self.file.folder)
        own = str(self.file.id)
        wanted = [(own, each.row) for each in pointers if each.row is not None]
        wanted += [
            (p.old_file, p.old_row) for p in pointers if p.old_file and p.old_row is not None
        ]
        rows = self._rows(actor, wanted)
        if not rows.keys() >= set(wanted):
            raise ConflictError("The folder has just changed. Try again.", code="busy")
        return [
            self._change(each, rows.get((each.old_file, each.old_row)), rows.get((own, each.row)))
            for each in pointers
        ]

    def _rows(
        self, actor: Actor, wanted: Iterable[tuple[str, int]]
    ) -> dict[tuple[str | None, int | None], Values]:
        names = ", ".join(map(quote_name, (FILE_ID, ROW_ID.lower(), *self.columns)))
        table = f"{CATALOG}.{Layer.SILVER}.{quote_name(self.file.folder.table)}"
        sql = f"SELECT {names} FROM {table}\nWHERE {is_one_of(wanted)}"
        result = gather(Query.start(actor, sql, purpose=Purpose.ROWS))
        if result.truncated:
            raise TooLargeError("These rows are too large to list at once. Ask for fewer.")
        return {
            (file, number): dict(zip(self.columns, values, strict=True))
            for file, number, *values in result.rows
        }

    def _change(self, pointer: Pointer, old: Values | None, new: Values | None) -> Change:
        kind = ChangeKind(pointer.kind)
        key = {name: (new or old or {})[name] for name in self.contract.primary_key}
        new = None if kind is ChangeKind.REMOVED else new  # Its row, if any, only retracts.
        differs = [name for name in self.columns if old and new and old[name] != new[name]]
        under_mask = kind is ChangeKind.CHANGED and not compared_columns(self.contract, differs)
        return Change(kind, key, *pointer[1:], old, new, differs, under_mask)


def is_one_of(rows: Iterable[tuple[str, int]]) -> str:
    """A condition for these rows of silver, each given by its file's id and its number."""
    by_file = defaultdict(list)
    for file, number in rows:
        by_file[file].append(str(number))
    conditions = (
        f"({FILE_ID} = {quote_text(file)} AND {ROW_ID.lower()} IN ({','.join(numbers)}))"
        for file, numbers in by_file.items()
    )
    return " OR ".join(conditions) or "false"


def _why_no_key(contract: Contract | None) -> str:
    if contract and contract.primary_key:
        return (
            "This folder's key is masked so that different keys look alike, and its files cannot "
            "be compared. Ask an admin to hash or encrypt the key."
        )
    return (
        "This folder has no key by which to compare its files. Ask an admin to give its contract "
        "a primary_key."
    )
