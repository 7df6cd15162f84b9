"""Draft a strict contract from a file, or from the columns that a folder already has."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.contracts.drafts import DraftField, write_draft
from lakedock.contracts.expressions.terms import Kind
from lakedock.contracts.model import Contract
from lakedock.contracts.name_hints import Meaning, is_identifier, personal_meaning
from lakedock.contracts.values import read_value
from lakedock.errors import FileError
from lakedock.names import ERROR
from lakedock.readers import ColumnProfile, ReadingSettings, open_table
from lakedock.readers.columns import snake_case
from lakedock.readers.spellings import WHITE_SPACE, null_words

_MOST_CHOICES = 12
_ROWS_PER_CHOICE = 20  # With fewer, the file has probably not shown them all.
_LONGEST_CHOICE = 60
_MOST_KEYS = 5_000_000
_FEWEST_KEYS = 2
_EMAIL = r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}"
_SHAPES = {
    "boolean": r"\A(?i:true|false)\z",
    "timestamp": (
        r"\A[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}[T ]([01][0-9]|2[0-3]):[0-5][0-9]"
        r"(:[0-5][0-9](\.[0-9]{1,6})?)?(Z|[-+](0[0-9]|1[0-4]):[0-5][0-9])?\z"
    ),
}


class NamedColumn(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def header(self) -> str: ...
    @property
    def type(self) -> str: ...


def infer_contract(
    dataset: str, columns: Iterable[NamedColumn], current: Contract | None = None
) -> str:
    """YAML for a folder's columns. What its `current` contract masks stays masked."""
    personal = current.personal_fields if current else {}
    fields = [
        DraftField(
            column.name,
            column.header,
            column.type,
            meaning=personal_meaning(column.name),
            personal=personal.get(column.name),
        )
        for column in columns
    ]
    return write_draft(dataset, fields, pii_key=current.pii_key if current else None)


def infer_from_file(path: Path, settings: ReadingSettings | None = None) -> str:
    """YAML for a contract that the file passes. Every value is looked at."""
    settings = settings or ReadingSettings()
    blanks = pa.array(sorted(null_words(settings.null_values)))
    with open_table(path, path.name, settings) as table:
        seen = {column.name: _Seen(is_identifier(column.name)) for column in table.columns}
        for batch in table.batches():
            rows = batch.filter(batch[ERROR].is_null())
            for name, column in seen.items():
                text = pc.utf8_trim(rows[name], WHITE_SPACE).drop_null()
                column.add(text.filter(pc.invert(pc.is_in(text, blanks))))
        profile = table.profile()
    if profile.failure:
        raise FileError(profile.failure)
    count = profile.records - profile.set_aside
    fields = [seen[column.name].field(column, count) for column in profile.columns]
    keys = (f.name for f in fields if f.required and not f.meaning and seen[f.name].is_unique())
    key = next(keys, None)
    return write_draft(snake_case(path.name.partition(".")[0]) or "dataset", fields, key)


class _Seen:
    """What the filled cells of one column have shown so far."""

    def __init__(self, may_be_key: bool) -> None:
        self._filled = 0
        self._shapes = set(_SHAPES)
        self._choices: set[str] | None = set()
        self._keys: list[pa.Array] | None = [] if may_be_key else None
        self._has_minus = self._has_email = False

    def add(self, values: pa.Array) -> None:
        self._filled += len(values)
        distinct = values.unique()
        self._shapes = {name for name in self._shapes if _all_have_shape(distinct, name)}
        self._has_minus |= pc.starts_with(distinct, "-").true_count > 0
        self._has_email = (
            self._has_email or pc.match_substring_regex(distinct, _EMAIL).true_count > 0
        )
        if self._choices is not None:
            self._choices.update(distinct[: _MOST_CHOICES + 1].to_pylist())
            if len(self._choices) > _MOST_CHOICES:
                self._choices = None
        if len(distinct) < len(values) or self._filled > _MOST_KEYS:
            self._keys = None
        elif self._keys is not None:
            self._keys.append(distinct)

    def is_unique(self) -> bool:
        if not self._keys or self._filled < _FEWEST_KEYS:
            return False
        return len(pa.chunked_array(self._keys).unique()) == self._filled

    def field(self, profile: ColumnProfile, rows: int) -> DraftField:
        field = DraftField(
            profile.name,
            profile.header,
            profile.type or "string",
            required=0 < rows == self._filled,
            meaning=Meaning.EMAIL if self._has_email else personal_meaning(profile.name),
        )
        if profile.type in ("bigint", "double"):
            return replace(field, is_never_negative=not self._has_minus)
        if profile.type == "string" and self._shapes:
            return replace(field, type=min(self._shapes))
        choices = sorted(self._choices or ())
        is_closed = len(choices) > 1 and self._filled >= len(choices) * _ROWS_PER_CHOICE
        if profile.type == "string" and is_closed and all(map(_is_a_choice, choices)):
            return replace(field, accepted_values=tuple(choices))
        return field


def _all_have_shape(values: pa.Array, type_name: str) -> bool:
    if pc.match_substring_regex(values, _SHAPES[type_name]).false_count:
        return False
    if type_name != "timestamp":
        return True
    days = pc.utf8_slice_codeunits(values, 0, len("2024-01-31")).unique()
    return all(read_value(day, Kind.DATE) for day in days.to_pylist())


def _is_a_choice(text: str) -> bool:
    """Numbers among words, as in 1, 2 and N/A, are a measure with a word for blank."""
    is_plain = text.isprintable() and "{" not in text and len(text) <= _LONGEST_CHOICE
    return is_plain and not text.lstrip("-")[:1].isdigit()
