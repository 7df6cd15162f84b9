"""Draft a strict contract from a file, or from the columns that a folder already has."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.contracts.drafts import DraftField, extend_draft, write_draft
from lakedock.contracts.model import Contract
from lakedock.contracts.name_hints import Meaning, is_identifier, personal_meaning
from lakedock.contracts.unmarked import unmarked_personal
from lakedock.errors import FileError
from lakedock.ingest import ingest
from lakedock.names import ERROR
from lakedock.readers import ReadingSettings
from lakedock.readers.columns import snake_case
from lakedock.schema import FolderColumn
from lakedock.types import BOOLEAN, STRING, TIMESTAMP, ColumnProfile, DataType, NumberType
from lakedock.types.blanks import is_filled, null_words, trimmed, without_formulas
from lakedock.types.date import PADDED_ISO

_MOST_CHOICES = 12
_ROWS_PER_CHOICE = 20  # With fewer rows, the file has probably not shown every choice.
_LONGEST_CHOICE = 60
_MOST_KEYS = 5_000_000
_FEWEST_KEYS = 2
_MINUS = "[-(\u2212\uff08\uff0d]"


def infer_contract(
    dataset: str, columns: Sequence[FolderColumn], email_keys: Collection[str] = ()
) -> str:
    """Draft a contract for the columns of a folder that has none."""
    return write_draft(dataset, _fields_of(columns, email_keys, None))


def extend_contract(
    text: str, current: Contract, columns: Sequence[FolderColumn], email_keys: Collection[str] = ()
) -> str:
    """Add what the contract in effect leaves unsaid of the columns. `current` is `text`, loaded."""
    return extend_draft(text, _fields_of(columns, email_keys, current))


def _fields_of(
    columns: Sequence[FolderColumn], email_keys: Collection[str], current: Contract | None
) -> list[DraftField]:
    # A guessed mask would make the rows of different keys look alike.
    key = current.primary_key if current else ()
    meanings = unmarked_personal(
        (c.name for c in columns if c.name not in key), email_keys, current
    )
    return [
        DraftField(column.name, column.header, column.rule_type, meaning=meanings.get(column.name))
        for column in columns
        if column.in_silver or column.name in meanings  # Bronze has the others in clear too.
    ]


def infer_from_file(path: Path, settings: ReadingSettings | None = None) -> str:
    """Draft a contract that the file passes, by reading every value in it."""
    settings = settings or ReadingSettings()
    with ingest(path, path.name, settings) as table:
        seen = {column.name: _ColumnStats(is_identifier(column.name)) for column in table.columns}
        for batch in table.batches():
            rows = batch.filter(batch[ERROR].is_null())
            for name, column in seen.items():
                text = trimmed(rows[name].drop_null())
                if not settings.iso_only:
                    text = without_formulas(text)
                blanks = null_words(settings.null_values_of(name))
                column.add(text.filter(is_filled(text, blanks)))
        profile = table.profile()
    if profile.failure:
        raise FileError(profile.failure)
    count = profile.records - profile.set_aside
    fields = [seen[column.name].field(column, count) for column in profile.columns]
    keys = (f.name for f in fields if f.required and not f.meaning and seen[f.name].is_unique())
    key = next(keys, None)
    return write_draft(snake_case(path.name.partition(".")[0]) or "dataset", fields, key)


class _ColumnStats:
    """Running statistics on the non-blank cells of one column."""

    def __init__(self, may_be_key: bool) -> None:
        self._filled = 0
        # The profiler never infers these two types.
        self._types: list[DataType] = [BOOLEAN, TIMESTAMP]
        self._choices: set[str] | None = set()
        self._keys: list[pa.Array] | None = [] if may_be_key else None
        self._has_minus = False

    def add(self, values: pa.Array) -> None:
        self._filled += len(values)
        distinct = values.unique()
        self._types = [each for each in self._types if _clearly_are(distinct, each)]
        self._has_minus |= pc.match_substring_regex(distinct, _MINUS).true_count > 0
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
            profile.type or STRING,
            required=0 < rows == self._filled,
            meaning=Meaning.EMAIL if profile.has_emails else personal_meaning(profile.name),
        )
        if isinstance(profile.type, NumberType):
            return replace(field, is_never_negative=not self._has_minus)
        if profile.type == STRING and self._types:
            return replace(field, type=self._types[0])
        choices = sorted(self._choices or ())
        is_closed = len(choices) > 1 and self._filled >= len(choices) * _ROWS_PER_CHOICE
        if profile.type == STRING and is_closed and all(map(_is_a_choice, choices)):
            return replace(field, accepted_values=tuple(choices))
        return field


def _clearly_are(values: pa.Array, type: DataType) -> bool:
    if type == BOOLEAN:  # Shorter spellings, such as Y or 1, could as well be codes.
        return not pc.is_in(pc.ascii_lower(values), pa.array(["true", "false"])).false_count
    match = type.match(values, PADDED_ISO)
    return not (match.fits.false_count or match.bare.true_count)


def _is_a_choice(text: str) -> bool:
    """Whether a value can be an accepted value. A column of 1, 2 and N/A is a measure instead."""
    is_plain = text.isprintable() and "{" not in text and len(text) <= _LONGEST_CHOICE
    return is_plain and not text.lstrip("-")[:1].isdigit()
