"""A store under a prefix of an S3 bucket, reached with the usual credential chain."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from lakedock.storage.base import (
    CHUNK,
    NoSuchObjectError,
    ObjectExistsError,
    Readable,
    StoredObject,
    StoreUnavailableError,
)

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef

PART_SIZE = 8 * CHUNK


class S3Store:
    def __init__(self, bucket: str, prefix: str, endpoint: str | None) -> None:
        self.bucket = bucket
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        config = Config(
            # Many S3-compatible stores refuse the checksums that boto3 sends by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            connect_timeout=5,
            retries={"mode": "standard", "max_attempts": 2},
            s3={"addressing_style": "path" if endpoint else "auto"},
        )
        self.client = boto3.client("s3", endpoint_url=endpoint, config=config)

    def put(self, key: str, stream: Readable) -> None:
        part = _read_part(stream)
        with _s3_errors(key):
            if len(part) < PART_SIZE:
                self.client.put_object(
                    Bucket=self.bucket, Key=self.prefix + key, Body=part, IfNoneMatch="*"
                )
            else:
                self._put_parts(self.prefix + key, part, stream)

    def open(self, key: str) -> BinaryIO:
        with _s3_errors(key):
            answer = self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)
        return cast(BinaryIO, answer["Body"])

    @contextmanager
    def local_copy(self, key: str, scratch: Path) -> Iterator[Path]:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=scratch) as copy:
            with _s3_errors(key), self.open(key) as source:
                shutil.copyfileobj(source, copy, CHUNK)
            copy.flush()
            yield Path(copy.name)

    def delete(self, key: str) -> None:
        with _s3_errors(key):
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    def list(self, prefix: str) -> Iterator[StoredObject]:
        directory = self.prefix + f"{prefix.strip('/')}/".lstrip("/")
        pages = self.client.get_paginator("list_objects_v2")
        with _s3_errors(prefix):
            for page in pages.paginate(Bucket=self.bucket, Prefix=directory):
                for item in page.get("Contents", []):
                    yield StoredObject(item["Key"].removeprefix(self.prefix), item["LastModified"])

    def check(self) -> None:
        with _s3_errors(""):
            self.client.head_bucket(Bucket=self.bucket)

    def _put_parts(self, key: str, part: bytes, stream: Readable) -> None:
        upload = self.client.create_multipart_upload(Bucket=self.bucket, Key=key)["UploadId"]
        parts: list[CompletedPartTypeDef] = []
        try:
            while part:
                number = len(parts) + 1
                sent = self.client.upload_part(
                    Bucket=self.bucket, Key=key, UploadId=upload, PartNumber=number, Body=part
                )
                parts.append({"PartNumber": number, "ETag": sent["ETag"]})
                part = _read_part(stream)
            self.client.complete_multipart_upload(
                Bucket=self.bucket,
                Key=key,
                UploadId=upload,
                MultipartUpload={"Parts": parts},
                IfNoneMatch="*",
            )
        except BaseException:
            with suppress(BotoCoreError, ClientError):
                self.client.abort_multipart_upload(Bucket=self.bucket, Key=key, UploadId=upload)
            raise


def _read_part(stream: Readable) -> bytes:
    part = bytearray()
    while len(part) < PART_SIZE and (chunk := stream.read(PART_SIZE - len(part))):
        part += chunk
    return bytes(part)


@contextmanager
def _s3_errors(key: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"]["Code"]
        if code == "NoSuchKey":
            raise NoSuchObjectError(key) from error
        if code == "PreconditionFailed":
            raise ObjectExistsError(key) from error
        raise StoreUnavailableError(code) from error
    except BotoCoreError as error:
        raise StoreUnavailableError(type(error).__name__) from error
