"""Searching a file's original for erased people, and storing a copy without them."""

import hashlib
import secrets
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy.orm import Session

from lakedock.intake import pending
from lakedock.intake.person_search import Found, PersonSearch
from lakedock.names import clean_file_name
from lakedock.readers import COPY_SUFFIX, ReadingSettings, Table, open_table, write_copy
from lakedock.registry.keys import check_salt
from lakedock.schema import History
from lakedock.storage import raw_store
from registry_schema import Erasure, File
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.layers import checked_original


class Copy(NamedTuple):
    key: str
    size: int
    sha256: str


def search_for(session: Session, state: FolderState, erasures: Sequence[Erasure]) -> PersonSearch:
    check_salt(session)
    return PersonSearch(erasures, {c.key: c.rule_type for c in state.schema.columns})


class Original:
    def __init__(
        self, file: File, path: Path, state: FolderState, reading: ReadingSettings
    ) -> None:
        self._file, self._path, self._state, self._reading = file, path, state, reading

    def search(self, search: PersonSearch) -> Found:
        file, contract = self._file, self._state.contract
        needs = [
            column.key
            for column in self._state.schema.columns
            if file.error_code or contract is None or column.name in contract.personal_fields
        ]
        # A file that was ever loaded did so without the columns that it lacks.
        return search.in_file(
            self._open, self._reading, needs=() if file.first_processed_at else needs
        )

    def copy_without(self, found: Found, file_id: uuid.UUID, scratch: Path) -> Copy:
        """Store a copy for the file with this id, which must then claim it."""
        assert found.summary is not None  # Rows are found only in a file that was read whole.
        day, name = f"{datetime.now(UTC):%Y/%m/%d}", clean_file_name(self._file.name)
        key = (
            f"{self._state.folder.path}/{day}/{file_id}/{secrets.token_hex(4)}/{name}{COPY_SUFFIX}"
        )
        scratch.mkdir(parents=True, exist_ok=True)
        with (scratch / "copy").open("w+b") as copy, self._open(self._reading) as table:
            write_copy(copy, table, found.summary, found.row_numbers)
            size = copy.tell()
            copy.seek(0)
            sha256 = hashlib.file_digest(copy, "sha256").hexdigest()
            copy.seek(0)
            pending.reserve(key)
            raw_store().put(key, copy)
        return Copy(key, size, sha256)

    def _open(self, reading: ReadingSettings) -> AbstractContextManager[Table]:
        history = History.of(self._state.files, self._file.seq, self._file.one_table)
        known = history.known_columns(self._state.contract)
        return open_table(self._path, self._file.name, reading, known)


@contextmanager
def original_of(
    file: File, state: FolderState, reading: ReadingSettings, scratch: Path
) -> Iterator[Original]:
    with checked_original(file, scratch) as path:
        yield Original(file, path, state, reading)


def claim(session: Session, copy: Copy) -> None:
    if not pending.claim(session, copy.key):
        raise TimeoutError("The copy waited too long, and was discarded.")
