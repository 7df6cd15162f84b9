"""Writes conda.lock for the versions that conda.py names."""

import asyncio
import sys
from dataclasses import astuple

import rattler
from rattler.exceptions import SolverError

from lakedock_cli.stack.install import conda

# The oldest systems on which the locked packages must run.
_LINUX = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
_MACOS = {"__unix": "0", "__osx": "12.0"}
_PLATFORMS = {"linux-64": _LINUX, "linux-aarch64": _LINUX, "osx-64": _MACOS, "osx-arm64": _MACOS}


async def _solve(program: conda.Program, platform: str) -> list[conda.Pin]:
    records = await rattler.solve(
        [conda.CHANNEL],
        [f"{program.package} =={program.version}"],
        gateway=rattler.Gateway(client=conda.network_client()),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in _PLATFORMS[platform].items()
        ],
    )
    return [
        conda.Pin(
            platform,
            program.package,
            f"{record.subdir}/{record.file_name}",
            str(record.size),
            (record.sha256 or b"").hex(),
        )
        for record in records
        if not program.alone or record.name.normalized == program.package
    ]


async def _relock() -> None:
    pins = []
    for platform in _PLATFORMS:
        for program in (conda.JAVA, conda.POSTGRES, conda.TRINO):
            try:
                pins += await _solve(program, platform)
            except SolverError:
                print(
                    f"{program.title} {program.version} is not offered for {platform}.",
                    file=sys.stderr,
                )
    conda.LOCK.write_text("".join(sorted(" ".join(astuple(pin)) + "\n" for pin in pins)))


if __name__ == "__main__":
    asyncio.run(_relock())
