"""Decrypts the tokens in a query result. A token that cannot be decrypted is left as it is."""

import base64
import re
from collections.abc import Mapping, Sequence

from cryptography.fernet import Fernet, InvalidToken

from lakedock.crypto.fernet import LABEL, PREFIX

# This matches only lengths that a token can have, so it finds one even if other text follows it.
_CHAR = "[A-Za-z0-9_-]"
_TOKEN = re.compile(
    rf"{PREFIX}(g{_CHAR}{{97}}(?:{_CHAR}{{64}})*(?:==|{_CHAR}{{21}}=|{_CHAR}{{42}}))"
)
_LABEL_CHARACTERS = 12


class Opener:
    """Decrypts a token only if it is signed by one of the keys that are given for its label."""

    def __init__(self, keys: Mapping[bytes, Sequence[Fernet]]) -> None:
        self._keys = keys
        self.used: set[tuple[bytes, Fernet]] = set()

    def open(self, value: object) -> object:
        """Decrypt the tokens in a string, or at any depth of an array, a row or a map."""
        if isinstance(value, str):
            # There is only one pass, so a token that a vendor sent as a value stays a token.
            return _TOKEN.sub(self._decrypt_token, value) if PREFIX in value else value
        if isinstance(value, list | tuple):
            return [self.open(item) for item in value]
        if isinstance(value, dict):
            opened = {self.open(key): self.open(item) for key, item in value.items()}
            # Two tokens of one value would become the same map key, and an entry would be lost.
            if len(opened) < len(value):
                return {key: self.open(item) for key, item in value.items()}
            return opened
        return value

    def _decrypt_token(self, match: re.Match[str]) -> str:
        token = match[1]
        label = base64.urlsafe_b64decode(token[:_LABEL_CHARACTERS])[LABEL]
        for key in self._keys.get(label, ()):
            try:
                clear = key.decrypt(token)
            except InvalidToken:
                continue
            self.used.add((label, key))
            return clear.decode(errors="replace")
        return match[0]
