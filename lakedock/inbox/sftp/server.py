"""The listener, and what an SSH connection may do: sign in, and open SFTP sessions."""

import asyncio
import logging
from collections import defaultdict
from typing import Any, Literal

import asyncssh
from asyncssh.constants import DISC_TOO_MANY_CONNECTIONS, FXP_CLOSE, FXP_OPENDIR
from asyncssh.packet import SSHPacket
from asyncssh.sftp import SFTPLimits, SFTPServerHandler
from asyncssh.stream import SSHServerStreamSession

from lakedock.access.users import normalize_email
from lakedock.errors import LakedockError
from lakedock.inbox.sftp import sign_in
from lakedock.inbox.sftp.host_keys import HostKey, add_host_key, host_keys
from lakedock.inbox.sftp.limits import Connections
from lakedock.inbox.sftp.operations import Operations
from lakedock.inbox.sftp.sign_in import Credential
from lakedock.inbox.sftp.spool import BLOCK, MAX_UNFINISHED, Spool, Upload
from lakedock.registry import db

log = logging.getLogger(__name__)

_LIMITS = b"limits@openssh.com"
_EXTENSIONS = (b"posix-rename@openssh.com", b"fsync@openssh.com", _LIMITS)
_MAX_OPEN_DIRECTORIES = 100
# Older Java clients can use only the second.
_HOST_KEYS: dict[str, dict[str, Any]] = {
    "ssh-ed25519": {},
    "ecdsa-sha2-nistp256": {},
    "ssh-rsa": {"key_size": 3072},
}


async def listen(address: str, port: int) -> asyncssh.SSHAcceptor:
    spools, connections = _Spools(), Connections()
    return await asyncssh.listen(
        address,
        port,
        server_factory=lambda: _Connection(spools, connections),
        server_host_keys=_own_keys(),
        server_version="Lakedock",
        gss_host=None,
        x509_trusted_certs=None,
        agent_forwarding=False,
        allow_pty=False,
        line_editor=False,
        encoding=None,
        login_timeout=60,
        max_auth_tries=12,  # An agent offers each key that it has.
        max_startups=500,
        per_source_max_startups=50,
        keepalive_interval=60,  # This ends the connections of clients that have vanished.
    )


class _Spools:
    def __init__(self) -> None:
        self._of_user: dict[tuple[str, str], Spool] = {}
        self._of_vendor: dict[str, set[Upload]] = defaultdict(set)

    def of(self, email: str, vendor: str) -> Spool:
        return self._of_user.setdefault((email, vendor), Spool(self._of_vendor[vendor]))


class _Connection(asyncssh.SSHServer):
    """The base class refuses every kind of forwarding."""

    def __init__(self, spools: _Spools, connections: Connections) -> None:
        self._spools, self._connections = spools, connections
        self._vendor = ""
        self._is_lost = False
        # A key is accepted before its signature is checked, so this counts only once signed in.
        self._accepted: Credential | None = None
        self._signed_in: Credential | None = None
        self._offered_key: Credential | None = None

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection = conn

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        if self._signed_in:
            self._connections.remove(self._signed_in.email, self._vendor)
        if self._offered_key:
            loop = asyncio.get_running_loop()
            loop.run_in_executor(None, sign_in.note_refused, self._offered_key)

    def public_key_auth_supported(self) -> bool:
        # AsyncSSH asks this after each failed try. Paramiko then requests the sign-in service anew,
        # as when it goes from a key in ~/.ssh to the token, and AsyncSSH would hang up at that.
        self._connection._next_service = b"ssh-userauth"
        return True

    def password_auth_supported(self) -> bool:
        return True

    async def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        self._offered_key = credential = self._credential(username, "key", key.get_fingerprint())
        is_valid = await asyncio.to_thread(sign_in.is_valid, credential)
        self._accepted = None
        if is_valid:
            await self._accept(credential)
        return is_valid

    async def validate_password(self, username: str, password: str) -> bool:
        credential = self._credential(username, "token", password.strip())
        try:
            await asyncio.to_thread(sign_in.check_token, credential)
        except LakedockError as error:
            self._connection.send_auth_banner(f"{error.message}\n")
            return False
        await self._accept(credential)
        return True

    async def auth_completed(self) -> None:
        assert self._accepted
        self._offered_key = None
        if self._is_lost:
            return
        try:
            self._connections.add(self._accepted.email, self._vendor)
        except LakedockError as error:
            self._connection.disconnect(DISC_TOO_MANY_CONNECTIONS, error.message)
            return
        self._signed_in = self._accepted
        await asyncio.to_thread(sign_in.note_sign_in, self._accepted)

    def session_requested(self) -> "_Session | Literal[False]":
        if self._signed_in is None:
            return False
        return _Session(self._signed_in, self._spools.of(self._signed_in.email, self._vendor))

    async def _accept(self, credential: Credential) -> None:
        vendor = await asyncio.to_thread(sign_in.vendor_of, credential)
        if self._signed_in is None:  # A client may have sent another try before this one ended.
            self._accepted, self._vendor = credential, vendor

    def _credential(self, username: str, method: Literal["key", "token"], value: str) -> Credential:
        address = self._connection.get_extra_info("peername")[0]
        return Credential(normalize_email(username), address, method, value)


