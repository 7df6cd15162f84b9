import io
import os

import pytest

from lakedock.errors import ConflictError, NotFoundError, UnavailableError
from lakedock.storage.local import LocalStore


class BrokenOff(io.BytesIO):
    def read(self, size):
        if chunk := super().read(size):
            return chunk
        raise ConnectionResetError


@pytest.fixture(params=["unnamed files", "named files"])
def store(request, tmp_path, monkeypatch):
    if request.param == "named files":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return LocalStore(tmp_path / "raw")


def test_object_is_stored_listed_and_deleted(store):
    store.put("a/b/c.csv", io.BytesIO(b"content"))
    store.put("a/bb/c.csv", io.BytesIO(b"other"))
    with store.open("a/b/c.csv") as stored:
        assert stored.read() == b"content"
    assert [stored.key for stored in store.list("a/b")] == ["a/b/c.csv"]
    for _ in range(2):
        store.delete("a/b/c.csv")
    with pytest.raises(NotFoundError):
        store.open("a/b/c.csv")


def test_object_is_never_rewritten(store):
    store.put("a", io.BytesIO(b"first"))
    with pytest.raises(ConflictError):
        store.put("a", io.BytesIO(b"second"))
    assert (store.root / "a").read_bytes() == b"first"


def test_broken_off_stream_leaves_nothing(store):
    with pytest.raises(ConnectionResetError):
        store.put("a/b.csv", BrokenOff(b"half"))
    assert list(store.root.rglob("*")) == []


def test_key_cannot_leave_the_store(store):
    with pytest.raises(ValueError, match="out of the store"):
        store.put("a/../../b", io.BytesIO(b"x"))


def test_unusable_disk_is_an_outage(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match="Not a directory"):
        LocalStore(tmp_path / "file" / "raw").put("a", io.BytesIO(b"x"))
