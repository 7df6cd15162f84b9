"""Free space on the disks that this process can see."""

import shutil
from contextlib import suppress
from typing import NamedTuple

from lakedock.settings import get_settings
from lakedock.storage import open_store
from lakedock.storage.local import LocalStore


class Disk(NamedTuple):
    name: str  # What Lakedock keeps on it. Several may be one disk.
    free: int
    size: int


def disks() -> list[Disk]:
    """A bucket in S3 has no such figures, and nor has a directory that is missing."""
    settings = get_settings()
    paths = {"home": settings.home} if settings.home else {}
    for name, url in (("raw", settings.raw_url), ("warehouse", settings.warehouse_url)):
        if url and isinstance(store := open_store(url), LocalStore):
            paths[name] = store.root
    scratch = settings.scratch_dir  # It is made when it is first needed.
    paths["scratch"] = scratch if scratch.exists() else scratch.parent
    found = []
    for name, path in paths.items():
        with suppress(OSError):
            space = shutil.disk_usage(path)
            found.append(Disk(name, space.free, space.total))
    return found
