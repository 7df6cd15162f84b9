"""Backing up and restoring a home that is down, with its own PostgreSQL and no other service."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import psycopg
import pytest

from lakedock.registry.migrate import revisions
from lakedock_cli.stack import databases
from lakedock_cli.stack.environment import given_settings, local_settings
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import postgres_programs
from lakedock_cli.stack.ports import choose_ports
from lakedock_cli.stack.processes import find_processes
from tests.support import backups
from tests.support.backups import KEY, METADATA, files_holding, manifest_of, rows_of
from tests.support.renamed_columns import with_present_names
from tests.support.stack import lakedock
from tests.support.waiting import wait_for

pytestmark = pytest.mark.stack  # For its programs, which may have to be downloaded.


@contextmanager
def killed_afterwards(home, *arguments):
    foreign = given_settings(os.environ)
    environment = {name: value for name, value in os.environ.items() if name not in foreign}
    command = [sys.executable, "-m", "lakedock_cli.main", *arguments]
    with subprocess.Popen(command, env={**environment, "LAKEDOCK_HOME": str(home.path)}) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def registry_of(home):
    settings = local_settings(home, choose_ports(home, {}))
    settings["LAKEDOCK_POSTGRES_BIN"] = str(postgres_programs(home))
    url = databases.plain_url(settings["LAKEDOCK_DATABASE_URL"])
    with databases.running_alone(home, settings), psycopg.connect(url) as connection:
        yield connection


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """The sample, restored without its key after one restore has failed and one was killed."""
    root = tmp_path_factory.mktemp("round_trip")
    home = Home(root / "home")
    sample = backups.write_sample(root / "sample", home.path)
    try:
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = {"LAKEDOCK_POSTGRES_PORT": str(taken.getsockname()[1])}
            failed = lakedock("restore", sample, home=home.path, check=False, **port)
        after_failure = sorted(os.listdir(home.path))
        with killed_afterwards(home, "restore", sample):
            wait_for(home.database_draft.exists, interval=0.01)
        up_after_kill = lakedock("up", home=home.path, check=False)
        done = lakedock("restore", sample, home=home.path)
        yield SimpleNamespace(
            home=home,
            failed=failed,
            after_failure=after_failure,
            up_after_kill=up_after_kill,
            done=done,
        )
    finally:
        lakedock("down", home=home.path)


def test_a_failed_restore_leaves_the_home_empty(restored):
    assert "is in use" in restored.failed.stderr
    assert restored.after_failure == [".lock", "secrets.json"]


def test_a_half_restored_home_does_not_start(restored):
    assert restored.up_after_kill.returncode == 1
    assert "Run `lakedock restore` again" in restored.up_after_kill.stderr


def test_format_1_is_restored_and_migrated(restored):
    home = restored.home
    assert find_processes(home) == []
    assert (home.path / "raw" / KEY).read_bytes() == backups.ORIGINAL
    with registry_of(home) as registry:
        assert registry.execute("SELECT name FROM vendors").fetchall() == [("Açmé\t\\ 表",)]
        assert registry.execute("TABLE alembic_version").fetchall() == [(revisions()[0],)]
        next_seq = "SELECT nextval(pg_get_serial_sequence('files', 'seq'))"
        assert registry.execute(next_seq).fetchall() == [(42,)]


def test_a_restore_names_the_key_that_is_missing(restored):
    assert "needs the earlier value of LAKELOGIC_PII_KEY." in restored.done.stderr


def test_a_backup_holds_the_same_rows_privately_and_no_secret(restored, tmp_path):
    home, copy = restored.home, tmp_path / "copy"
    done = lakedock("backup", copy, home=home.path, LAKELOGIC_PII_KEY=backups.PII_KEY)

    assert f"Keep {home.path}/secrets.json" in done.stderr
    assert find_processes(home) == []
    for name, row in backups.tables(home.path).items():
        [saved] = rows_of(copy, name.split("/")[1])
        assert with_present_names(row).items() <= saved.items()
    assert (copy / "raw" / KEY).read_bytes() == backups.ORIGINAL
    assert {"pii_key", "pii_salt"} <= home.read("secrets").keys()
    assert files_holding(copy, backups.PII_KEY, *home.read("secrets").values()) == []
    assert [path for path in (copy, *copy.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_killed_backup_does_not_look_whole(restored, tmp_path):
    home, copy = restored.home, tmp_path / "copy"
    stall = home.path / "warehouse" / "stall"
    os.mkfifo(stall)  # Reading it never ends.
    try:
        with killed_afterwards(home, "backup", copy):
            wait_for((copy / "raw" / KEY).exists)
    finally:
        stall.unlink()
        lakedock("down", home=home.path)

    assert find_processes(home) == []
    assert "never finished" in lakedock("restore", copy, home=home.path, check=False).stderr


def test_what_the_stack_has_lost_is_reported(restored, tmp_path):
    home, copy = restored.home, tmp_path / "copy"
    original, metadata = home.path / "raw" / KEY, home.path / "warehouse" / METADATA
    original.unlink()
    metadata.unlink()
    try:
        done = lakedock("backup", copy, home=home.path, check=False)
    finally:
        original.write_bytes(backups.ORIGINAL)
        metadata.write_text("{}")

    assert done.returncode == 1
    assert "had lost or damaged 2 of its objects" in done.stderr
    assert manifest_of(copy)["lost"] == [str(original), f"file://{metadata}"]


def test_up_and_backup_refuse_a_registry_of_a_later_release(restored, tmp_path):
    def set_revision(revision):
        with registry_of(restored.home) as registry:
            registry.execute("UPDATE alembic_version SET version_num = %s", [revision])

    set_revision("9999")
    try:
        for arguments in (["up"], ["backup", tmp_path]):
            done = lakedock(*arguments, home=restored.home.path, check=False)
            assert done.returncode == 1
            assert "revision 9999, which a later Lakedock wrote. Install that" in done.stderr
            assert "Traceback" not in done.stderr
            assert find_processes(restored.home) == []
        assert list(tmp_path.iterdir()) == []
    finally:
        set_revision(revisions()[0])
