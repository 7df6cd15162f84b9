"""The rows that the settings skip_rows and keep_rows name."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.readers.grid.layout import LABEL_COLUMNS
from lakedock.readers.grid.records import Record
from lakedock.types.blanks import trimmed

LIKE = "like:"


def rule_for_rows_like(label: str) -> str:
    """Return a rule for the rows with this label, whatever its digits.

    It is a digest because settings are stored, and must not hold a cell.
    """
    return LIKE + hashlib.sha256(re.sub("[0-9]+", "0", _plain(label)).encode()).hexdigest()[:12]


class RowRules:
    def __init__(self, rules: Iterable[int | str]) -> None:
        self._numbers = {rule for rule in rules if isinstance(rule, int)}
        texts = {_plain(rule) for rule in rules if isinstance(rule, str)}
        self._digests = {text for text in texts if text.startswith(LIKE)}
        # `Sub` must not match `Subway`, but scripts without spaces have no such ends of words.
        starts = [
            re.escape(text) + (r"(?![^\W\d])" if text[-1] < "\u0e00" and text[-1].isalpha() else "")
            for text in texts - self._digests - {""}
        ]
        self._start = re.compile("|".join(starts)) if starts else None
        self._has_labels = bool(texts)

    def has(self, record: Record) -> bool:
        return record.number in self._numbers or (self._has_labels and self._has(record.label()))

    def may_be_in(self, numbers: range, columns: Sequence[pa.Array]) -> bool:
        if any(number in numbers for number in self._numbers):
            return True
        if not self._has_labels:
            return False
        cells = [trimmed(column) for column in columns[:LABEL_COLUMNS]]
        labels = pc.coalesce(*(pc.if_else(pc.equal(each, ""), None, each) for each in cells))
        return any(label is None or self._has(label[:200]) for label in labels.unique().to_pylist())

    def _has(self, label: str) -> bool:
        if self._start and self._start.match(_plain(label)):
            return True
        return bool(self._digests) and rule_for_rows_like(label) in self._digests


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
