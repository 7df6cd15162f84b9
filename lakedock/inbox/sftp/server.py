"""The listener, and what an SSH connection may do."""

import logging

import asyncssh

from lakedock.inbox.sftp.host_keys import HostKey, add_host_key, host_keys
from lakedock.registry import db

log = logging.getLogger(__name__)


async def listen(address: str, port: int) -> asyncssh.SSHAcceptor:
    return await asyncssh.listen(address, port, server_host_keys=_own_keys(), gss_host=None)


def _own_keys() -> list[asyncssh.SSHKey]:
    with db.transaction() as session:
        db.lock_until_commit(session, "sftp_host_keys")
        if not host_keys(session):
            for key in (
                asyncssh.generate_private_key("ssh-ed25519"),
                asyncssh.generate_private_key("ssh-rsa", key_size=3072),  # For older clients.
            ):
                made = HostKey(
                    algorithm=key.get_algorithm(),
                    fingerprint=key.get_fingerprint(),
                    public_key=key.export_public_key().decode().strip(),
                    private_key=key.export_private_key().decode(),
                )
                add_host_key(session, made)
                log.warning("Made the host key %s, which no client knows yet", made.fingerprint)
        return [asyncssh.import_private_key(key.private_key) for key in host_keys(session)]
