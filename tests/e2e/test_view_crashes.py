"""A build that is killed between two commits."""

import signal
import subprocess
import sys
from pathlib import Path

from lakedock.names import STAGING
from lakedock.storage import warehouse_store
from tests.support.views import SavedView


def test_killed_build_is_done_again_and_counts_once(admin):
    view = SavedView(admin, "SELECT n, to_unixtime(now()) AS at FROM (VALUES 1, 2) t(n)").settle()
    before = view.rows()
    command = [sys.executable, "-m", "tests.support.dying_build", view.table]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as task:
        task.stdout.readline()
        view.rebuild()
    assert task.returncode == -signal.SIGKILL
    assert view.rows() == before

    runs = [build["id"] for build in view.settle().builds()]
    assert len(runs) == 2
    assert view.rows("bronze", "_run_id") == sorted([run] for run in runs * 2)
    assert view.rows() == view.rows("silver", "n, at") != before
    assert not any(warehouse_store().list(f"{STAGING}/{view.table}"))
