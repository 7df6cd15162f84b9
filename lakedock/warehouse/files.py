"""The files of a warehouse or an export, and how to tell them from the user's own files."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lakedock.names import Layer

MANIFEST = "manifest.json"
_WRITER = "lakedock"
_FOOTER_KEY = b"lakedock"
_ROW_GROUP_BYTES = 16 * 2**20
# Spark skips a file that starts with `.` or `_`, and most engines expand `*`, `[` and `%`.
_PLAIN_NAME = re.compile(r"[^\W_][\w .-]*")
_LONGEST_NAME = 200


def writer_version() -> str:
    return f"{_WRITER} {version('lakedock')}"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A safe file name for each name, distinct even on a disk that ignores letter case."""
    stems: dict[str, str] = {}
    taken = set()
    for name in names:
        stem = name
        while not _is_plain(stem) or _folded(stem) in taken:
            words = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:60] or "node"
            stem = f"{words}-{hashlib.sha256(stem.encode()).hexdigest()[:12]}"
        taken.add(_folded(stem))
        stems[name] = stem
    return stems


def _is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None and len(name.encode()) <= _LONGEST_NAME


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKD", name).casefold()


def write_table(
    root: Path,
    path: str,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    about: Mapping[str, Any],
) -> dict[str, Any]:
    """Write one Parquet file, with `about` in its footer, and return its manifest entry."""
    schema = schema.with_metadata({_FOOTER_KEY: json.dumps({**about, "path": path})})
    (root / path).parent.mkdir(exist_ok=True)
    rows = 0
    with (root / path).open("xb") as file:
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for group in _row_groups(batches):
                writer.write_table(group)
                rows += group.num_rows
        file.flush()
        os.fsync(file.fileno())
    return {"path": path, "rows": rows, "columns": schema.names}


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group, size = [], 0
    for batch in batches:
        if batch.num_rows:
            group.append(batch)
            size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def write_manifest(
    root: Path, subject: Mapping[str, Any], layers: Mapping[str, Any]
) -> dict[str, Any]:
    written_at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    manifest = {**subject, "writer_version": writer_version(), "written_at": written_at, **layers}
    with (root / MANIFEST).open("x", encoding="utf-8") as file:
        file.write(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
    return manifest


def entries(root: Path) -> list[str]:
    """What `root` holds, as relative paths. Only the layers' own directories are opened."""
    found = []
    for entry in sorted(root.iterdir()):
        if entry.name in tuple(Layer) and entry.is_dir() and not entry.is_symlink():
            found += [f"{entry.name}/{inner.name}" for inner in sorted(entry.iterdir())]
        else:
            found.append(entry.name)
    return found


def own_files(root: Path) -> list[str]:
    """The files that we wrote in `root`, the manifest first."""
    manifest = _own_manifest(root / MANIFEST)
    listed = set(_listed_paths([manifest.get(layer) for layer in Layer]))
    tables = [
        path
        for path in entries(root)
        if "/" in path
        and (root / path).is_file()
        and (path in listed or _has_our_footer(root, path))
    ]
    return [MANIFEST, *tables] if manifest else tables


def _own_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(path.read_bytes())
        return dict(manifest) if manifest["writer_version"].startswith(f"{_WRITER} ") else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _listed_paths(parts: Iterable[Any]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, dict) and isinstance(part.get("path"), str):
            yield part["path"]
        elif isinstance(part, dict):
            yield from _listed_paths(part.values())


def _has_our_footer(root: Path, path: str) -> bool:
    """Whether the footer says that we wrote it under this name. A renamed copy is the user's."""
    try:
        with (root / path).open("rb") as file:
            return bool(json.loads(pq.read_metadata(file).metadata[_FOOTER_KEY])["path"] == path)
    except (OSError, ValueError, LookupError, TypeError):
        return False
