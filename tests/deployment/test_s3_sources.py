"""Pick-up from a real S3 store. The DAG's task runs in a process of its own, and no job runs."""

import os
import subprocess
import sys

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Job
from tests.support.pipeline import settings_with
from tests.support.seaweed import running_seaweed
from tests.support.sources import AddedSource
from tests.support.waiting import wait_for
from tests.webapp.conftest import site  # noqa: F401

pytestmark = pytest.mark.deployment

POLLER = """
import sys
from dags.poll_source import poll
poll.function({"source_id": sys.argv[1]})
"""


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with (
        settings_with(LAKEDOCK_OUTBOUND_ALLOW="127.0.0.1"),
        running_seaweed(tmp_path_factory.mktemp("seaweed")) as running,
    ):
        yield running


@pytest.fixture
def add(site, seaweed):  # noqa: F811
    def add(prefix, bucket="plain", secret=seaweed.settings["AWS_SECRET_ACCESS_KEY"]):
        folder = site.folder()
        key = seaweed.settings["AWS_ACCESS_KEY_ID"]
        where = {"kind": "s3", "bucket": bucket, "prefix": prefix, "endpoint": seaweed.endpoint}
        body = {
            "vendor": folder.vendor,
            "project": folder.project,
            "folder": folder.code,
            "name": "Bucket",
            "location": where,
            "settleSeconds": 1,
            "credentials": {"accessKeyId": key, "secretAccessKey": secret},
        }
        return AddedSource(site, folder, body)

    return add


@pytest.fixture
def start_poller(seaweed, tmp_path):
    """Its machine has working keys for the store, which no source may use."""
    environment = {**os.environ, **seaweed.settings, "AIRFLOW_HOME": str(tmp_path)}
    return lambda source: subprocess.Popen(
        [sys.executable, "-c", POLLER, str(source.id)], env=environment
    )


def test_200_objects_each_load_once_although_the_poller_is_killed(seaweed, add, start_poller):
    client = seaweed.store("plain").client
    objects = [(f"day {n // 50}/ö+{n:03}.csv", f"n\n{n}\n") for n in range(200)]
    for name, text in objects:
        client.put_object(Bucket="plain", Key=f"many/{name}", Body=text)
    client.put_object(Bucket="plain", Key="many_more/other.csv", Body="n\n0\n")
    source = add("many")

    def taken():
        return list(source.seen().values()).count("taken")

    for progress in (30, 90):
        poller = start_poller(source)
        wait_for(lambda p=poller, n=progress: taken() >= n or p.poll() is not None, 400, 0.05)
        poller.kill()
        poller.wait()
        assert progress <= taken() < 200
    assert [each.wait() for each in (start_poller(source), start_poller(source))] == [0, 0]
    assert source.loaded() == objects
    with transaction() as session:
        queued = session.scalars(select(Job.file_id)).all()
    assert len(queued) == len(set(queued)) == 200

    client.put_object(Bucket="plain", Key=f"many/{objects[0][0]}", Body="n\nagain\n")
    wait_for(lambda: start_poller(source).wait() != 0 or len(source.loaded()) > 200)
    assert source.loaded() == [*objects, (objects[0][0], "n\nagain\n")]
    assert source.read()["lastError"] is None


def test_wrong_settings_fail_with_advice_and_the_machines_keys_are_not_tried(add, start_poller):
    wrong_secret, no_bucket = add("many", secret="wrong"), add("", bucket="missing")
    assert [start_poller(each).wait() for each in (wrong_secret, no_bucket)] == [1, 1]
    assert "Check the secret access key" in wrong_secret.read()["lastError"]
    assert "Check the bucket's name" in no_bucket.read()["lastError"]
    assert wrong_secret.loaded() == []
