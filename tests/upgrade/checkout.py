"""Runs one version of Lakedock as its users would: through `./run` and the HTTP API."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.stack import QUICK_JAVA

REPOSITORY = Path(__file__).parents[2]

_SETTINGS = ("LAKEDOCK_", "LAKELOGIC_", "UPLOAD_MAX_MB", "PYTHONPATH")
_SHARED = ("LAKEDOCK_CACHE", "LAKEDOCK_SYSTEM_TOOLS")


def extract(commit, directory):
    """Write the files of a commit in this repository's history to `directory`."""
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"The upgrade check needs commit {commit} in the git history of {REPOSITORY}. In a "
            f"shallow clone, run `git fetch --unshallow`. Git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=directory, check=True)


@dataclass(frozen=True)
class Checkout:
    """The code in `root`, with its own locked environment, working on `home`."""

    root: Path
    home: Path

    def run(self, *arguments):
        """Run a command that must succeed, and return its standard output."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if name in _SHARED or not name.startswith(_SETTINGS)
        }
        environment.update(QUICK_JAVA, LAKEDOCK_HOME=str(self.home))
        done = subprocess.run(
            [self.root / "run", *arguments],
            env=environment,
            cwd=self.root,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self):
        """Start the stack, and return what `status` says of it."""
        self.run("up")
        return json.loads(self.run("status", "--json"))
