"""What every store promises, and then what is peculiar to a directory and to S3."""

import io
import os
import random
import subprocess
import sys

import pytest
from botocore.stub import Stubber

from lakedock.errors import ConflictError, NotFoundError, UnavailableError
from lakedock.storage.local import LocalStore
from lakedock.storage.s3 import PART_SIZE, S3Store
from tests.support.api import random_code
from tests.support.disks import filled, small_disk
from tests.support.seaweed import running_seaweed

LARGE = random.Random(0).randbytes(PART_SIZE + 1)
on_s3 = pytest.mark.deployment
BUCKETS = [pytest.param(name, marks=on_s3) for name in ("plain", "versioned")]
sizes = pytest.mark.parametrize("content", [b"small", LARGE], ids=["one part", "two parts"])


class BrokenOff(io.BytesIO):
    def read(self, size):
        if chunk := super().read(size):
            return chunk
        raise ConnectionResetError


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with running_seaweed(tmp_path_factory.mktemp("seaweed")) as running:
        yield running


@pytest.fixture(params=["unnamed files", "named files", *BUCKETS])
def store(request, tmp_path, monkeypatch):
    if request.param in ("plain", "versioned"):
        return request.getfixturevalue("seaweed").store(request.param, random_code())
    if request.param == "named files":
        monkeypatch.setattr(os, "O_TMPFILE", 0, raising=False)  # Opening with it then fails.
    (tmp_path / "raw").mkdir()
    return LocalStore(tmp_path / "raw")


