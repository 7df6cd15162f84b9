"""Writes conda.lock for the versions that conda.py names."""

from dataclasses import astuple

import rattler

from lakedock_cli.console import say
from lakedock_cli.stack.errors import DownloadError
from lakedock_cli.stack.install import conda

# The oldest systems on which the locked packages must run.
_LINUX = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
_MACOS = {"__unix": "0", "__osx": "12.0"}
_PLATFORMS = {"linux-64": _LINUX, "linux-aarch64": _LINUX, "osx-64": _MACOS, "osx-arm64": _MACOS}


def relock() -> None:
    pins = []
    for platform, versions in _PLATFORMS.items():
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in versions.items()
        ]
        for program in (conda.JAVA, conda.POSTGRES, conda.TRINO, conda.SEAWEEDFS):
            try:
                pins += conda.solve(program, platform, system)
            except DownloadError as error:
                say(f"Left out for {platform}. {error.message}")
    conda.LOCK.write_text("".join(sorted(" ".join(astuple(pin)) + "\n" for pin in pins)))


if __name__ == "__main__":
    relock()
