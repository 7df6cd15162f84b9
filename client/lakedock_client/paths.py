"""Paths such as acme/sales/orders, and their addresses in the API."""

import re

from lakedock_client.errors import InvalidError

CODE_RULE = "3 to 30 lower-case letters and digits, with single underscores between them"
LEVELS = ("vendor", "project", "folder")


def is_code(code: str) -> bool:
    return re.fullmatch(r"(?=.{3,30}\Z)[a-z0-9]+(_[a-z0-9]+)*", code) is not None


def destination_codes(path: str) -> list[str]:
    """The codes of a folder, or of a project whose inbox is meant."""
    codes = path.strip("/").split("/")
    if len(codes) not in (2, 3):
        raise InvalidError(
            "Name a folder as VENDOR/PROJECT/FOLDER, such as acme/sales/orders, or a project's "
            "inbox as VENDOR/PROJECT."
        )
    for level, code in zip(LEVELS, codes, strict=False):
        if not is_code(code):
            raise InvalidError(f"A {level} code is {CODE_RULE}, such as north_2024.")
    return codes


def url_of(*codes: str) -> str:
    """The address of a vendor, a project or a folder."""
    return f"/api/{LEVELS[len(codes) - 1]}s/{'/'.join(codes)}"
