"""Queueing the deletion of the files whose retention period has ended."""

import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.contracts import Strategy
from lakedock.errors import ConflictError
from lakedock.registry import files, folders, jobs
from lakedock.registry.db import transaction
from lakedock.removal import retention
from lakedock.schema.wording import counted
from registry_schema import File, Folder, Status
from spark_jobs.steps.folder_state import FolderState

# Each deletion is a job, and uploads queue behind them. So a pass takes as many as have expired of
# late, and only this many more.
BACKLOG_PER_PASS = 50
_OF_LATE = timedelta(hours=2)

log = logging.getLogger(__name__)


def delete_expired() -> None:
    with transaction() as session:
        if retention.is_paused(session):
            return
        ids = session.scalars(select(Folder.id).where(Folder.retention_days.is_not(None))).all()
    for folder_id in ids:
        with transaction() as session:
            folder = folders.lock_folder(session, folder_id)
            if folder.retention_days and not folder.legal_hold_at:
                _delete_expired_in(session, folder, folder.retention_days)


def _delete_expired_in(session: Session, folder: Folder, days: int) -> None:
    # A file with work in hand is taken by a later pass.
    settled = retention.expired(folder, days).where(File.status.in_(files.SETTLED))
    due = {str(file.id): file for file in session.scalars(settled.order_by(File.seq))}
    if not due:
        return
    state = FolderState.load(session, folder.id)
    ordered = [each.id for each in state.ordered]
    lately = datetime.now(UTC) - timedelta(days=days) - _OF_LATE
    left = BACKLOG_PER_PASS + sum(file.uploaded_at > lately for file in due.values())
    later_files_win = state.contract and state.contract.strategy is not Strategy.APPEND

    passed: list[str] = []
    for id in dict.fromkeys([*ordered, *due]):
        if id not in due:
            passed += [id] if later_files_win else []
        elif left and _delete(session, due[id], days, passed if due[id].loaded else []):
            left, passed = left - 1, []


def _delete(session: Session, file: File, days: int, superseded: list[str]) -> bool:
    """`superseded` take effect before it, but came later. Left in, they would roll gold back."""
    try:
        with session.begin_nested():
            for earlier in (session.get_one(File, id) for id in superseded):
                if earlier.status is Status.PROCESSED and not file.folder.frozen_at:
                    _note(session, earlier, "A file that takes effect after it has expired.")
                    intake.archive(session, earlier, actor=jobs.SYSTEM)
            _note(session, file, f"The folder keeps files for {counted(days, 'day')}.")
            intake.delete(session, file, actor=jobs.SYSTEM)
    except ConflictError as error:  # Its upload also went to a folder that is held.
        log.warning("file=%s outlives its retention period: %s", file.id, error.code)
        return False
    return True


def _note(session: Session, file: File, note: str) -> None:
    files.record_event(session, file, file.status, actor=jobs.SYSTEM, note=note)
