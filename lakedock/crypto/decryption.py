"""Opens the tokens in a result. Whatever does not open stays as it is."""

import base64
import re
from collections.abc import Mapping, Sequence

from cryptography.fernet import Fernet, InvalidToken

from lakedock.crypto.fernet import LABEL, PREFIX

# Only the lengths that a token can have, so that one is found even with text joined to its end.
_CHAR = "[A-Za-z0-9_-]"
_TOKEN = re.compile(
    rf"{PREFIX}(g{_CHAR}{{97}}(?:{_CHAR}{{64}})*(?:==|{_CHAR}{{21}}=|{_CHAR}{{42}}))"
)
_LABEL_CHARACTERS = 12


class Opener:
    """Opens tokens that carry one of some labels and that a key given for that label signed."""

    def __init__(self, keys: Mapping[bytes, Sequence[Fernet]]) -> None:
        self._keys = keys
        self.used: set[tuple[bytes, Fernet]] = set()

    def open(self, value: object) -> object:
        """Open the tokens in a text, or at any depth of an array, a row or a map."""
        if isinstance(value, str):
            # One pass only: a token that a vendor sent as a value opens to that token.
            return _TOKEN.sub(self._open_token, value) if PREFIX in value else value
        if isinstance(value, list | tuple):
            return [self.open(item) for item in value]
        if isinstance(value, dict):
            opened = {self.open(key): self.open(item) for key, item in value.items()}
            # Random tokens of one value would become one key, and entries would be lost.
            if len(opened) < len(value):
                return {key: self.open(item) for key, item in value.items()}
            return opened
        return value

    def _open_token(self, match: re.Match[str]) -> str:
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
