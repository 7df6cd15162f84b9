"""A file's bytes, which can be read repeatedly even if they are inside a zip or gzip file."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.text import encodings
from lakedock.settings import get_settings

CHUNK_BYTES = 1024 * 1024
_HEAD_BYTES = 64 * 1024


@dataclass
class Content:
    name: str  # The uploaded name without `.gz`, or a zip member's. It only hints at the format.
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    packed: bool = False
    member: str | None = None  # Its name in the zip that held it alone.
    unpacked_size: int = 0  # If unpacking has shown it.

    @classmethod
    def of(cls, name: str, data: bytes) -> "Content":
        return cls(name, lambda: io.BytesIO(data))

    @property
    def extension(self) -> str:
        return PurePosixPath(self.name.lower().rstrip(". ")).suffix.removeprefix(".")

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str | None:
        return encodings.detect(self.chunks())

    def whole(self, share: float = 1) -> bytes:
        """Read a format that cannot be streamed. It may be this share of the limit for that."""
        limits.check_held(sum(map(len, self.chunks())), share)
        return b"".join(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open the bytes for random access, which takes a temporary copy if they are packed."""
        with self.open() as stream:
            if not self.packed:
                yield stream
                return
            scratch = get_settings().scratch_dir
            scratch.mkdir(parents=True, exist_ok=True)
            # The copy has no name, so not even a crash leaves it behind.
            with tempfile.TemporaryFile(dir=scratch) as copy:
                shutil.copyfileobj(stream, copy, CHUNK_BYTES)
                copy.seek(0)
                yield copy


def damaged_workbook() -> FileError:
    return FileError(
        "The workbook is damaged. Open it in a spreadsheet program, save it again and upload that."
    )


def cut_off(evidence: str) -> FileError:
    return FileError(
        f"The file was cut off: {evidence}. Export it again and upload the whole file.",
        code="cut_off",
    )
