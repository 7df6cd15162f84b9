"""What each SFTP request does."""

import asyncio
import logging
import stat
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import asyncssh
from asyncssh import SFTPAttrs, SFTPName

from lakedock.errors import (
    ForbiddenError,
    InvalidError,
    LakedockError,
    NotFoundError,
    NotSignedInError,
    UnavailableError,
)
from lakedock.inbox.sftp import tree
from lakedock.inbox.sftp.limits import StallTimer
from lakedock.inbox.sftp.sign_in import Credential
from lakedock.inbox.sftp.spool import Spool, Upload
from lakedock.inbox.sftp.tree import Entry, Path, no_such_path, parse_path
from lakedock.inbox.temporary_names import is_temporary

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_RECHECK_SECONDS = 1.0  # Asking the policy about each packet of a file would slow it many times.
_NO_DOWNLOADS = "Files cannot be downloaded over SFTP. Use the site."
# Storing a large file holds a thread for long, and sign-ins and listings must not wait for it.
_STORING = ThreadPoolExecutor(8)


def _operation(
    method: Callable[Concatenate["Operations", Arguments], Awaitable[Result]],
) -> Callable[Concatenate["Operations", Arguments], Awaitable[Result]]:
    @wraps(method)
    async def run(self: "Operations", /, *args: Arguments.args, **kw: Arguments.kwargs) -> Result:
        with self.sftp_errors():
            return await method(self, *args, **kw)

    return run


