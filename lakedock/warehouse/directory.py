"""Atomically replaces the files that Lakedock wrote in a directory, and keeps the user's.

The new files are written beside the directory, and the two are exchanged by one system call.
Where that is impossible, the old files are removed, manifest first, and the new ones are moved
in, manifest last. Neither way ever shows old and new files together.
"""

import ctypes
import fcntl
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lakedock.errors import ConflictError, InvalidError
from lakedock.names import Layer
from lakedock.warehouse.files import MANIFEST, entries, own_files

_DRAFT = ".lakedock-new"  # This holds only our own files, so it is always safe to remove.
_SWAP = ".lakedock-old"  # This is exchanged with the output, and may link to the user's files.


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty directory whose files, if the block ends well, replace ours in `out`."""
    try:
        out = Path(os.path.realpath(out))
        with ExitStack() as stack:
            if not out.exists():
                out.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, out)
            stack.enter_context(_locked(out))
            _remove_leftovers(out)
            stack.callback(_remove_leftovers, out)
            _check_free(out, [MANIFEST])
            draft = _new_draft(out)
            # The draft is locked too, because it is about to become `out`.
            stack.enter_context(_locked(draft))
            yield draft
            _publish(draft, out)
    except OSError as error:
        raise InvalidError(
            f"Cannot write to {out}: {error.strerror or error}.", code="cannot_write"
        ) from error


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = os.path.samestat(os.fstat(handle), directory.stat())
        except BlockingIOError:
            free = False
        except OSError:  # NFS cannot lock a directory.
            free = True
        if not free:
            raise ConflictError(f"Another command is writing to {directory}. Wait for it to end.")
        yield
    finally:
        os.close(handle)


def _beside(out: Path, suffix: str) -> Path:
    return out.parent / f".{out.name}{suffix}"


def _new_draft(out: Path) -> Path:
    # An exchange would leave a shell that sits in `out` in a deleted directory.
    movable = not os.path.ismount(out) and not Path.cwd().is_relative_to(out)
    if movable:
        with suppress(OSError):
            draft = _beside(out, _DRAFT)
            draft.mkdir()
            with ExitStack() as undo:
                undo.callback(draft.rmdir)
                os.chown(draft, out.stat().st_uid, out.stat().st_gid)
                shutil.copymode(out, draft)
                undo.pop_all()
            return draft
    (out / _DRAFT).mkdir()
    return out / _DRAFT


def _check_free(out: Path, paths: Iterable[str]) -> None:
    user_files = set(entries(out)) - set(own_files(out))
    for path in paths:
        # A disk that ignores letter case may hold the path under another spelling.
        taken = {other.casefold() for other in user_files} & {path.casefold(), path.split("/")[0]}
        if taken:
            raise ConflictError(
                f"{out / min(taken)} is in the way, and Lakedock did not write it. "
                "Move it, or choose another directory."
            )


def _publish(draft: Path, out: Path) -> None:
    new = sorted(entries(draft), key=lambda path: path == MANIFEST)
    _check_free(out, new)
    if draft.parent != out:
        draft = draft.rename(_beside(out, _SWAP))
        if _link_user_files(out, draft):
            _sync(draft)
            if _exchange(draft, out):
                _sync(out.parent)
                return
    for path in own_files(out):
        (out / path).unlink()
    for path in new:
        (out / path).parent.mkdir(exist_ok=True)
        shutil.move(draft / path, out / path)
    for layer in Layer:
        _remove_if_empty(out / layer)
    _sync(out)


def _link_user_files(out: Path, draft: Path) -> bool:
    """Hard-link the user's files into the draft. Return False if one cannot be linked."""
    try:
        for path in set(entries(out)) - set(own_files(out)):
            (draft / path).parent.mkdir(exist_ok=True)
            os.link(out / path, draft / path, follow_symlinks=False)
    except OSError:
        return False
    return True


def _exchange(one: Path, other: Path) -> bool:
    """Swap two directories in one step. False if this system or this disk cannot."""
    libc = ctypes.CDLL(None)
    swap, here = 2, -100  # RENAME_EXCHANGE or RENAME_SWAP, and AT_FDCWD.
    with suppress(AttributeError):
        if sys.platform == "darwin":
            return bool(libc.renamex_np(bytes(one), bytes(other), swap) == 0)
        return bool(libc.renameat2(here, bytes(one), here, bytes(other), swap) == 0)
    return False


def _remove_leftovers(out: Path) -> None:
    """Remove what this run, or a killed one, has left."""
    for draft in (out / _DRAFT, _beside(out, _DRAFT)):
        shutil.rmtree(draft, ignore_errors=True)
    old = _beside(out, _SWAP)
    if os.path.islink(old) or not os.path.isdir(old):
        return
    for path in reversed(own_files(old)):
        (old / path).unlink()
    for path in entries(old):
        left, target = old / path, out / path
        if os.path.lexists(target) and os.path.samestat(left.lstat(), target.lstat()):
            left.unlink()
            continue
        # Somebody saved this file at the moment of the exchange.
        if os.path.lexists(target):
            target = target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.recovered")
        target.parent.mkdir(exist_ok=True)
        left.rename(target)
    for directory in (*old.iterdir(), old):
        _remove_if_empty(directory)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


def _sync(root: Path) -> None:
    """Flush the directories, so that a power cut cannot undo only some of the renames."""
    for directory in (*(root / layer for layer in Layer), root):
        with suppress(OSError):
            handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)
