"""Keyed hashes of the value that identifies an erased person, which is itself never stored.

Stored hashes match new ones only for as long as these forms and the hash stay as they are.
"""

import hashlib
import hmac
import re
import unicodedata

from lakedock.crypto.keys import SALT_VARIABLE, read_secret

_FORMULA = re.compile(r'="([^"]*)"')
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,3}(?:[., '][0-9]{3})+|[0-9]+)(?:[.,]0+)?")
# Codes such as a0Bx7 and a0bX7 belong to different people.
_MIXED_CASE_CODE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])[A-Za-z0-9_-]+")


class IdentifierHasher:
    def __init__(self, vendor: str) -> None:
        label = f"lakedock erasure {vendor}".encode()
        self._key = hmac.digest(read_secret(SALT_VARIABLE), label, "sha256")

    def of_text(self, value: str) -> str:
        """Equal for values that differ only in white space or, as a rule, in letter case."""
        text = plain(value)
        return self._hash(b"text", text if _MIXED_CASE_CODE.fullmatch(text) else text.casefold())

    def of_number(self, value: str, decimal: str = ".") -> str | None:
        """Equal for 1234, 01234, 1,234 and 1234.0. None for what is no whole number."""
        # Only the decimal mark says whether 123.000 is 123 or 123000.
        if number := _WHOLE_NUMBER.fullmatch(plain(value).removesuffix(f"{decimal}000")):
            return self._hash(b"number", "".join(filter(str.isdigit, number[1])).lstrip("0"))
        return None

    def _hash(self, form: bytes, text: str) -> str:
        return hashlib.blake2s(
            text.encode(errors="replace"), key=self._key, person=form
        ).hexdigest()


def plain(value: str) -> str:
    """The value without the differences that a spreadsheet or a keyboard makes."""
    text = unicodedata.normalize("NFKC", value).strip()
    if formula := _FORMULA.fullmatch(text):
        text = formula[1]
    return " ".join(text.split())
