"""Downloads PostgreSQL and SeaweedFS, and links to them from the directory that is named."""

import sys
from pathlib import Path

from lakedock_cli.stack.install import conda

if __name__ == "__main__":
    directory = Path(sys.argv[1])
    (directory / "postgres").symlink_to(conda.install(conda.POSTGRES) / "bin")
    (directory / "bin").mkdir()
    (directory / "bin" / "weed").symlink_to(conda.install(conda.SEAWEEDFS) / "bin" / "weed")
