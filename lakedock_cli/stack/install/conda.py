"""Programs from conda-forge, with every package pinned by hash in conda.lock.

After changing a version below, write the lock again: `python -m lakedock_cli.stack.install.relock`.
"""

import asyncio
import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import rattler
from rich.progress import Progress

from lakedock_cli.console import byte_progress, say
from lakedock_cli.stack.errors import DownloadError, StackError
from lakedock_cli.stack.home import cache_directory, locked

LOCK = Path(__file__).with_name("conda.lock")
CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Program:
    title: str
    package: str
    version: str
    alone: bool = False  # Without its dependencies.


JAVA = Program("Java", "openjdk", "17.0.18")
POSTGRES = Program("PostgreSQL", "postgresql", "17.10")
TRINO = Program("Trino", "trino-server", "434", alone=True)  # It needs only a Java.


@dataclass(frozen=True)
class Pin:
    """One line of the lock."""

    platform: str
    program: str
    path: str  # Within the channel.
    size: str
    sha256: str

    def record(self) -> rattler.RepoDataRecord:
        subdir, file_name = self.path.split("/")
        stem = file_name.removesuffix(".conda").removesuffix(".tar.bz2")
        name, version, build = stem.rsplit("-", 2)
        package = rattler.PackageRecord(
            name,
            version,
            rattler.BuildString(build),
            0,
            subdir,
            sha256=bytes.fromhex(self.sha256),
            size=int(self.size),
        )
        channel = rattler.Channel(CHANNEL).base_url
        return rattler.RepoDataRecord(package, file_name, f"{channel}{self.path}", channel)


def pins_of(program: Program) -> list[Pin]:
    platform = str(rattler.Subdir.current())
    pins = (Pin(*line.split()) for line in LOCK.read_text().splitlines())
    if found := [pin for pin in pins if (pin.platform, pin.program) == (platform, program.package)]:
        return found
    raise StackError(
        f"Lakedock has no {program.title} to download for {platform}. "
        f"Install {program.title} {program.version.partition('.')[0]}, and put it on PATH."
    )


def install(program: Program) -> Path:
    """The directory that holds `program`, which is downloaded unless it is in the cache."""
    pins = pins_of(program)
    digest = hashlib.sha256("".join(pin.sha256 for pin in pins).encode()).hexdigest()
    prefix = cache_directory() / f"{program.package}-{program.version}-{digest[:8]}"
    finished = prefix / ".installed"
    if finished.exists():
        return prefix
    with locked(cache_directory()):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _download(program, pins, prefix)
            finished.touch()
    return prefix


def network_client() -> rattler.Client:
    return rattler.Client.from_config(rattler.Config.from_toml('tls-root-certs = "system"'))


def _download(program: Program, pins: list[Pin], prefix: Path) -> None:
    size = sum(int(pin.size) for pin in pins)
    title = f"{program.title} {program.version}"
    say(f"Downloading {title} ({size / 1e6:.0f} MB) into {cache_directory()}")
    with byte_progress() as progress:
        installation = rattler.install(
            [pin.record() for pin in pins],
            prefix,
            cache_dir=cache_directory() / "packages",
            client=network_client(),
            reporter=_Reporter(progress, title, size),
        )
        try:
            asyncio.run(installation)
        except Exception as error:  # Rattler's errors have no base class of their own.
            raise DownloadError(title, " ".join(str(error).split())) from error


class _Reporter(rattler.InstallerReporter):
    """Adds the packages' downloads up into one bar."""

    def __init__(self, progress: Progress, title: str, size: int) -> None:
        self._progress = progress
        self._bar = progress.add_task(title, total=size)
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress.update(self._bar, completed=sum(self._received.values()))
