"""What the loads leave in the stack's warehouse."""

from contextlib import suppress

import pyarrow.parquet as pq

from bench.report import BenchError
from lakedock.names import FolderPath
from lakedock_cli.stack.home import Home


def file_sizes(home: Home) -> dict[str, int]:
    sizes = {}
    for path in (home.path / "warehouse").rglob("*"):
        with suppress(FileNotFoundError):  # A run that is closing may still delete files.
            if path.is_file():
                sizes[str(path)] = path.stat().st_size
    return sizes


def bytes_added(home: Home, before: dict[str, int]) -> int:
    """Iceberg changes no file, so whatever a load has committed is in new ones."""
    return sum(size for path, size in file_sizes(home).items() if path not in before)


def writers(home: Home, folder: FolderPath, layer: str) -> str:
    """The engine that wrote the table's data files, as their footers give it."""
    files = (home.path / "warehouse" / layer / folder.table).rglob("*.parquet")
    names = {str(pq.read_metadata(path).created_by).partition(" (build")[0] for path in files}
    if not names:
        raise BenchError(f"The warehouse has no data file of {layer}.{folder.table}.")
    return " and ".join(
        f"{'native' if 'comet' in name.lower() else 'not Comet'}: {name}" for name in sorted(names)
    )
