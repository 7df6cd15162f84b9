"""Finding the few rows of a large file that may repeat another, so that the rest need no shuffle.

Rows that differ in a column whose text decides its value are not equal. Spark compares the others.
"""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakedock.names import ROW_ID
from lakedock.schema import FolderColumn, FolderFile, fields_by_key
from lakedock.settings import get_settings
from lakedock.types import BIGINT, STRING, ColumnProfile, IntegerType
from lakedock.types.blanks import WHITE_SPACE, null_words
from spark_jobs.lake.new_bronze import BronzeText, bronze_text
from spark_jobs.lake.tables import Tables
from spark_jobs.transforms import Plan
from spark_jobs.transforms.suspects import Suspects

_MOST_ROWS = 10_000_000  # One column at a time is held in memory.
_MOST_BYTES = 200_000_000
_MOST_COLUMNS = 4
_FEW = 0.05  # Another column would cost more than comparing this share of the rows.
_LARGEST_SHARE, _MOST_SUSPECTS = 0.25, 500_000  # Their numbers are broadcast.


def may_repeat(tables: Tables, plan: Plan, file: FolderFile) -> Suspects | None:
    """The numbers of the rows that may equal another. None if all rows are to be compared."""
    records = file.profile.records
    if plan.keeps_repeats or not get_settings().large_folder_rows <= records <= _MOST_ROWS:
        return None
    profiles = file.profile.by_key
    keys = [
        column.key
        for column in plan.schema.silver_columns
        if column.key in profiles and _text_decides(column, profiles[column.key], plan)
    ]
    with bronze_text(tables, file.id) as text:
        if text is None or not (keys := _most_varied(text, keys, records)):
            return None
        places, groups = np.arange(records), np.zeros(records, np.int64)
        for key in keys:
            values = text.column(key)
            values = values if len(places) == records else values.take(places)
            groups = _numbered(groups * records + _codes(values, profiles[key]))
            is_shared = np.bincount(groups)[groups] > 1
            places, groups = places[is_shared], groups[is_shared]
            if len(places) <= records * _FEW:
                break
        if len(places) > min(max(records * _LARGEST_SHARE, 1000), _MOST_SUSPECTS):
            return None
        return np.asarray(text.column(ROW_ID).take(places))


def _text_decides(column: FolderColumn, found: ColumnProfile, plan: Plan) -> bool:
    """Whether two cells with other text, once trimmed, always have other values."""
    field = fields_by_key(plan.contract).get(column.key)
    if found.has_formulas or (field and (field.personal or field.generated)):
        return False
    if isinstance(column.rule_type, IntegerType):
        return _is_plain_digits(found)
    return column.rule_type == STRING


def _is_plain_digits(found: ColumnProfile) -> bool:
    """A column with leading zeros is not a bigint."""
    return found.type == BIGINT and found.only_digits and not found.strays


def _most_varied(text: BronzeText, keys: list[str], records: int) -> list[str]:
    variety = {
        key: len(sample.unique())
        for key, sample in zip(keys, text.sample(keys) if keys else (), strict=True)
        if max(sample.nbytes / len(sample) * records, text.size(key)) <= _MOST_BYTES
    }
    return sorted(variety, key=variety.__getitem__, reverse=True)[:_MOST_COLUMNS]


def _codes(sent: pa.ChunkedArray, found: ColumnProfile) -> NDArray[np.int64]:
    """A number for each cell, the same for equal values. All blanks share one."""
    values = sent.cast(pa.large_string()).combine_chunks().fill_null("")
    values = pc.utf8_trim(values, WHITE_SPACE) if found.padded else values
    if found.null_values:
        blanks = pa.array(null_words(found.null_values), values.type)
        values = pc.if_else(pc.is_in(values, blanks), pa.scalar("", values.type), values)
    if _is_plain_digits(found):
        with suppress(pa.ArrowInvalid):  # Sorting numbers is far quicker, if none is blank.
            return _numbered(np.asarray(values.cast(pa.int64())))
    return np.asarray(values.dictionary_encode().indices, np.int64)


def _numbered(values: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(values, return_inverse=True)[1]
