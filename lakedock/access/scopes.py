"""The limits of a token: `upload:VENDOR/PROJECT/FOLDER` and `read:TABLE`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from lakedock.errors import InvalidError
from lakedock.names import VIEW_PREFIX, FolderPath, is_code


@dataclass(frozen=True)
class Scopes:
    """They only narrow what the token's user may do at the time of each request."""

    uploads: frozenset[str]  # The tables of the folders that it may upload to.
    reads: frozenset[str]  # The tables, of folders and views, whose rows it may read.

    @classmethod
    def parse(cls, scopes: Iterable[str]) -> Self:
        uploads, reads = set(), set()
        for scope in scopes:
            kind, _, name = scope.partition(":")
            codes = name.split("/")
            if kind == "upload" and len(codes) == 3 and all(map(is_code, codes)):
                uploads.add(FolderPath(*codes).table)
            elif kind == "read" and _is_table(name):
                reads.add(name)
            else:
                raise InvalidError(
                    "Write each scope as upload:VENDOR/PROJECT/FOLDER or as read:TABLE, such as "
                    "upload:acme/sales/orders or read:acme__sales__orders. A table has no layer "
                    "before it, since a scope covers them all.",
                    code="invalid_scope",
                )
        return cls(frozenset(uploads), frozenset(reads))


def _is_table(name: str) -> bool:
    if name.startswith(VIEW_PREFIX):
        return is_code(name.removeprefix(VIEW_PREFIX))
    return FolderPath.from_table(name) is not None
