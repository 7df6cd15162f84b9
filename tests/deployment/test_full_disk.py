"""The raw bucket and the warehouse on disks that fill up."""

import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.api import Api, checked
from tests.support.disks import filled, small_disk
from tests.support.outages import wait_until_retried
from tests.support.pipeline import settings_with
from tests.support.stack import QUICK_JAVA, Stack, lakedock

pytestmark = pytest.mark.deployment

ROWS = 4000
_CHANCE = random.Random(0)
# 4 MB in staging, and 2 MB in each layer.
CONTENT = "id,text\n" + "".join(f"{n},x{_CHANCE.randbytes(500).hex()}\n" for n in range(ROWS))


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    root = tmp_path_factory.mktemp("cramped")
    with ExitStack() as running:
        raw, warehouse = (running.enter_context(small_disk(root / n, 50)) for n in ("raw", "lake"))
        running.callback(lakedock, "down", home=root / "home")
        for directory in (raw / "raw", warehouse / "warehouse"):
            directory.mkdir()
        settings = {
            "LAKEDOCK_RAW_URL": f"file://{raw}/raw",
            "LAKEDOCK_WAREHOUSE_URL": f"file://{warehouse}/warehouse",
            "LAKEDOCK_MAX_JOB_FAILURES": "2",
            **QUICK_JAVA,
        }
        lakedock("up", home=root / "home", **settings)
        stack = Stack.attach(root / "home")
        running.enter_context(settings_with(**stack.env))
        admin = running.enter_context(Api(stack.url, stack.token))
        yield SimpleNamespace(stack=stack, admin=admin, raw=raw, warehouse=warehouse)


def test_upload_to_a_full_disk_is_refused_and_leaves_nothing(cramped):
    admin, folder = cramped.admin, cramped.admin.make_folder()
    with filled(cramped.raw):
        assert checked(admin.get("/healthz?only=raw"), 503)["checks"] == {"raw": False}
    with filled(cramped.raw, leave=1_000_000):
        refused = admin.post(f"{folder.url}/files", files={"file": ("a.csv", CONTENT)})
    message = checked(refused, 503)["error"]["message"]
    assert "(No space left on device). Send it again later" in message
    assert checked(admin.get(f"{folder.url}/files"), 200)["items"] == []
    assert [path for path in cramped.raw.rglob("*") if path.is_file()] == []
    checked(admin.get("/healthz?only=raw"), 200)


@pytest.mark.parametrize(("room", "stage"), [(1_000_000, "reading"), (3_000_000, "silver")])
def test_accepted_file_waits_for_room_in_the_warehouse(cramped, room, stage):
    admin, folder = cramped.admin, cramped.admin.make_folder()
    with filled(cramped.warehouse, leave=room):
        file = admin.upload(folder, "a.csv", CONTENT, wait=False)
        assert "No space left on device" in wait_until_retried(file).last_failure
        events = checked(admin.get(f"/api/files/{file['id']}/events"), 200)["items"]
        assert events[-1]["stage"] == stage  # So Python's write failed, or Spark's.

    assert admin.wait_settled(file)["status"] == "processed"
    assert admin.sql(f"SELECT count(DISTINCT text) FROM gold.{folder.table}") == [[ROWS]]
    cramped.stack.run("verify")


def test_up_refuses_to_start_without_the_stores_that_hold_the_data(cramped):
    home = cramped.raw.parent / "home"
    local = f"file://{home}/warehouse"
    refused = lakedock("up", home=home, check=False, LAKEDOCK_WAREHOUSE_URL=local)
    assert f"LAKEDOCK_WAREHOUSE_URL is now {local}" in refused.stderr
    checked(cramped.admin.get("/healthz"), 200)

    lakedock("down", home=home)  # So this test comes last.
    refused = lakedock("up", home=home, check=False)
    assert f"originals are in file://{cramped.raw}/raw" in refused.stderr
    refused = lakedock("backup", str(home.parent / "backup"), home=home, check=False)
    assert "outside its home" in refused.stderr
