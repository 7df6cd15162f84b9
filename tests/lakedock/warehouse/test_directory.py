import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lakedock.errors import ConflictError, InvalidError
from lakedock.warehouse import LedgerError, directory, write_warehouse
from tests.support.ledgers import files_in, job, write_run

OLD = {"bronze/first.parquet": "old", "silver/first.parquet": "old"}
NEW = {"bronze/second.parquet": "new", "silver/second.parquet": "new"}


@pytest.fixture
def out(tmp_path):
    write_run(tmp_path / "out", "old", "first")
    return tmp_path / "out"


def after_each_kill(root, theirs):
    command = [sys.executable, "-m", "tests.support.ledgers", root / "kills", theirs]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[3])
    states = [json.loads(state) for state in printed.splitlines()]
    kept = ["bronze/third.parquet", "manifest.json", "silver/third.parquet", theirs]
    for state in states:
        assert state["theirs"] == [theirs]
        assert state["after_rerun"] == sorted(f"out/{path}" for path in kept)
    return [(state["manifest"], state["tables"]) for state in states]


def test_kill_at_any_step_leaves_one_whole_warehouse(tmp_path):
    states = after_each_kill(tmp_path, "notes.txt")
    old, new = states.count(("old", OLD)), states.count(("new", NEW))
    assert min(old, new) > 3
    assert old + new == len(states)


def test_kill_while_moving_in_place_leaves_no_mixture(tmp_path):
    for manifest, tables in after_each_kill(tmp_path, "drafts/notes.txt"):
        assert tables.items() <= OLD.items() or tables.items() <= NEW.items()
        assert (manifest, tables) in [("old", OLD), ("new", NEW), (None, tables)]


def test_bad_ledger_leaves_the_earlier_warehouse(tmp_path, out):
    before = {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)}
    with pytest.raises(LedgerError):
        write_warehouse([b"{"], job(), out)
    assert {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)} == before


@pytest.mark.parametrize("from_inside", [False, True])
def test_only_our_own_files_are_replaced(tmp_path, out, monkeypatch, from_inside):
    shutil.copy(out / "bronze/first.parquet", out / "bronze/my_copy.parquet")
    (out / "silver/first.parquet").write_text("damaged, but the manifest lists it")
    (out / "link").symlink_to("bronze/my_copy.parquet")
    out.chmod(0o750)
    monkeypatch.chdir(out if from_inside else tmp_path)
    write_run(Path("." if from_inside else "out"), "new", "second")
    assert files_in(out) == sorted([*NEW, "bronze/my_copy.parquet", "link", "manifest.json"])
    assert (out / "link").is_symlink()
    assert out.stat().st_mode & 0o777 == 0o750
    assert Path.cwd().exists()
    assert list(tmp_path.iterdir()) == [out]


def test_file_saved_during_the_exchange_is_kept(out, monkeypatch):
    exchange = directory._exchange

    def save_then_exchange(*paths):
        (out / "late.txt").write_text("mine")
        return exchange(*paths)

    monkeypatch.setattr(directory, "_exchange", save_then_exchange)
    write_run(out, "new", "second")
    assert files_in(out) == sorted([*NEW, "late.txt", "manifest.json"])


@pytest.mark.parametrize("path", ["manifest.json", "bronze/first.parquet", "silver"])
def test_file_of_theirs_in_the_way_is_refused(tmp_path, path):
    theirs = tmp_path / "out" / path
    theirs.parent.mkdir(parents=True)
    theirs.write_text('{"name": "my site"}')
    with pytest.raises(ConflictError, match="in the way"):
        write_run(tmp_path / "out", "old", "first")
    assert files_in(tmp_path) == [f"out/{path}"]
    assert theirs.read_text() == '{"name": "my site"}'


def test_link_to_the_directory_stays_a_link(tmp_path, out):
    (tmp_path / "latest").symlink_to(out)
    write_run(tmp_path / "latest", "new", "second")
    assert (tmp_path / "latest").is_symlink()
    assert files_in(out) == sorted([*NEW, "manifest.json"])


def test_second_writer_is_refused_while_the_first_goes_on(out):
    def ledger():
        with pytest.raises(ConflictError, match="Another command"):
            write_run(out, "new", "second")
        yield b""

    write_warehouse(ledger(), job(), out)
    assert files_in(out) == ["manifest.json"]


def test_file_as_the_directory_is_explained(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InvalidError, match="Cannot write to"):
        write_run(tmp_path / "out", "old", "first")
