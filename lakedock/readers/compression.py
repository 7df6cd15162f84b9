"""Take a table out of a gzip file, a zip that holds one data file, or Excel's encryption."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, cast

from isal import igzip, isal_zlib

from lakedock.crypto import pgp
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.compound_files import decrypted_package
from lakedock.readers.content import Content

_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_MOST_LAYERS = 3
# Office documents are zips too. These members identify them.
_DOCUMENT_MARKS = {"[content_types].xml", "_rels/.rels", "mimetype", "xl/workbook.xml"}
_OS_FILES = re.compile(
    r"(^|/)(__MACOSX/|\.[^/.][^/]*$|Thumbs\.db$|desktop\.ini$)|/$", re.IGNORECASE
)
_DOCUMENTATION = re.compile(
    r"(^|/)(read_?me|licen[cs]e|notice|changelog)(\.txt)?$|\.(md|pdf|docx?|html?|png|jpe?g|md5|sha\d+)$",
    re.IGNORECASE,
)
# Python decompresses the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1
_GZIP_ERRORS = (igzip.BadGzipFile, cast(type[Exception], isal_zlib.error), EOFError)


def unpack(content: Content, notices: Notices) -> Content:
    """Return the content inside any gzip or zip layers, after checking its unpacked size."""
    content = replace(content, name=pgp.SUFFIX.sub("", content.name))
    for _ in range(_MOST_LAYERS):
        if content.head.startswith(_GZIP_MAGIC):
            name = re.sub(r"\.gz(ip)?$", "", content.name, flags=re.IGNORECASE)
            content = Content(name, partial(_open_gzip, content), packed=True)
            # The size that a gzip file records wraps at 4 GB and may be false, so count it.
            size = 0
            for chunk in content.chunks():
                size += len(chunk)
                limits.check_unpacked(size)
        elif (names := zip_names(content)) is not None and not _is_document(names):
            name = _data_file(names, notices)
            content = Content(name, partial(_open_member, content, name), packed=True)
        elif package := decrypted_package(content):
            return Content.of(content.name, package)
        else:
            break
    return content


def _is_document(members: list[str]) -> bool:
    return any(name.lower() in _DOCUMENT_MARKS for name in members)


def zip_names(content: Content) -> list[str] | None:
    """Return the names of a zip's members, or None if the content is not a zip."""
    if not content.head.startswith(_ZIP_MAGIC):
        return None
    with open_zip(content) as archive:
        return archive.namelist()


@contextmanager
def open_zip(content: Content) -> Iterator[zipfile.ZipFile]:
    """Open a zip, and check its declared sizes. Python never unpacks more than is declared."""
    with content.seekable() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            raise _broken() from None
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
        with archive:
            yield archive


@contextmanager
def open_member(archive: zipfile.ZipFile, name: str) -> Iterator[IO[bytes]]:
    member = archive.getinfo(name)
    if member.flag_bits & _ENCRYPTED:
        raise FileError("The zip file is protected by a password. Upload it without one.")
    if member.compress_type not in _METHODS:
        raise FileError("The zip file uses an unusual compression. Pack it with Deflate, or gzip.")
    try:
        stream = archive.open(member)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise _broken() from None
    try:
        with stream:
            yield stream
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise _broken() from None


@contextmanager
def _open_member(content: Content, name: str) -> Iterator[IO[bytes]]:
    with open_zip(content) as archive, open_member(archive, name) as stream:
        yield stream


@contextmanager
def _open_gzip(content: Content) -> Iterator[IO[bytes]]:
    with content.open() as packed, igzip.IGzipFile(fileobj=packed, mode="rb") as stream:  # type: ignore[no-untyped-call]
        try:
            yield cast(IO[bytes], stream)
        except _GZIP_ERRORS:
            raise _broken() from None


def _data_file(names: list[str], notices: Notices) -> str:
    files = [name for name in names if not _OS_FILES.search(name)]
    data = [name for name in files if not _DOCUMENTATION.search(name)] or files
    if len(data) != 1:
        raise UnsupportedTypeError(
            f"The zip file holds {len(data):,} data files, and only a zip with one can be read. "
            "Upload each table as a file of its own."
        )
    if len(files) > 1:
        notices.add(
            Code.PARTLY_READ,
            f"Only {PurePosixPath(data[0]).name} was read of the files in the zip.",
        )
    return data[0]


def _broken() -> FileError:
    return FileError(
        "The file was cut off or damaged: its compression is truncated or does not unpack. "
        "Save it again and upload the whole file.",
        code="cut_off",
    )
