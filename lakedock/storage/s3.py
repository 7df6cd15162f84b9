"""A store under a prefix of an S3 bucket, reached with the usual credential chain."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.response import StreamingBody
from urllib3.exceptions import HTTPError

from lakedock.storage.base import (
    CHUNK,
    NoSuchObjectError,
    ObjectExistsError,
    ObjectRefusedError,
    Readable,
    StoreUnavailableError,
    disk_errors,
)

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef

PART_SIZE = 8 * CHUNK  # An object has at most 10,000 parts.
_PROBE = ".probe"
# These errors can be permanent for one object. Retrying as for an outage would block its folder.
_PERMANENT_ERRORS = (
    *("AccessDenied", "InvalidObjectState", "KMS.AccessDeniedException", "KMS.DisabledException"),
    *("KMS.InvalidCiphertextException", "KMS.KMSInvalidStateException", "KMS.NotFoundException"),
)


class S3Store:
    def __init__(self, bucket: str, prefix: str, endpoint: str | None, region: str | None) -> None:
        self.bucket = bucket
        self.prefix = _as_directory(prefix)
        # Many other stores refuse boto3's checksums, while Amazon's Object Lock demands them.
        checksums: Literal["when_required"] | None = "when_required" if endpoint else None
        config = Config(
            request_checksum_calculation=checksums,
            response_checksum_validation=checksums,
            connect_timeout=5,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=32,
            s3={"addressing_style": "path" if endpoint else "auto"},
        )
        with _s3_errors():
            # Threads may share a client, but not the session that makes it.
            self.client = boto3.Session().client("s3", region, endpoint_url=endpoint, config=config)

    def put(self, key: str, stream: Readable) -> None:
        part = _read_part(stream)
        with _s3_errors(key):
            if len(part) < PART_SIZE:
                self.client.put_object(**self._at(key), Body=part, IfNoneMatch="*")
            else:
                self._put_parts(key, part, stream)

    def open(self, key: str) -> BinaryIO:
        with _s3_errors(key):
            try:
                body = self.client.get_object(**self._at(key))["Body"]
            except ClientError as error:
                if _code(error) in _PERMANENT_ERRORS:
                    raise ObjectRefusedError(key, _code(error)) from error
                raise
        return io.BufferedReader(_Download(body))

    @contextmanager
    def local_copy(self, key: str, scratch: Path) -> Iterator[Path]:
        with disk_errors():
            scratch.mkdir(parents=True, exist_ok=True)
            directory = tempfile.TemporaryDirectory(dir=scratch)
        with directory:
            path = Path(directory.name, "copy")
            with disk_errors(), self.open(key) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy, CHUNK)
            yield path

    def delete(self, key: str) -> None:
        with _s3_errors(key):
            self.client.delete_object(**self._at(key))

    def purge(self, prefix: str) -> None:
        prefix = prefix.strip("/")
        directory = self.prefix + _as_directory(prefix)

        def is_within(key: str) -> bool:
            return key == self.prefix + prefix or key.startswith(directory)

        uploads = self.client.get_paginator("list_multipart_uploads")
        with _s3_errors():
            for page in uploads.paginate(Bucket=self.bucket, Prefix=self.prefix + prefix):
                for upload in page.get("Uploads", []):
                    if is_within(upload["Key"]):
                        self._abort(upload["Key"].removeprefix(self.prefix), upload["UploadId"])
            with _ignoring("NotImplemented"):  # Some stores keep no versions.
                self._remove_old_versions(prefix, is_within)

    def list(self, prefix: str) -> Iterator[str]:
        pages = self.client.get_paginator("list_objects_v2")
        directory = self.prefix + _as_directory(prefix)
        with _s3_errors():
            for page in pages.paginate(Bucket=self.bucket, Prefix=directory):
                for item in page.get("Contents", []):
                    if not item["Key"].endswith("/"):  # Some tools store directory markers.
                        yield item["Key"].removeprefix(self.prefix)

    def check(self) -> None:
        with _s3_errors():  # Some stores would make a misspelt bucket at the first write.
            self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + _PROBE, MaxKeys=1)
        # A store that is full or read-only still answers. This write never becomes an object.
        with _s3_errors(), self._multipart(_PROBE) as upload:
            self.client.upload_part(**self._at(_PROBE), UploadId=upload, PartNumber=1, Body=b"?")
            self._abort(_PROBE, upload)

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self.bucket, "Key": self.prefix + key}

    def _put_parts(self, key: str, part: bytes, stream: Readable) -> None:
        parts: list[CompletedPartTypeDef] = []
        with self._multipart(key) as upload:
            while part:
                number = len(parts) + 1
                sent = self.client.upload_part(
                    **self._at(key), UploadId=upload, PartNumber=number, Body=part
                )
                parts.append({"PartNumber": number, "ETag": sent["ETag"]})
                part = _read_part(stream)
            self.client.complete_multipart_upload(
                **self._at(key), UploadId=upload, MultipartUpload={"Parts": parts}, IfNoneMatch="*"
            )

    @contextmanager
    def _multipart(self, key: str) -> Iterator[str]:
        upload = self.client.create_multipart_upload(**self._at(key))["UploadId"]
        try:
            yield upload
        except BaseException:
            with suppress(BotoCoreError, ClientError):  # Then `purge` finds it later.
                self._abort(key, upload)
            raise

    def _abort(self, key: str, upload: str) -> None:
        with _ignoring("NoSuchUpload"):
            self.client.abort_multipart_upload(**self._at(key), UploadId=upload)

    def _remove_old_versions(self, start: str, is_wanted: Callable[[str], bool]) -> None:
        old: list[tuple[str, str]] = []
        markers: list[tuple[str, str]] = []
        pages = self.client.get_paginator("list_object_versions")
        for page in pages.paginate(Bucket=self.bucket, Prefix=self.prefix + start):
            old += [
                (v["Key"], v["VersionId"]) for v in page.get("Versions", []) if not v["IsLatest"]
            ]
            markers += [(m["Key"], m["VersionId"]) for m in page.get("DeleteMarkers", [])]
        # Delete markers go last, since removing one first would make an old version current.
        for key, version in (*old, *markers):
            if is_wanted(key):
                self.client.delete_object(Bucket=self.bucket, Key=key, VersionId=version)


class _Download(io.RawIOBase):
    """An object's bytes. A download that breaks off is an outage, never a shorter object."""

    def __init__(self, body: StreamingBody) -> None:
        self._body = body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _s3_errors():
            chunk = self._body.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        self._body.close()
        super().close()


def _as_directory(prefix: str) -> str:
    return f"{prefix.strip('/')}/".lstrip("/")


def _read_part(stream: Readable) -> bytes:
    part = bytearray()
    while len(part) < PART_SIZE and (chunk := stream.read(min(CHUNK, PART_SIZE - len(part)))):
        part += chunk
    return bytes(part)


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code") or "no reason given"


@contextmanager
def _ignoring(code: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if _code(error) != code:
            raise


@contextmanager
def _s3_errors(key: str | None = None) -> Iterator[None]:
    """Translate S3's errors. Users see the result, so it omits their text, which has an address."""
    try:
        yield
    except ClientError as error:
        # A retried put may be refused only because its first attempt stored the object.
        was_retried = error.response.get("ResponseMetadata", {}).get("RetryAttempts")
        if key and _code(error) == "NoSuchKey":
            raise NoSuchObjectError(key) from error
        if key and _code(error) == "PreconditionFailed" and not was_retried:
            raise ObjectExistsError(key) from error
        raise StoreUnavailableError(_code(error)) from error
    except (BotoCoreError, HTTPError) as error:
        raise StoreUnavailableError(type(error).__name__) from error
