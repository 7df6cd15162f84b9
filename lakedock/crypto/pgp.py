"""OpenPGP keys and messages, by Sequoia."""

import errno
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pysequoia import Cert, Profile, Tsk

from lakedock.crypto import pgp_worker
from lakedock.errors import FileError, InvalidError, UnavailableError
from lakedock.settings import get_settings

SUFFIX = re.compile(r"\.(pgp|gpg|asc)$", re.IGNORECASE)
MOST_SIGNERS = 10

_HEAD_BYTES = 1024
_ARMOUR = b"-----BEGIN PGP MESSAGE-----"
# A message's first packet, up to its version. That is a control character, so no text begins so.
_MESSAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*-----BEGIN PGP MESSAGE-----"
    rb"|([\xa8\xca]\x03PGP)?"
    rb"((\x84.|\x85..|\x86....|\xc1[^\xc0-\xff]|\xc1[\xc0-\xdf].|\xc1\xff....)[\x03\x06]"
    rb"|[\x8c\xc3][\x04-\x60][\x04-\x06][\x01-\x26]"
    rb"|[\x90\xc4]\x0d\x03[\x00\x01]"
    rb"|\xa3\x01[^\x00-\x04]|\xa3\x02\x78|\xc8..?\x02\x78)",
    re.DOTALL,
)
_ENCRYPT_AGAIN = "Encrypt it to the vendor's PGP key that this site shows, and send it again."
_FAULTS = {
    "No key to decrypt": f"The file is encrypted to another key, or by password. {_ENCRYPT_AGAIN}",
    "Policy rejected": (
        "The file is encrypted or signed in a way that is no longer safe, such as 3DES, CAST5 or "
        "SHA-1. Use AES and SHA-256, and send it again."
    ),
}
_DAMAGED = (
    "The PGP message is cut off or damaged, or is compressed with BZip2, which cannot be read. "
    f"{_ENCRYPT_AGAIN}"
)


class PgpError(FileError):
    code = "pgp"


class SignatureError(FileError):
    code = "pgp_signature"

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"This vendor's files must carry its PGP signature, and {fault}. Sign it with the key "
            "that an admin has registered, as `gpg --sign --encrypt` does, and send it again."
        )


class KeyPair(NamedTuple):
    """Both halves are armoured."""

    public: str
    secret: str


class KeySummary(NamedTuple):
    fingerprint: str
    names: list[str]


def generate(name: str) -> KeyPair:
    # GnuPG cannot use the keys of the newer standard.
    key = Tsk.generate(name, profile=Profile.RFC4880)
    return KeyPair(str(key.extract_certificate()), str(key))


def summaries(armoured: str) -> list[KeySummary]:
    return [
        KeySummary(each.fingerprint.upper(), list(map(str, each.user_ids)))
        for each in Cert.split_bytes(armoured.encode())
    ]


def checked_public_keys(text: str) -> str:
    """Return the keys in `text`, which may have several blocks, or say what is wrong with it."""
    if "PRIVATE KEY BLOCK" in text:
        raise _bad_key("This is a private key, which its owner must keep to themselves.")
    blocks = re.findall(r"-----BEGIN PGP PUBLIC.*?-----END PGP PUBLIC KEY BLOCK-----", text, re.S)
    try:
        keys = [key for block in blocks for key in Cert.split_bytes(block.encode())]
        unusable = [key for key in keys if key.is_revoked or not key.user_ids]
    except RuntimeError:
        raise _bad_key("The key is damaged, or of a kind that is no longer safe.") from None
    if not 0 < len(keys) <= MOST_SIGNERS:
        raise _bad_key(f"Give 1 to {MOST_SIGNERS} public keys.")
    if unusable:
        raise _bad_key(f"The key {unusable[0].fingerprint.upper()} is revoked, or has no name.")
    return "".join(map(str, keys))


def is_message(head: bytes) -> bool:
    return _MESSAGE.match(head) is not None


def is_message_file(path: Path) -> bool:
    with path.open("rb") as stream:
        return is_message(stream.read(_HEAD_BYTES))


@contextmanager
def decrypted(path: Path, secret: str, scratch: Path, signers: str | None = None) -> Iterator[Path]:
    """A temporary file of the message's content, given out only once all of it is authentic."""
    _refuse_several(path)
    settings = get_settings()
    most_bytes = int(settings.max_unpacked_ratio * settings.upload_max_bytes)
    scratch.mkdir(parents=True, exist_ok=True)
    # The file has no name in any directory, so not even a crash leaves it behind.
    with tempfile.TemporaryFile(dir=scratch) as plain:
        output = Path(f"/dev/fd/{plain.fileno()}")
        done = subprocess.run(
            [sys.executable, "-P", pgp_worker.__file__, path, output, str(most_bytes)],
            input=json.dumps({"secret": secret, "signers": signers}),
            capture_output=True,
            text=True,
            pass_fds=[plain.fileno()],
        )
        if done.returncode == pgp_worker.REFUSED:
            raise _fault(done.stdout, most_bytes)
        done.check_returncode()
        yield output


def _refuse_several(path: Path) -> None:
    """The library would read the first of several armoured messages, and drop the others."""
    with path.open("rb") as file:
        if _ARMOUR not in file.read(_HEAD_BYTES):
            return
        file.seek(0)
        lines = iter(lambda: file.readline(_HEAD_BYTES), b"")
        is_several = sum(_ARMOUR in line for line in lines) > 1
    if is_several:
        raise PgpError("The file holds several PGP messages. Send each as a file of its own.")


def _fault(cause: str, most_bytes: int) -> FileError | UnavailableError:
    if os.strerror(errno.ENOSPC) in cause:
        return UnavailableError("There is no room on the disk to decrypt a file. Tell an admin.")
    if os.strerror(errno.EFBIG) in cause:
        return FileError(
            f"The file's unpacked size is more than {most_bytes / 2**20:,.6g} MB (the limit "
            "LAKEDOCK_MAX_UNPACKED_RATIO). Split it into smaller files.",
            code="over_limit",
        )
    if "Signature verification failed" in cause:
        return SignatureError("this one has no valid signature by a registered key")
    return PgpError(next((text for sign, text in _FAULTS.items() if sign in cause), _DAMAGED))


def _bad_key(fault: str) -> InvalidError:
    return InvalidError(
        f"{fault} Paste the vendor's public key, as `gpg --armor --export` prints it.",
        code="invalid_key",
    )
