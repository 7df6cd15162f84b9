"""Codes, and the names of tables, columns and stored files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from lakedock.errors import InvalidError

CATALOG = "lake"
STAGING = "staging"
VIEW_PREFIX = "view__"

FILE_ID = "_file_id"
SOURCE_FILE = "_source_file"
INGESTED_AT = "_ingested_at"
# Iceberg's Spark reader reserves the lower-case name. Trino shows this one as `_row_id`.
ROW_ID = "_ROW_ID"
LINEAGE = (FILE_ID, SOURCE_FILE, INGESTED_AT, ROW_ID)
# With `merge` or `scd2`, this is the last source row that went into a silver row.
LAST_ROW_ID = "_last_row_id"
# Under a mask that hides the difference between rows, this is what tells them apart in silver.
ROW_KEY = "_row_key"
# Under `delete_when`, whether a silver row takes its key out of gold.
RETRACTS = "_retracts"
ERROR = "_error"
SOURCE_INPUT = "_source_input"
ERRORS = "_errors"
RUN_ID = "_run_id"
MATERIALIZED_AT = "_materialized_at"
# Iceberg's Spark reader gives every table columns by these names.
ICEBERG_COLUMNS = frozenset(
    {"_file", "_pos", "_partition", "_spec_id", "_deleted", "_last_updated_sequence_number"}
)

_CODE = re.compile(r"[a-z0-9]+(_[a-z0-9]+)*")
_MAX_FILE_NAME_LENGTH = 200


class Layer(StrEnum):
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"
    QUARANTINE = "quarantine"


def is_code(code: str) -> bool:
    return 3 <= len(code) <= 30 and _CODE.fullmatch(code) is not None


def check_code(code: str, kind: str) -> str:
    """Return `code` if it can name a vendor, project, folder or view (the `kind`)."""
    if not is_code(code):
        raise InvalidError(
            f"A {kind} code is 3 to 30 lower-case letters and digits, with single underscores "
            "between them, such as north_2024.",
            code="invalid_code",
        )
    if kind == "vendor" and code == "view":
        raise InvalidError(
            "The code view is kept for saved views. Choose another.", code="invalid_code"
        )
    return code


@dataclass(frozen=True)
class FolderPath:
    vendor: str
    project: str
    folder: str

    @classmethod
    def parse(cls, path: str) -> Self:
        parts = path.strip("/").split("/")
        if len(parts) != 3:
            raise InvalidError("Name a folder as VENDOR/PROJECT/FOLDER, such as acme/sales/orders.")
        return cls(*map(check_code, parts, ("vendor", "project", "folder")))

    @classmethod
    def from_table(cls, table: str) -> Self | None:
        parts = table.split("__")
        return cls(*parts) if len(parts) == 3 and all(map(is_code, parts)) else None

    @property
    def table(self) -> str:
        return f"{self.vendor}__{self.project}__{self.folder}"

    def __str__(self) -> str:
        return f"{self.vendor}/{self.project}/{self.folder}"


def view_table(name: str) -> str:
    return VIEW_PREFIX + name


def column_keys(names: Iterable[str]) -> dict[str, str]:
    """Map each data column's name to the key by which it is matched across files.

    Underscores are ignored. Names in one table that differ only in underscores are numbered in
    sorted order, so that the keys do not depend on the order of the columns.
    """
    seen: Counter[str] = Counter()
    keys = {}
    for name in sorted(names):
        bare = name.replace("_", "")
        seen[bare] += 1
        keys[name] = bare if seen[bare] == 1 else f"{bare}#{seen[bare]}"
    return keys


def clean_file_name(sent: str) -> str:
    """The name under which an original is stored: no directory, and plain ASCII."""
    base = re.split(r"[/\\]", sent)[-1]
    folded = "".join(c for c in unicodedata.normalize("NFKD", base) if not unicodedata.combining(c))
    cleaned = re.sub(r"[^A-Za-z0-9._ -]", "_", folded).rstrip(". ").lstrip(" ")
    # Keep the end of a long name, because readers use the extension as a hint.
    return cleaned[-_MAX_FILE_NAME_LENGTH:] or "file"
