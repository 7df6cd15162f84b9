"""Reading the services' log files."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

_BYTES_PER_LINE = 2000


def last_lines(log: Path, count: int) -> list[str]:
    if count == 0 or not log.exists():
        return []
    with log.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - count * _BYTES_PER_LINE))
        return stream.read().decode(errors="replace").splitlines()[-count:]


def follow(logs: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Yield each line that is added from now on, for ever."""
    offsets = {log: _size(log) for log in logs}
    while True:
        for log, offset in offsets.items():
            if (size := _size(log)) in (0, offset):
                continue
            with log.open("rb") as stream:
                stream.seek(offset if size > offset else 0)  # A smaller file has been rotated.
                added = stream.read()
                offsets[log] = stream.tell()
            yield from ((log, line) for line in added.decode(errors="replace").splitlines())
        time.sleep(0.3)


def _size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0
