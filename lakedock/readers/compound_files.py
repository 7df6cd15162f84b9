"""The container of xls and of encrypted workbooks, and the password that Excel tries unasked."""

import io
from collections.abc import Iterable

from xlrd.compdoc import SIGNATURE, CompDoc

from lakedock.errors import FileError
from lakedock.readers.content import Content, damaged_workbook

# Excel encrypts a workbook with this when it is only protected against changes.
_DEFAULT_PASSWORD = "VelvetSweatshop"
_MOST_HASH_ROUNDS = 1_000_000  # Excel uses 100,000.
_LONGEST_KEY_STREAM = 64 * 1024


def has_stream(content: Content, names: Iterable[str]) -> bool:
    """Whether the content is a compound file that mentions one of these streams."""
    marks = [f"{name}\0".encode("utf-16-le") for name in names]
    return content.head.startswith(SIGNATURE) and any(
        mark in chunk for chunk in content.chunks() for mark in marks
    )


def checked_streams(data: bytes) -> set[str]:
    """Return the names of the streams, unless a library could loop or swell on reading them."""
    try:
        container = CompDoc(data, logfile=io.StringIO())
        shortest_plain = container.min_size_std_stream  # type: ignore[attr-defined]
        streams = [each for each in container.dirlist if each.etype == 2]
        for stream in streams:
            if stream.name.title() in ("Workbook", "Book") and stream.tot_size < shortest_plain:
                _check_chain(stream.first_SID, container.SSAT)
    except Exception:  # xlrd raises all sorts of errors on a damaged file.
        raise damaged_workbook() from None
    for stream in streams:
        longest = _LONGEST_KEY_STREAM if stream.name.lower() == "encryptioninfo" else len(data)
        if not 0 <= stream.tot_size <= longest:
            raise damaged_workbook()
    return {stream.name for stream in streams}


def _check_chain(sector: int, following: list[int]) -> None:
    seen = set()
    while sector >= 0:
        if sector in seen:
            raise ValueError("The chain of short sectors is a loop")
        seen.add(sector)
        sector = following[sector]


def decrypted_package(content: Content) -> bytes | None:
    """Return the zip inside an encrypted xlsx or xlsb file, or None if the content is not one."""
    if not has_stream(content, ["EncryptedPackage"]):
        return None
    data = content.whole(share=1 / 2)
    return decrypted(data) if "EncryptedPackage" in checked_streams(data) else None


def decrypted(data: bytes) -> bytes:
    import msoffcrypto  # It is slow to import, and seldom needed.

    plain = io.BytesIO()
    try:
        file = msoffcrypto.OfficeFile(io.BytesIO(data))
        if getattr(file, "info", {}).get("spinValue", 0) > _MOST_HASH_ROUNDS:
            raise ValueError("The key would take too long to derive")
        file.load_key(password=_DEFAULT_PASSWORD)
        file.decrypt(plain)
    except Exception:  # A wrong password and a damaged file both raise all sorts of errors.
        raise FileError(
            "The workbook is protected by a password. Save it without one and upload that."
        ) from None
    return plain.getvalue()
