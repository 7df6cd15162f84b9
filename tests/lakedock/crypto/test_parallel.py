import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pyarrow as pa
import pytest

from lakedock.crypto import Masking, PersonalField, Protection
from lakedock.crypto.batches import BatchEncryptor
from lakedock.crypto.parallel import encrypted
from lakedock.errors import FileError


@pytest.fixture
def encrypt(monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY_ACME", "secret")
    return BatchEncryptor(Protection((PersonalField("email", Masking.ENCRYPT),), "acme"))


def batches(count, rows=12_000):
    for start in range(0, count * rows, rows):
        ids = range(start, start + rows)
        yield pa.record_batch({"id": list(ids), "email": [f"{n}@example.com" for n in ids]})


def helpers():
    children = [each for each in psutil.Process().children() if each.status() != "zombie"]
    return [each for each in children if "lakedock.crypto.parallel" in each.cmdline()]


@pytest.mark.parametrize("count", [0, 2, 3, 4, 11])
@pytest.mark.parametrize("most", [1, 2])
def test_batches_come_in_order_with_the_tokens_of_one_process(encrypt, count, most, monkeypatch):
    monkeypatch.setattr("lakedock.crypto.parallel._HELPERS", most)
    assert list(encrypted(batches(count), encrypt)) == list(map(encrypt, batches(count)))
    assert not helpers()


@pytest.mark.parametrize(("count", "rows"), [(3, 100), (1, 30_000)])
def test_a_small_file_starts_no_process(encrypt, count, rows):
    assert [helpers() for _ in encrypted(batches(count, rows), encrypt)] == [[]] * count


def test_fewer_large_batches_are_read_ahead(encrypt, monkeypatch):
    monkeypatch.setattr("lakedock.crypto.parallel._HELPERS", 1)
    monkeypatch.setattr("lakedock.crypto.parallel._BYTES_AHEAD", 1000)
    source = batches(12)
    with closing(encrypted(source, encrypt)) as results:
        for _ in range(3):
            next(results)
        assert len(list(source)) == 8


def test_stopping_early_ends_the_helpers_quietly(encrypt, caplog):
    with closing(encrypted(batches(9), encrypt)) as results:
        for _ in range(3):
            next(results)
        assert helpers()
    assert not helpers()
    assert not caplog.text


def test_a_fault_in_the_file_comes_through_and_ends_the_helpers(encrypt):
    def failing():
        yield from batches(5)
        raise FileError("The file ends early.")

    with pytest.raises(FileError, match="ends early"):
        list(encrypted(failing(), encrypt))
    assert not helpers()


def test_a_killed_helper_is_an_error_and_not_a_shorter_file(encrypt, caplog):
    results = encrypted(batches(20), encrypt)
    for _ in range(3):
        next(results)
    helpers()[0].kill()
    with pytest.raises(ChildProcessError):
        list(results)
    assert "status -9" in caplog.text
    assert not helpers()


def test_a_helper_ends_quietly_when_its_parent_goes_in_the_middle_of_a_message():
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            ours.sendall((100).to_bytes(4) + b"cut")
        command = [sys.executable, "-m", "lakedock.crypto.parallel"]
        ended = subprocess.run(command, stdin=theirs, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