class Operations(asyncssh.SFTPServer):
    """One SFTP session. Its requests come one at a time."""

    def __init__(
        self, channel: "asyncssh.SSHServerChannel[bytes]", credential: Credential, spool: Spool
    ) -> None:
        super().__init__(channel)
        self.is_asked_to_close = False
        self._credential, self._spool = credential, spool
        self._open: list[Upload] = []
        self._stall_timer = StallTimer(self._drop_stalled)
        self._checked_at = 0.0
        # Paramiko ignores the answer to a close, so its check by stat must give the reason.
        self._refused: tuple[Path, LakedockError] | None = None
        self._said = ""

    def exit(self) -> None:
        """Without an exit status, `scp` reports a failure for files that are stored."""
        self._stall_timer.stop()
        self.channel.exit(0)

    def map_path(self, path: bytes) -> bytes:
        """Every request that is left to the base class would reach the disk through this."""
        with self.sftp_errors():
            raise ForbiddenError("This server only takes files. It has no links and no disk.")

    def format_longname(self, name: SFTPName[bytes]) -> None:
        """Some clients parse this line, and need each field that `ls -l` has."""
        name.attrs.nlink = 1
        super().format_longname(name)

    def format_user(self, uid: int | None) -> str:
        return "lakedock"

    def format_group(self, gid: int | None) -> str:
        return "lakedock"

    def realpath(self, path: bytes) -> bytes:
        return f"/{'/'.join(parse_path(path))}".encode()

    @_operation
    async def check_directory(self, path: bytes) -> None:
        if (await self._entry(parse_path(path))).size is not None:
            raise no_such_path()

    async def scandir(self, path: bytes) -> AsyncIterator[SFTPName[bytes]]:
        directory = parse_path(path)
        with self.sftp_errors():
            stored = await asyncio.to_thread(tree.entries, self._credential, directory)
        for entry in {each.name: each for each in stored + self._unfinished(directory)}.values():
            yield SFTPName(entry.name.encode(), attrs=_attributes(entry))

    @_operation
    async def stat(self, path: bytes) -> SFTPAttrs:
        parsed = parse_path(path)
        if self._refused and self._refused[0] == parsed:
            (_, error), self._refused = self._refused, None
            raise error
        return _attributes(await self._entry(parsed))

    lstat = stat

    def fstat(self, file_obj: object) -> SFTPAttrs:
        return _attributes(_entry_of(_upload(file_obj)))

    @_operation
    async def open(self, path: bytes, pflags: int, attrs: SFTPAttrs) -> Upload:
        parsed, self._refused, self._said = parse_path(path), None, ""
        if not pflags & asyncssh.FXF_WRITE:
            await self._entry(parsed)
            raise ForbiddenError(_NO_DOWNLOADS)
        await asyncio.to_thread(tree.check_room, self._credential, parsed)
        self._checked_at = time.monotonic()
        keeps_content = not pflags & asyncssh.FXF_TRUNC
        appends = keeps_content and bool(pflags & asyncssh.FXF_APPEND)
        upload = self._spool.take(parsed) if keeps_content else None
        if upload is None and appends and await self._find(parsed):
            raise InvalidError(
                f"{parsed[-1]} has been sent before, and cannot be resumed or added to. Send the "
                "whole file again."
            )
        self._spool.forget(parsed)
        upload = upload or self._spool.start(parsed)
        upload.appends = appends
        self._open.append(upload)
        self._stall_timer.restart()
        return upload

    @_operation
    async def read(self, file_obj: object, offset: int, size: int) -> bytes:
        raise ForbiddenError(_NO_DOWNLOADS)

    @_operation
    async def write(self, file_obj: object, offset: int, data: bytes) -> int:
        upload = _upload(file_obj)
        with _spoiling(upload):
            self._stall_timer.count(len(data))
            if time.monotonic() > self._checked_at + _RECHECK_SECONDS:
                await self._check(upload.path)
            self._spool.check_room()
            upload.write(offset, data)
        return len(data)

    @_operation
    async def fsetstat(self, file_obj: object, attrs: SFTPAttrs) -> None:
        if attrs.size is not None:
            with _spoiling(upload := _upload(file_obj)):
                upload.resize(attrs.size)

    @_operation
    async def setstat(self, path: bytes, attrs: SFTPAttrs) -> None:
        """Times and permissions mean nothing here, but a client fails if it cannot set them."""
        entry = await self._entry(parse_path(path))
        if attrs.size not in (None, entry.size):
            raise ForbiddenError("A file's size cannot be changed. Send the whole file again.")

    def fsync(self, file_obj: object) -> None:
        """A file is made durable when it is closed."""

    @_operation
    async def close(self, file_obj: object) -> None:
        upload = _upload(file_obj)
        self._open.remove(upload)
        if not self.is_asked_to_close:
            log.info("A transfer from %s broke off", self._credential.email)
            self._spool.discard(upload)
            return
        try:
            await self._finish(upload)
        except Exception:
            # Paramiko ignores a failed close, but not a lost channel. An outage must not go unseen.
            client = self.channel.get_extra_info("client_version").lower()
            if isinstance(upload.failure, UnavailableError) and "paramiko" in client:
                self.channel.close()
            raise

    @_operation
    async def rename(self, oldpath: bytes, newpath: bytes) -> None:
        old, new = parse_path(oldpath), parse_path(newpath)
        await self._entry(old)
        await self._check(old)
        await self._check(new)
        if (upload := self._spool.take(old)) is None:
            raise ForbiddenError(
                "Only a closed file with a temporary name, such as orders.csv.part, can be "
                "renamed. Any other is loaded as soon as it is closed."
            )
        upload.path = new
        await self._finish(upload)

    posix_rename = rename

    @_operation
    async def remove(self, path: bytes) -> None:
        parsed = parse_path(path)
        await self._entry(parsed)
        await self._check(parsed)
        # WinSCP removes last time's file before it gives the new one that name.
        makes_way = any(
            held[:-1] == parsed[:-1] and held[-1].startswith(f"{parsed[-1]}.")
            for held in self._spool.held
        )
        if parsed not in self._spool.held and not makes_way:
            raise ForbiddenError(
                "What has been sent cannot be removed over SFTP. To take a file back, archive it "
                "on the site. To send a new one of the same name, just send it."
            )
        self._spool.forget(parsed)

    @_operation
    async def mkdir(self, path: bytes, attrs: SFTPAttrs) -> None:
        """Programs make sure of a directory before they write to it."""
        with suppress(NotFoundError):
            if (await self._entry(parse_path(path))).size is None:
                return
        raise ForbiddenError("There is no such folder. Make it on the site first.")

    @_operation
    async def rmdir(self, path: bytes) -> None:
        raise ForbiddenError("Only an admin can remove a folder, on the site.")

    @contextmanager
    def sftp_errors(self) -> Iterator[None]:
        try:
            yield
        except NotFoundError as error:
            raise asyncssh.SFTPNoSuchFile(error.message) from None
        except (ForbiddenError, NotSignedInError) as error:
            raise asyncssh.SFTPPermissionDenied(self._say(error.message)) from None
        except LakedockError as error:
            raise asyncssh.SFTPFailure(self._say(error.message)) from None
        except Exception:
            log.exception("A request from %s failed", self._credential.email)
            raise asyncssh.SFTPFailure(self._say(_unavailable().message)) from None

    def _say(self, reason: str) -> str:
        """OpenSSH prints only "Failure" for a refusal, but it passes on the standard error."""
        reason = "".join(each if each.isprintable() else "\ufffd" for each in reason)
        if reason != self._said and not self.channel.is_closing():
            self.channel.write_stderr(f"{reason}\n".encode())
        self._said = reason
        return reason

    async def _check(self, path: Path) -> None:
        await asyncio.to_thread(tree.check_upload, self._credential, path)
        self._checked_at = time.monotonic()

    def _drop_stalled(self) -> None:
        """The session stays, so that the client's next write or close is told the reason."""
        for upload in self._open:
            upload.failure = upload.failure or InvalidError(
                f"The transfer of {upload.path[-1]} stalled, so it is not loaded. Send it again."
            )
            self._spool.discard(upload)

    async def _finish(self, upload: Upload) -> None:
        self._stall_timer.stop()  # The session's other files cannot be written meanwhile.
        try:
            with _spoiling(upload):
                upload.check_not_interrupted()
                if is_temporary(upload.path[-1]):
                    await self._check(upload.path)
                    self._spool.hold(upload)
                    return
                delivery = self._credential, upload.path, upload.content()
                async with self._spool.storing:
                    loop = asyncio.get_running_loop()
                    await loop.run_in_executor(_STORING, tree.deliver, *delivery)
        except Exception:
            assert upload.failure
            self._refused = upload.path, upload.failure
            self._spool.discard(upload)
            await asyncio.to_thread(tree.note_refusal, self._credential, *self._refused)
            raise
        finally:
            self._stall_timer.restart()
        self._spool.discard(upload)

    async def _entry(self, path: Path) -> Entry:
        if entry := await self._find(path):
            return entry
        raise no_such_path()

    async def _find(self, path: Path) -> Entry | None:
        directory, name = path[:-1], path[-1] if path else ""
        stored = await asyncio.to_thread(tree.entries, self._credential, directory, name)
        if not path:
            return Entry("/", time.time())
        return next((e for e in self._unfinished(directory) + stored if e.name == name), None)

    def _unfinished(self, directory: Path) -> list[Entry]:
        uploads = (*self._open, *self._spool.held.values())
        return [_entry_of(upload) for upload in uploads if upload.path[:-1] == directory]


@contextmanager
def _spoiling(upload: Upload) -> Iterator[None]:
    """After one failure an upload can only fail, since a part of it may be missing."""
    if upload.failure:
        raise upload.failure.with_traceback(None)
    try:
        yield
    except Exception as error:
        upload.failure = error if isinstance(error, LakedockError) else _unavailable()
        raise


def _unavailable() -> UnavailableError:
    return UnavailableError("Lakedock cannot do this now. Try again later.")


def _upload(file_obj: object) -> Upload:
    assert isinstance(file_obj, Upload)
    return file_obj


def _entry_of(upload: Upload) -> Entry:
    return Entry(upload.path[-1], upload.modified, upload.size)


def _attributes(entry: Entry) -> SFTPAttrs:
    mode = stat.S_IFDIR | 0o755 if entry.size is None else stat.S_IFREG | 0o644
    modified = int(entry.modified)
    return SFTPAttrs(size=entry.size or 0, permissions=mode, atime=modified, mtime=modified)
