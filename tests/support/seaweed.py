"""A real S3 store for tests: SeaweedFS, on loopback."""

import json
import os
import secrets
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from botocore.exceptions import BotoCoreError, ClientError

from lakedock.errors import UnavailableError
from lakedock.storage.s3 import S3Store
from lakedock_cli.stack.install import conda
from tests.support.pipeline import settings_with
from tests.support.waiting import wait_for

# Without these keys, the filer and the volumes would serve objects to anyone.
_SIGNING = ("SIGNING", "SIGNING_READ", "FILER_SIGNING", "FILER_SIGNING_READ")


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


class Seaweed:
    """The buckets `plain` and `versioned`. They keep their content from `stop` to `start`."""

    def __init__(self, directory):
        self._directory = directory
        self._ports = free_ports(8)
        self._keys = {f"WEED_JWT_{name}_KEY": secrets.token_hex(16) for name in _SIGNING}
        self._process = None
        self.endpoint = f"http://127.0.0.1:{self._ports[6]}"
        self.settings = {
            "LAKEDOCK_S3_ENDPOINT": self.endpoint,
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_SESSION_TOKEN": "",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def store(self, bucket, prefix=""):
        with settings_with(**self.settings):
            return S3Store(bucket, prefix, self.endpoint, "us-east-1")

    def start(self):
        key, secret = self.settings["AWS_ACCESS_KEY_ID"], self.settings["AWS_SECRET_ACCESS_KEY"]
        credentials = [{"accessKey": key, "secretKey": secret}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (self._directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        ports = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        command = [
            *(conda.install(conda.SEAWEEDFS) / "bin" / "weed", "server", "-dir=.", "-s3"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3.port.iceberg=0", "-s3.config=s3.json", "-master.raftHashicorp"),
            *("-volume.max=200", "-master.volumeSizeLimitMB=256"),
            *(f"{option}={port}" for option, port in zip(ports, self._ports, strict=True)),
        ]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._directory), **self._keys}
        with (self._directory / "weed.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._directory, env=environment, stdout=log, stderr=log
            )
        for store in map(self.store, ("plain", "versioned")):
            wait_for(lambda store=store: self._is_ready(store), interval=0.5, what="SeaweedFS")
        versioning = {"Status": "Enabled"}
        store.client.put_bucket_versioning(Bucket="versioned", VersioningConfiguration=versioning)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def everything(self, bucket):
        """The key and content of each object, with the versions that a listing hides."""
        client = self.store(bucket).client
        for page in client.get_paginator("list_object_versions").paginate(Bucket=bucket):
            for version in page.get("Versions", []):
                where = {"Bucket": bucket, "Key": version["Key"]}
                if bucket == "versioned":
                    where["VersionId"] = version["VersionId"]
                yield version["Key"], client.get_object(**where)["Body"].read()

    def unfinished_uploads(self, bucket):
        found = self.store(bucket).client.list_multipart_uploads(Bucket=bucket)
        return [upload["Key"] for upload in found.get("Uploads", [])]

    def _is_ready(self, store):
        assert self._process.poll() is None, (self._directory / "weed.log").read_text()[-2000:]
        with suppress(BotoCoreError, ClientError):
            store.client.create_bucket(Bucket=store.bucket)
        with suppress(UnavailableError):
            store.check()
            return True
        return False


@contextmanager
def running_seaweed(directory):
    seaweed = Seaweed(directory)
    try:
        seaweed.start()
        yield seaweed
    finally:
        seaweed.stop()
