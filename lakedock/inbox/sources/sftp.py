"""Reads a directory on a vendor's SFTP server."""

import asyncio
import posixpath
from collections.abc import Awaitable, Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TypeVar

import asyncssh

from lakedock.errors import LakedockError, UnavailableError
from lakedock.inbox.sources import guard
from lakedock.inbox.sources.config import Credentials, SftpLocation
from lakedock.inbox.sources.remote import ChangedError, RemoteFile
from lakedock.storage.base import CHUNK

Result = TypeVar("Result")

_WAIT_SECONDS = 120
_KEY_TYPES = ("ssh-ed25519", "ecdsa-sha2-nistp*", "rsa-sha2-*")


class SftpRemote:
    has_true_times = False

    def __init__(self, loop: asyncio.AbstractEventLoop, client: asyncssh.SFTPClient) -> None:
        self._loop, self._client = loop, client
        self._directory = b"."

    def enter(self, directory: str) -> None:
        with _sftp_errors("open the directory"):
            found = _wait(self._loop, self._client.realpath(directory.encode() or b"."))
        assert isinstance(found, bytes)
        guard.check_not_own_store("file", _text(found))  # A link may have led there.
        self._directory = found

    def files(self) -> Iterator[RemoteFile]:
        entries = self._client.scandir(self._directory)
        with _sftp_errors("list the directory"):
            while entry := _wait(self._loop, anext(entries, None)):
                assert isinstance(entry.filename, bytes)
                if b"/" in entry.filename:
                    continue
                path, attrs = posixpath.join(self._directory, entry.filename), entry.attrs
                if attrs.type == asyncssh.FILEXFER_TYPE_UNKNOWN:  # Some servers list names alone.
                    with suppress(asyncssh.SFTPNoSuchFile):
                        attrs = _wait(self._loop, self._client.lstat(path))
                if attrs.type == asyncssh.FILEXFER_TYPE_REGULAR:
                    yield _version(_text(path), attrs)

    def chunks(self, file: RemoteFile) -> Generator[bytes, None, None]:
        path, size = file.path.encode(errors="surrogateescape"), 0
        with _sftp_errors(f"read {file.name}", if_missing=ChangedError()):
            before = _version(file.path, _wait(self._loop, self._client.stat(path)))
            if before != file:
                self._check_listing(file, before)
            opened = _wait(self._loop, self._client.open(path, "rb"))
            try:
                while size < file.size:
                    chunk = _wait(self._loop, opened.read(min(4 * CHUNK, file.size - size)))
                    if not chunk:
                        raise ChangedError
                    assert isinstance(chunk, bytes)
                    size += len(chunk)
                    yield chunk
                # Some servers move a file away once it is closed, so this comes first.
                if _version(file.path, _wait(self._loop, self._client.stat(path))) != before:
                    raise ChangedError
            finally:
                with suppress(asyncssh.Error, OSError):
                    _wait(self._loop, opened.close())

    def _check_listing(self, listed: RemoteFile, stated: RemoteFile) -> None:
        """Either the file has changed, or this server's listings differ from its other answers."""
        if listed not in set(self.files()):
            raise ChangedError
        if listed.size != stated.size:
            raise UnavailableError(
                f"The server gives two sizes for {listed.name}, so it may still be growing. If "
                "this goes on, ask the vendor to write it again.",
                code="remote_refused",
            )


@contextmanager
def open_sftp(location: SftpLocation, credentials: Credentials) -> Iterator[SftpRemote]:
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        connection = _sign_in(loop, location, credentials)
        try:
            with _sftp_errors("start SFTP"):
                remote = SftpRemote(loop, _wait(loop, connection.start_sftp_client()))
            remote.enter(location.directory)
            yield remote
        finally:
            connection.abort()
            _wait(loop, connection.wait_closed())


class _PinnedClient(asyncssh.SSHClient):
    def __init__(self, fingerprints: list[str]) -> None:
        self._fingerprints = fingerprints
        self.shown = "a key of another type, or one that only signs with SHA-1"

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.shown = key.get_fingerprint()
        return self.shown in self._fingerprints


def _sign_in(
    loop: asyncio.AbstractEventLoop, location: SftpLocation, credentials: Credentials
) -> asyncssh.SSHClientConnection:
    client, key = _PinnedClient(location.fingerprints), credentials.private_key
    # A fingerprint does not say which of the server's keys it is of, so each is asked for in turn.
    for key_type in [()] if location.public_keys else _KEY_TYPES:
        with _sftp_errors("sign in"):
            try:
                connecting = asyncssh.connect(
                    sock=guard.connect(location),
                    client_factory=lambda: client,
                    server_host_key_algs=key_type,
                    known_hosts=(
                        list(map(asyncssh.import_public_key, location.public_keys)),
                        [],
                        [],
                    ),
                    username=location.username,
                    password=credentials.password or None,
                    # Nothing may come from this machine's own keys, agent or SSH settings.
                    client_keys=[asyncssh.import_private_key(key)] if key else None,
                    config=None,
                    agent_path=None,
                    gss_host=None,
                    x509_trusted_certs=None,
                )
                return _wait(loop, connecting)
            except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as error:
                if "host key" not in error.reason.lower():
                    raise
    raise UnavailableError(
        f"The server showed {client.shown}, which is not the pinned host key, so no credential was "
        "sent. Ask the vendor for its key before you change the pin.",
        code="wrong_host_key",
    )


def _wait(loop: asyncio.AbstractEventLoop, step: Awaitable[Result]) -> Result:
    return loop.run_until_complete(asyncio.wait_for(step, _WAIT_SECONDS))


def _text(path: bytes) -> str:
    return path.decode(errors="surrogateescape")


def _version(path: str, attrs: asyncssh.SFTPAttrs) -> RemoteFile:
    name = posixpath.basename(path).encode(errors="surrogateescape").decode(errors="replace")
    return RemoteFile(path, name, attrs.size or 0, datetime.fromtimestamp(attrs.mtime or 0, UTC))


@contextmanager
def _sftp_errors(action: str, if_missing: LakedockError | None = None) -> Iterator[None]:
    def refused(advice: str) -> UnavailableError:
        message = f"The server did not let Lakedock {action}. {advice}"
        return UnavailableError(message, code="remote_refused")

    try:
        yield
    except asyncssh.PermissionDenied:
        raise refused("Check the user name, and the password or key.") from None
    except asyncssh.SFTPNoSuchFile:
        raise if_missing or refused("It does not exist.") from None
    except asyncssh.SFTPPermissionDenied:
        raise refused("Ask the vendor to let this user read it.") from None
    except (asyncssh.Error, OSError) as error:
        raise UnavailableError(
            f"The server failed as Lakedock tried to {action} ({type(error).__name__}).",
            code="no_answer",
        ) from None
