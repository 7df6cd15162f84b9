"""Reading a file, and holding it against its folder before any table changes."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from lakedock.alerts.expectations import Comparison
from lakedock.intake.holds import UNUSUAL_SIZE
from lakedock.notices import Notice
from lakedock.registry.db import transaction
from lakedock.schema import FolderFile, admit
from lakedock.schema.ordering import OLDER_FILE, check_date, check_not_older
from registry_schema import File
from spark_jobs.lake.text_files import TextFiles
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file


class Admitted(NamedTuple):
    file: FolderFile
    reading: dict[str, Any]  # The file's own settings.
    state: FolderState  # With the file.
    notices: tuple[Notice, ...]


def read_file(
    attempt: Attempt,
    into: TextFiles,
    file: File,
    state: FolderState,
    own: dict[str, Any],
    now: datetime,
) -> FolderFile:
    return as_folder_file(file, layers.stage(into, file, state, attempt.scratch, own), now)


def admit_file(
    file: File,
    read: FolderFile,
    state: FolderState,
    own: dict[str, Any],
    loading: Sequence[File] = (),
) -> Admitted:
    """Raise FileError if the file is refused or held. Those in `loading` count as loaded."""
    others = state.without(read.id).files
    entering = not file.loaded or own != file.reading
    notices = admit(read, others, state.contract, state.reading, entering=entering)
    state = state.including(read)
    check_date(read, state.reading)
    if not (file.first_processed_at or state.replaced or OLDER_FILE in file.accepted):
        check_not_older(read.id, state.ordered, state.reading, state.contract)
    with transaction() as session:
        comparison = Comparison.load(session, session.get_one(File, file.id), read.profile, loading)
    if not (file.first_processed_at or UNUSUAL_SIZE in file.accepted):
        comparison.check_size()
    return Admitted(read, own, state, (*read.profile.notices, *notices, *comparison.notices()))
