"""The key to which a vendor encrypts its files, and the keys with which it must sign them."""

from typing import Self

from flask import Response
from pydantic import Field

from lakedock.access import Action, vendor_for
from lakedock.crypto import pgp
from lakedock.intake.signatures import set_signers
from lakedock.registry import pgp_keys
from lakedock.registry.db import transaction
from webapp.api.base import JsonBody, Model, blueprint, content, respond
from webapp.api.hierarchy import ByVendor
from webapp.auth import actor
from webapp.downloads import attachment

api = blueprint("pgp")

_KEYS = "application/pgp-keys"
_SIGNERS = "/vendors/<vendor>/pgp-signers"


class Signers(JsonBody):
    public_key: str = Field(description="The vendor's own public keys, armoured.")


class SignersOut(Model):
    public_key: str | None = Field(description="Null if no signature is required.")
    fingerprints: list[str]

    @classmethod
    def of(cls, signers: str | None) -> Self:
        keys = pgp.summaries(signers) if signers else []
        return cls(public_key=signers, fingerprints=[each.fingerprint for each in keys])


@api.get("/vendors/<vendor>/pgp-key", responses={200: content(_KEYS)})
def get_pgp_key(path: ByVendor) -> Response:
    """Download the armoured public key to which this vendor can encrypt its files."""
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.DESCRIBE, path.vendor)
        public = pgp_keys.key_of(session, vendor.id).public
    return attachment([public], f"lakedock-{vendor.code}.asc", _KEYS)


@api.get(_SIGNERS, responses={200: SignersOut})
def get_pgp_signers(path: ByVendor) -> Response:
    """Read the keys of which one must have signed each of the vendor's files."""
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.DESCRIBE, path.vendor)
        return respond(SignersOut.of(pgp_keys.signers_of(session, vendor.id)))


@api.put(_SIGNERS, responses={200: SignersOut})
def require_signature(path: ByVendor, body: Signers) -> Response:
    """Refuse the vendor's files from now on, unless one of these keys has signed them."""
    return _set_signers(path, body.public_key)


@api.delete(_SIGNERS, responses={200: SignersOut})
def waive_signature(path: ByVendor) -> Response:
    """Take the vendor's files without a signature again."""
    return _set_signers(path, None)


def _set_signers(path: ByVendor, public_keys: str | None) -> Response:
    with transaction() as session:
        vendor = vendor_for(session, actor(), Action.MANAGE_HIERARCHY, path.vendor)
        set_signers(session, vendor, public_keys, actor=actor().email)
        return respond(SignersOut.of(pgp_keys.signers_of(session, vendor.id)))
