"""Takes an upload into a project's inbox."""

import uuid

from sqlalchemy import select

from lakedock.intake import upload
from lakedock.intake.signatures import verified_content
from lakedock.registry.db import lock_until_commit, transaction
from lakedock.storage import Readable
from registry_schema import Project
from registry_schema.inbox import Delivery, WaitingPart


def receive(
    project: Project,
    name: str,
    stream: Readable,
    *,
    actor: str,
    via: str = upload.HTTP,
    idempotency_key: str | None = None,
) -> Delivery:
    """Store the upload, or leave nothing behind. The arguments are those of `intake.receive`."""
    name, id = upload.accepted_name(name), uuid.uuid4()
    prefix = f"{project.vendor.code}/{project.code}/_inbox"
    with (
        upload.storing(prefix, id, name, upload.UploadBody(stream, name)) as sent,
        verified_content(project, sent.key, actor),
        transaction() as session,
    ):
        lock_until_commit(session, f"inbox {project.id}")
        same = select(Delivery).filter_by(project_id=project.id, idempotency_key=idempotency_key)
        if idempotency_key and (earlier := session.scalar(same)):
            upload.check_same_content(earlier.sha256, sent)
            return earlier
        upload.claim(session, sent)
        delivery = Delivery(id=id, project_id=project.id, name=name, uploaded_by=actor, via=via)
        delivery.size, delivery.sha256 = sent.size, sent.sha256
        delivery.idempotency_key = idempotency_key
        session.add(WaitingPart(delivery=delivery, **sent._asdict()))
        return delivery