@pytest.fixture
def static_keys(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.setenv(name, "true")


def read(store, key):
    with store.open(key) as stored:
        return stored.read()


def keys(store, prefix=""):
    return sorted(store.list(prefix))


@sizes
def test_object_is_stored_listed_and_deleted(store, content, tmp_path):
    store.put("a/b/c.csv", io.BytesIO(content))
    store.put("a/bb/c.csv", io.BytesIO(b"other"))
    store.check()
    assert read(store, "a/b/c.csv") == content
    with store.local_copy("a/b/c.csv", tmp_path / "scratch") as path:
        assert path.read_bytes() == content
    assert list(tmp_path.glob("scratch/*")) == []
    assert keys(store, "a/b") == ["a/b/c.csv"]
    for _ in range(2):
        store.delete("a/b/c.csv")
    with pytest.raises(NotFoundError):
        store.open("a/b/c.csv")
    store.purge("a")
    assert keys(store) == ["a/bb/c.csv"]


@sizes
def test_object_is_never_rewritten(store, content):
    store.put("a", io.BytesIO(b"first"))
    with pytest.raises(ConflictError):
        store.put("a", io.BytesIO(content))
    assert read(store, "a") == b"first"


@sizes
def test_broken_off_stream_leaves_nothing(store, content, request):
    with pytest.raises(ConnectionResetError):
        store.put("a/b.csv", BrokenOff(content))
    assert keys(store) == []
    if not isinstance(store, LocalStore):
        assert request.getfixturevalue("seaweed").unfinished_uploads(store.bucket) == []


def test_key_cannot_leave_the_directory(tmp_path):
    with pytest.raises(ValueError, match="out of the store"):
        LocalStore(tmp_path).put("a/../../b", io.BytesIO(b"x"))


def test_unusable_disk_is_an_outage(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match="Not a directory"):
        LocalStore(tmp_path / "file" / "raw").put("a", io.BytesIO(b"x"))


def test_directory_that_is_away_is_an_outage_and_not_a_lost_object(tmp_path):
    store = LocalStore(tmp_path / "unmounted")
    attempts = (store.open, store.delete, lambda key: store.put(key, io.BytesIO(b"x")))
    for attempt in (*attempts, lambda key: keys(store, key), lambda _: store.check()):
        with pytest.raises(UnavailableError):
            attempt("a")
    assert not store.root.exists()


def test_full_disk_is_an_outage_until_there_is_room(tmp_path):
    with small_disk(tmp_path / "disk", 1) as disk:
        store = LocalStore(disk)
        with filled(disk):
            for attempt in (store.check, lambda: store.put("a", io.BytesIO(b"x"))):
                with pytest.raises(UnavailableError, match="No space left"):
                    attempt()
        assert keys(store) == []
        store.check()


def test_a_directory_needs_no_boto3():
    code = "import sys, webapp, lakedock.storage as s; s.open_store('file:///a')"
    done = subprocess.run([sys.executable, "-c", f"{code}; sys.exit('boto3' in sys.modules)"])
    assert done.returncode == 0


@on_s3
def test_versioned_bucket_keeps_nothing_of_what_is_purged(seaweed):
    store = seaweed.store("versioned", random_code())

    def kept():
        found = seaweed.everything("versioned")
        return sorted(content.decode() for key, content in found if key.startswith(store.prefix))

    for key in ("t/a", "t/a2", "t/live", "t2/a"):
        store.put(key, io.BytesIO(key.encode()))
    for key in ("t/a", "t/a2", "t2/a"):
        store.delete(key)

    store.purge("t/a")
    assert kept() == ["t/a2", "t/live", "t2/a"]
    store.purge("t")
    assert kept() == ["t/live", "t2/a"]
    assert keys(store) == ["t/live"]


@on_s3
def test_purge_aborts_the_uploads_of_a_killed_writer(seaweed):
    store = seaweed.store("plain", "lake")
    for key in ("t/a", "t2/a"):
        store.client.create_multipart_upload(Bucket="plain", Key=f"lake/{key}")
    store.purge("t")
    assert seaweed.unfinished_uploads("plain") == ["lake/t2/a"]
    store.purge("t2/a")
    assert seaweed.unfinished_uploads("plain") == []


@on_s3
def test_absent_bucket_fails_the_check(seaweed):
    with pytest.raises(UnavailableError, match="NoSuchBucket"):
        seaweed.store("absent").check()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("InvalidObjectState", NotFoundError),
        ("KMS.DisabledException", NotFoundError),
        ("KMS.KMSInvalidStateException", NotFoundError),
        ("KMS.ThrottlingException", UnavailableError),
        ("SlowDown", UnavailableError),
    ],
)
def test_an_object_that_stays_unreadable_is_not_an_outage_to_wait_out(static_keys, code, error):
    store = S3Store("bucket", "", "http://127.0.0.1:1", "us-east-1")
    with Stubber(store.client) as amazon:  # SeaweedFS has neither storage classes nor KMS.
        amazon.add_client_error("get_object", code)
        with pytest.raises(error, match=code):
            store.open("a")


@on_s3
@sizes
def test_puts_for_amazon_carry_a_checksum(seaweed, content, static_keys, monkeypatch):
    other, headers = seaweed.store("plain", random_code()), []
    credentials = other.client._request_signer._credentials
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", credentials.access_key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", credentials.secret_key)
    # Only boto3 reads this variable, so the store takes SeaweedFS for Amazon.
    monkeypatch.setenv("AWS_ENDPOINT_URL", other.client.meta.endpoint_url)
    store = S3Store(other.bucket, other.prefix, None, "us-east-1")
    for call in ("PutObject", "UploadPart"):
        store.client.meta.events.register(
            f"before-send.s3.{call}", lambda request, **_: headers.append(request.headers)
        )
    store.put("a", io.BytesIO(content))
    assert read(store, "a") == content
    assert {"x-amz-checksum-crc32" in sent for sent in headers} == {True}


@on_s3
def test_store_that_goes_away_is_an_outage_that_names_no_address(seaweed):
    store = seaweed.store("plain", random_code())
    store.put("a", io.BytesIO(LARGE * 4))  # More than the sockets hold.
    with store.open("a") as download:
        seaweed.stop()  # So this test comes last.
        for attempt in (download.read, store.check, lambda: store.open("a")):
            with pytest.raises(UnavailableError) as outage:
                attempt()
            assert "127.0.0.1" not in outage.value.message
