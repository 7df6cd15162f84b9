"""Parses a ledger, in which each line records one item that a job has concluded."""

import codecs
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.json_members import Members, Number, ObjectError, as_text, is_text, members_of
from lakedock.warehouse.numbers import read_number

COMPLETED = "completed"
STATUSES = (COMPLETED, "failed", "escalated")
_ABSENT = (None, None)


class LedgerError(FileError):
    code = "bad_ledger"

    def __init__(self, line: int, fault: str) -> None:
        self.line = line
        self.fault = fault
        super().__init__(f"Line {line} of the ledger {fault}. Correct or remove that line.")


class Item(NamedTuple):
    line: int
    node: str
    item: int
    status: str
    concluded_at: str | None
    input: str | None  # This and `output` are JSON, exactly as written in the ledger.
    output: str | None
    error: str | None


class Ledger:
    """Turns lines into items, and refuses an item that an earlier line has recorded."""

    def __init__(self) -> None:
        # This is a bitmap in words of 256 bits. A million consecutive items take under a megabyte.
        self._seen: dict[tuple[str, int], int] = {}

    def item(self, line: int, text: str) -> Item:
        try:
            item = _item(line, members_of(text))
        except ObjectError as error:
            raise LedgerError(line, str(error)) from None
        word, bit = (item.node, item.item >> 8), 1 << (item.item & 255)
        seen = self._seen.get(word, 0)
        if seen & bit:
            raise LedgerError(line, "repeats the node and item of an earlier line")
        self._seen[word] = seen | bit
        return item


def read_ledger(lines: Iterable[bytes]) -> Iterator[Item]:
    """Each item in order. Blank lines are skipped, and a bad one raises LedgerError."""
    ledger = Ledger()
    for line, raw in enumerate(lines, 1):
        try:
            text = (raw.removeprefix(codecs.BOM_UTF8) if line == 1 else raw).decode()
        except UnicodeDecodeError:
            raise LedgerError(line, "is not UTF-8 text") from None
        if text.strip():
            yield ledger.item(line, text)


def _item(line: int, members: Members) -> Item:
    node, number, status, concluded_at = (
        members.get(key, _ABSENT)[0] for key in ("node", "item", "status", "concluded_at")
    )
    if not node or not is_text(node):
        raise LedgerError(line, "needs a name as its `node`")
    item = read_number(number).whole if isinstance(number, Number) else None
    if item is None:
        raise LedgerError(line, "needs a whole number within 64 bits as its `item`")
    if status not in STATUSES:
        raise LedgerError(line, "needs completed, failed or escalated as its `status`")
    if concluded_at is not None and not is_text(concluded_at):
        raise LedgerError(line, "needs a time in quotes as its `concluded_at`")
    return Item(
        line,
        str(node),
        item,
        str(status),
        concluded_at,
        members.get("input", _ABSENT)[1],
        members.get("output", _ABSENT)[1],
        as_text(*members["error"]) if "error" in members else None,
    )
