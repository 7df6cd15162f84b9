"""The form in which the files' configuration and the server's are compared."""

from dataclasses import dataclass, field
from typing import Any

from lakedock_client.client import Json

Codes = tuple[str, ...]  # One names a vendor, two a project and three a folder.

# The keys of each level, in the order in which they are written, with the types of their values.
KEYS: dict[str, dict[str, type]] = {
    "vendor": {"name": str, "grants": list},
    "project": {"name": str, "routes": list, "grants": list},
    "folder": {
        "name": str,
        "reading": dict,
        "new_file_reading": dict,
        "expectation": dict,
        "legal_hold": bool,
        "retention_days": int,
        "grants": list,
    },
}
ROUTE_PATTERNS = ("file", "member", "sheet")


@dataclass
class Configuration:
    # An entry has the keys of its level. A folder's also has `contract`, which is its text.
    entries: dict[Codes, Json] = field(default_factory=dict)
    # The people whom grants name, by address, each with what it takes to create their account.
    analysts: dict[str, Json] = field(default_factory=dict)


def without_unset(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if not _is_unset(value)}


def _is_unset(value: Any) -> bool:
    return value is None or value is False or value in ([], {})
