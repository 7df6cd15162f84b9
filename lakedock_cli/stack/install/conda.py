"""Programs from conda-forge, with every package pinned by hash in conda.lock.

After changing a version below, write the lock again: `python -m lakedock_cli.stack.install.relock`.
"""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rattler
from rich.progress import Progress

from lakedock_cli.console import byte_progress, say
from lakedock_cli.stack.errors import DownloadError
from lakedock_cli.stack.home import cache_directory, locked

LOCK = Path(__file__).with_name("conda.lock")
CHANNEL = "conda-forge"

SystemFeature = rattler.VirtualPackage | rattler.GenericVirtualPackage


@dataclass(frozen=True)
class Program:
    title: str
    package: str
    version: str
    without_dependencies: bool = False

    def __str__(self) -> str:
        return f"{self.title} {self.version}"


JAVA = Program("Java", "openjdk", "17.0.18")
POSTGRES = Program("PostgreSQL", "postgresql", "17.10")
TRINO = Program("Trino", "trino-server", "434", without_dependencies=True)  # It needs only Java.
SEAWEEDFS = Program("SeaweedFS", "seaweedfs", "4.18")  # An S3 store. `up` never runs it.


@dataclass(frozen=True)
class Pin:
    """One line of the lock."""

    platform: str
    program: str
    path: str  # This is relative to the channel.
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
    """Return the locked packages, or solve for them on a platform that the lock lacks."""
    platform = str(rattler.Subdir.current())
    pins = (Pin(*line.split()) for line in LOCK.read_text().splitlines())
    found = [pin for pin in pins if (pin.platform, pin.program) == (platform, program.package)]
    return found or solve(program, platform, rattler.VirtualPackage.detect())


def solve(program: Program, platform: str, system: Sequence[SystemFeature]) -> list[Pin]:
    solution = rattler.solve(
        [CHANNEL],
        [f"{program.package} =={program.version}"],
        gateway=rattler.Gateway(cache_directory() / "indexes", client=_network_client()),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=system,
    )
    with _downloading(program):
        records = asyncio.run(solution)
    return [
        Pin(
            platform,
            program.package,
            f"{r.subdir}/{r.file_name}",
            str(r.size),
            (r.sha256 or b"").hex(),
        )
        for r in records
        if not program.without_dependencies or r.name.normalized == program.package
    ]


def install(program: Program) -> Path:
    """The directory that holds `program`, which is downloaded unless it is in the cache."""
    prefix = cache_directory() / f"{program.package}-{program.version}"
    finished = prefix / ".installed"
    if finished.exists():
        return prefix
    with locked(cache_directory()):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _download(program, prefix)
            finished.touch()
    return prefix


def _download(program: Program, prefix: Path) -> None:
    pins = pins_of(program)
    size = sum(int(pin.size) for pin in pins)
    say(f"Downloading {program} ({size / 1e6:.0f} MB) into {cache_directory()}")
    with byte_progress() as progress, _downloading(program):
        # Rattler's base class ignores the other events, which the checker takes for abstract.
        reporter = _Reporter(progress, str(program), size)  # type: ignore[abstract]
        installation = rattler.install(
            [pin.record() for pin in pins],
            prefix,
            cache_dir=cache_directory() / "packages",
            client=_network_client(),
            reporter=reporter,
        )
        asyncio.run(installation)


def _network_client() -> rattler.Client:
    return rattler.Client.from_config(rattler.Config.from_toml('tls-root-certs = "system"'))


@contextmanager
def _downloading(program: Program) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Rattler's errors have no base class of their own.
        raise DownloadError(str(program), " ".join(str(error).split())) from error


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
