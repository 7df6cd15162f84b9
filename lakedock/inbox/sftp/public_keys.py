"""Reads an SSH public key as people paste it."""

import re
from typing import TYPE_CHECKING

from lakedock.errors import InvalidError

if TYPE_CHECKING:
    from asyncssh import SSHKey

MAX_KEY_TEXT = 20_000
# What precedes it on its line is a host in known_hosts, or options in authorized_keys.
_ONE_LINE = re.compile(r"(?<!\S)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA\S+)")


def read_public_keys(text: str) -> list["SSHKey"]:
    """Takes OpenSSH's lines, the block that PuTTY saves, and PEM. Empty if one cannot be read."""
    import asyncssh  # This is slow to import, and the site seldom needs it.

    if "PRIVATE KEY" in text or "PuTTY-User-Key-File" in text:
        raise InvalidError(
            "This is a private key, which must stay secret. Give its public half, from the file "
            "whose name ends in .pub.",
            code="invalid_public_key",
        )
    text = text.strip("\ufeff \t\r\n")
    keys = [text] if text.startswith("----") else map(" ".join, _ONE_LINE.findall(text))
    try:
        return list(map(asyncssh.import_public_key, keys)) if len(text) <= MAX_KEY_TEXT else []
    except ValueError:
        return []


def one_line(key: "SSHKey") -> str:
    """OpenSSH's form, without the comment."""
    return " ".join(key.export_public_key().decode(errors="replace").split()[:2])