class _Session(SSHServerStreamSession[bytes]):
    """Given no handler for them, the base class refuses a shell and commands."""

    def __init__(self, credential: Credential, spool: Spool) -> None:
        super().__init__(None)
        self._credential, self._spool = credential, spool

    def subsystem_requested(self, subsystem: str) -> bool:
        return subsystem == "sftp"

    def session_started(self) -> None:
        channel = self._chan
        assert isinstance(channel, asyncssh.SSHServerChannel)
        assert self._conn
        operations = Operations(channel, self._credential, self._spool)
        streams = asyncssh.SSHReader(self, channel), asyncssh.SSHWriter(self, channel)
        self._conn.create_task(_Requests(operations, *streams, sftp_version=3).run())


class _Requests(SFTPServerHandler):
    """AsyncSSH closes a lost connection's files with the call that it makes for a client's close.

    This tells the two apart. If it ever stopped being called, no file would count as closed.
    """

    _server: Operations
    _extensions = [each for each in SFTPServerHandler._extensions if each[0] in _EXTENSIONS]  # noqa: RUF012

    async def _process_limits(self, packet: SSHPacket) -> SFTPLimits:
        usual = await super()._process_limits(packet)
        return SFTPLimits(usual.max_packet_len, usual.max_read_len, BLOCK, MAX_UNFINISHED)

    async def _process_opendir(self, packet: SSHPacket) -> bytes:
        """Clients change directory by opening it, and AsyncSSH would look only once they read."""
        if len(self._dir_handles) >= _MAX_OPEN_DIRECTORIES:
            raise asyncssh.SFTPFailure("Too many directories are open. Close some first.")
        await self._server.check_directory(SSHPacket(packet.get_remaining_payload()).get_string())
        return await super()._process_opendir(packet)

    _packet_handlers = {
        request: handler
        for request, handler in SFTPServerHandler._packet_handlers.items()
        if isinstance(request, int) or request in _EXTENSIONS
    } | {_LIMITS: _process_limits, FXP_OPENDIR: _process_opendir}  # type: ignore[assignment]

    async def _process_packet(self, pkttype: int, pktid: int, packet: SSHPacket) -> None:
        self._server.is_asked_to_close = pkttype == FXP_CLOSE
        try:
            await super()._process_packet(pkttype, pktid, packet)
        finally:
            self._server.is_asked_to_close = False


def _own_keys() -> list[asyncssh.SSHKey]:
    with db.transaction() as session:
        db.lock_until_commit(session, "sftp_host_keys")
        known = {key.algorithm for key in host_keys(session)}
        for algorithm in _HOST_KEYS.keys() - known:
            key = asyncssh.generate_private_key(algorithm, **_HOST_KEYS[algorithm])
            made = HostKey(
                algorithm=algorithm,
                fingerprint=key.get_fingerprint(),
                public_key=key.export_public_key().decode().strip(),
                private_key=key.export_private_key().decode(),
            )
            add_host_key(session, made)
            log.warning("Made the host key %s, which no client knows yet", made.fingerprint)
        return [asyncssh.import_private_key(key.private_key) for key in host_keys(session)]
