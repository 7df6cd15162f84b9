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

BUNDLE_MANIFEST = "lakedock-parts.json"

_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_MOST_LAYERS = 3
# Office documents are zips too. These members identify them.
_DOCUMENT_MARKS = {"[content_types].xml", "_rels/.rels", "mimetype", "xl/workbook.xml"}
_OS_FILES = re.compile(
    r"(^|/)(__MACOSX/|~\$[^/]*$|\.[^/.][^/]*$|Thumbs\.db$|desktop\.ini$)|/$", re.IGNORECASE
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
    """Return the content inside any gzip or zip layers, after checking its unpacked size.

    A zip of several data files is returned as it is.
    """
    content = replace(content, name=pgp.SUFFIX.sub("", content.name))
    for _ in range(_MOST_LAYERS):
        if content.head.startswith(_GZIP_MAGIC):
            name = re.sub(r"\.gz(ip)?$", "", content.name, flags=re.IGNORECASE)
            content = Content(name, partial(_open_gzip, content), True, content.member)
            # The size that a gzip file records wraps at 4 GB and may be false, so count it.
            for chunk in content.chunks():
                content.unpacked_size += len(chunk)
                limits.check_unpacked(content.unpacked_size)
        elif content.head.startswith(_ZIP_MAGIC):
            with open_zip(content) as archive:
                size = sum(member.file_size for member in archive.infolist())
                names, files = archive.namelist(), [m.filename for m in members_of(archive)]
            if _is_document(names) or (name := _only_data_file(files, notices)) == "":
                content.unpacked_size = size
                break
            content = Content(name, partial(_open_member, content, name), True, name, size)
        elif package := decrypted_package(content):
            return Content.of(content.name, package)
        else:
            break
    return content


def is_archive(content: Content) -> bool:
    names = zip_names(content)
    return names is not None and not _is_document(names)


def members_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in archive.infolist() if not _OS_FILES.search(member.filename)]


def data_members(names: list[str]) -> list[str]:
    return [name for name in names if not _DOCUMENTATION.search(name)] or names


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
def open_member(archive: zipfile.ZipFile, name: str | zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    member = archive.getinfo(name) if isinstance(name, str) else name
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


def _only_data_file(files: list[str], notices: Notices) -> str:
    """Empty if the zip has several."""
    if not (data := data_members(files)):
        raise UnsupportedTypeError("The zip file holds no file. Pack it again and upload that.")
    if len(data) > 1 or BUNDLE_MANIFEST in files:
        return ""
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
