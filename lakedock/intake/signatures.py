"""Requiring a vendor's PGP signature. It is checked on arrival, so it binds no earlier file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.crypto import pgp
from lakedock.registry import pgp_keys
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from registry_schema import Project, Vendor


def set_signers(session: Session, vendor: Vendor, public_keys: str | None, *, actor: str) -> None:
    """Refuse the vendor's files from now on unless one of these keys signed them. None ends it."""
    signers = None if public_keys is None else pgp.checked_public_keys(public_keys)
    key = pgp_keys.key_of(session, vendor.id)
    if signers != key.signers:
        key.signers = signers
        keys = [each.fingerprint for each in pgp.summaries(signers)] if signers else []
        audit.record(session, actor, "vendor:pgp_signers", audit.OK, vendor=vendor.code, keys=keys)


def check_signature(project: Project, key: str, actor: str) -> None:
    with transaction() as session:
        is_required = pgp_keys.signers_of(session, project.vendor_id) is not None
    if is_required:
        with verified_content(project, key, actor):
            pass


@contextmanager
def verified_content(project: Project, key: str, actor: str) -> Iterator[Path]:
    """The content of what has just been stored, once any signature that it needs is checked."""
    with transaction() as session:
        signers = pgp_keys.signers_of(session, project.vendor_id)
    scratch = get_settings().scratch_dir
    try:
        with pgp_keys.readable_copy(key, project.vendor_id, scratch, signers) as path:
            yield path
    except pgp.SignatureError as error:
        with transaction() as session:
            detail = {"vendor": project.vendor.code, "project": project.code, "reason": error.code}
            audit.record(session, actor, "file:upload", audit.REFUSED, **detail)
        raise
