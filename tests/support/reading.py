"""Read bytes as a file, and show what bronze and silver would hold, without Spark."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from lakedock.ingest import ingest
from lakedock.names import ERROR, ROW_ID, SOURCE_INPUT
from lakedock.readers import NOT_DATA_PREFIX, ReadingSettings
from lakedock.types import DATE, FileProfile
from lakedock.types.blanks import UNWRAP_FORMULA, WHITE_SPACE, null_words
from lakedock.types.rewrites import rewrite_text


@dataclass
class Reading:
    profile: FileProfile
    records: list[dict]
    null_values: list[str]

    @property
    def names(self):
        return [column.name for column in self.profile.columns]

    @property
    def headers(self):
        return [column.header for column in self.profile.columns]

    @property
    def types(self):
        return [column.type or "string" for column in self.profile.columns]

    @property
    def warnings(self):
        return "\n".join(notice.text for notice in self.profile.notices)

    @property
    def bronze(self):
        names = self.names
        return [[row[name] for name in names] for row in self.records if not row[ERROR]]

    @property
    def row_ids(self):
        return [row[ROW_ID] for row in self.records if not row[ERROR]]

    @property
    def damaged(self):
        return self._set_aside(not_data=False)

    @property
    def not_data(self):
        return self._set_aside(not_data=True)

    def _set_aside(self, not_data):
        return {
            row[ROW_ID]: row[SOURCE_INPUT]
            for row in self.records
            if row[ERROR] and row[ERROR].startswith(NOT_DATA_PREFIX) == not_data
        }

    @property
    def silver(self):
        """Typed as the profile says, with dates as ISO text and duplicates kept."""
        nulls = null_words(self.null_values)
        return [
            [
                typed(cell, column, nulls)
                for cell, column in zip(row, self.profile.columns, strict=True)
            ]
            for row in self.bronze
        ]


def typed(cell, column, nulls):
    text = cell.strip(WHITE_SPACE)
    if column.has_formulas:
        text = rewrite_text(text, [UNWRAP_FORMULA])
    if text in nulls:
        return None
    value = column.type.parse(text, column.spelling)
    return value.isoformat() if column.type == DATE else value


def read_path(path, name=None, **settings):
    reading = ReadingSettings(**settings)
    with ingest(path, name or path.name, reading) as table:
        records = [row for batch in table.batches() for row in batch.to_pylist()]
        return Reading(table.profile(), records, reading.null_values)


def read(data, name="table.csv", **settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_path(path, name, **settings)
