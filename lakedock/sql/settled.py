"""Whether silver can be read by what the registry says of its files."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from lakedock.errors import ConflictError
from lakedock.registry import jobs
from registry_schema import File, Folder, Job, JobKind


def require_settled_silver(session: Session, folder: Folder) -> None:
    """Refuse while silver may lack rows that the registry counts as loaded.

    The load of a file that is simply new does no harm, since its rows are not asked for.
    """
    has_begun = select(Job.id).outerjoin(File, File.id == Job.file_id)
    has_begun = has_begun.where(
        Job.target == folder.table,
        Job.state.in_(jobs.OPEN),
        Job.started_at.is_not(None),
        Job.kind != JobKind.MAINTAIN,
        or_(Job.kind != JobKind.PROCESS, File.loaded, File.replaces_id.is_not(None)),
    )
    if session.scalar(select(has_begun.exists())):
        raise ConflictError(
            "The folder's earlier rows are being changed. Try again when that has ended.",
            code="busy",
        )
