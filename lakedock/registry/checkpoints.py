"""What a job's steps have done so far, kept for its later steps and for retries.

It can repeat a file's header, so it is cleared when the job ends. Users see the job's `result`.
"""

import uuid
from typing import Any

from pydantic import BaseModel

from lakedock.notices import Notice


class Fault(BaseModel, frozen=True):
    """Why the file fails."""

    message: str
    code: str


class RejectCounts(BaseModel, frozen=True):
    """The counts of a failed file whose rejected rows stay in quarantine."""

    read: int
    rejected: int


class Replacement(BaseModel, frozen=True):
    """A file that held an erased person in these rows, and the copy that has taken its place."""

    file_id: str
    copy_id: str
    rows: tuple[int, ...]


class Follower(BaseModel, frozen=True):
    """A waiting file that is loaded in the run of an earlier one."""

    job_id: uuid.UUID
    file_id: str
    reading_as_sent: dict[str, Any]
    reading_notices: tuple[Notice, ...]
    rule_notices: tuple[Notice, ...] = ()


class Checkpoint(BaseModel, extra="forbid", validate_assignment=True):
    # These five are set before the write, so that a clean-up also covers one that was cut short.
    bronze_written: bool = False
    silver_written: bool = False
    gold_written: bool = False
    rejects_kept: RejectCounts | None = None
    followers: tuple[Follower, ...] = ()

    reads_differently: bool = False  # A loaded file's profile or settings were replaced.
    all_silver_rewritten: bool = False  # Because the file changed the folder's schema.
    reading_notices: tuple[Notice, ...] = ()
    rule_notices: tuple[Notice, ...] = ()
    fault: Fault | None = None
    last_failure: str | None = None  # Why a load was given up, and became a clean-up.
    must_erase: bool = False  # A rebuild changes what is masked, so old snapshots must go.
    replaces: str | None = None  # The id of the file whose place this load takes.
    must_finish: bool = False  # That file's rows are gone, so the load cannot be taken back.
    replacements: tuple[Replacement, ...] = ()
