"""A backup's manifest, and the checks of the backup against it."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from lakedock.errors import InvalidError
from lakedock_cli.stack.home import write_private

# Every release must read every earlier format.
FORMAT = 1
MANIFEST = "manifest.json"
CHECKSUM = "manifest.sha256"
UNFINISHED = "UNFINISHED"
DATABASES = ("registry", "catalog")
STORES = ("raw", "warehouse")


class BackupError(InvalidError):
    code = "bad_backup"


class DamagedBackupError(BackupError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"The backup is damaged: {path} {fault}. Use another copy of it.")


def _require_inside_backup(path: str) -> str:
    top, *rest = path.split("/")
    if top not in (*DATABASES, *STORES) or not rest or {"", ".", ".."} & set(rest):
        raise ValueError("This path leads out of the backup")
    return path


class FileChecksum(BaseModel):
    size: int
    sha256: str


class TableDump(BaseModel):
    database: str
    name: str
    columns: list[str]

    @property
    def path(self) -> str:
        return f"{self.database}/{self.name}.tsv"


class Manifest(BaseModel):
    format: int
    lakedock: str
    taken_at: datetime
    home: str
    revision: str  # The registry's migration revision.
    tables: list[TableDump]  # Each comes after those that it refers to.
    files: dict[Annotated[str, AfterValidator(_require_inside_backup)], FileChecksum]
    lost: list[str]  # Objects that were already missing or damaged in the stack.


def entry_of(path: Path) -> FileChecksum:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
        return FileChecksum(size=stream.tell(), sha256=digest.hexdigest())


def write_manifest(directory: Path, manifest: Manifest) -> None:
    text = manifest.model_dump_json(indent=1) + "\n"
    write_private(directory / CHECKSUM, _checksum_line(text.encode()))
    write_private(directory / MANIFEST, text)


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST
    if (directory / UNFINISHED).exists():
        raise BackupError(f"The backup in {directory} was never finished. Use another one.")
    if not path.is_file():
        raise BackupError(
            f"There is no backup in {directory}: it has no {MANIFEST}. Name a directory that "
            "`lakedock backup` wrote."
        )
    content = path.read_bytes()
    try:
        stated = json.loads(content)["format"]
        is_newer = stated > FORMAT
    except (ValueError, LookupError, TypeError):
        raise DamagedBackupError(path, "cannot be read") from None
    if is_newer:  # This comes first, since a later format may store its checksum differently.
        raise BackupError(
            f"This backup has format {stated}, which a later Lakedock wrote. "
            "Install that release to restore it."
        )
    checksum = directory / CHECKSUM
    if not checksum.is_file():
        raise DamagedBackupError(checksum, "is missing")
    if checksum.read_bytes() != _checksum_line(content).encode():
        raise DamagedBackupError(path, "does not match its checksum")
    try:
        manifest = Manifest.model_validate_json(content)
    except ValidationError:
        raise DamagedBackupError(path, "is not valid") from None
    if any(t.database not in DATABASES or t.path not in manifest.files for t in manifest.tables):
        raise DamagedBackupError(path, "is not valid")
    return manifest


def check_files(directory: Path, manifest: Manifest) -> None:
    for name, entry in manifest.files.items():
        if not (directory / name).is_file():
            raise DamagedBackupError(directory / name, "is missing")
        if entry_of(directory / name) != entry:
            raise DamagedBackupError(directory / name, "does not match its checksum")


def _checksum_line(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {MANIFEST}\n"  # This is sha256sum's format.
